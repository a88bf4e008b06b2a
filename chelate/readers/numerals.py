"""Numbers as a manuscript prints them: each stands for every value that rounds to it."""

import re
from dataclasses import dataclass
from decimal import Decimal

_DIGITS = r"[1-9]\d{0,2}(?:,\d{3}){1,6}(?!\d)(?:\.\d{1,30})?|\d{1,30}(?:[.,]\d{1,30})?|\.\d{1,30}"
# Text from a PDF has lost its superscripts, so `× 10-6` is a power too.
_POWER = r"[eE][-+]?\d{1,3}| ?[×xX*·] ?10(?: ?\^ ?\(?[-+]? ?| ?- ?)\d{1,3}"
NUMBER = (
    rf"(?>(?:[-+] ?)?(?:10\^\(?-?\d{{1,3}}|(?:{_DIGITS}|(?<=[=<> ]),\d{{1,30}})(?:{_POWER})?))"
    r"(?![\d^]|\.\d)"
)
"""A pattern, without groups, for one number in the text that `prose.flatten` gives."""

_PARTS = re.compile(r"([-+]?)(?:10\^|([\d.,]+)(?:[eE]|[×xX*·]10\^?)?)([-+]?\d*)")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")


@dataclass(frozen=True, slots=True)
class Numeral:
    value: Decimal
    """Its exponent is that of the last printed digit."""

    def __float__(self) -> float:
        return float(self.value)

    @property
    def decimals(self) -> int:
        return -int(self.value.as_tuple().exponent)

    @property
    def step(self) -> Decimal:
        return Decimal(1).scaleb(-self.decimals)

    @property
    def low(self) -> Decimal:
        return self.value - self.step / 2

    @property
    def high(self) -> Decimal:
        return self.value + self.step / 2

    def stands_for(self, exact: Decimal) -> bool:
        """A tie may have been rounded either way."""
        return self.low <= exact <= self.high

    def without_trailing_zeros(self) -> "Numeral":
        """`1200` as a number of hundreds, and `58.30` as one of tenths."""
        return Numeral(self.value.normalize())

    def like(self, exact: Decimal | float) -> str:
        """`exact`, printed to this numeral's precision."""
        if 0 <= self.decimals <= 8:
            return f"{exact:.{self.decimals}f}"
        return f"{exact:.{len(self.value.as_tuple().digits) - 1}e}"


def readings(text: str) -> list[Numeral]:
    """What a match of `NUMBER` may mean, likeliest first: `1,224` has two readings."""
    parts = _PARTS.fullmatch(text.replace(" ", "").replace("(", ""))
    if parts is None:
        raise ValueError(f"{text!r} is not a number")
    sign, digits, power = parts[1], parts[2] or "1", parts[3] or "0"
    spellings = [digits.replace(",", "")] if _GROUPED.fullmatch(digits) else []
    if not spellings or (digits.count(",") == 1 and "." not in digits):
        spellings.append(digits.replace(",", "."))
    return [Numeral(Decimal(f"{sign}{spelling}e{power}")) for spelling in spellings]


def numeral(text: str) -> Numeral:
    return readings(text)[0]
