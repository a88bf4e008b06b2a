"""A claim ties a number in a manuscript to a value that the analysis wrote."""

import operator
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from chelate.readers.documents import Passage
from chelate.readers.numerals import NUMBER, readings
from chelate.readers.prose import flatten
from chelate.skill import Place

from .wording import HEDGE

_BOUNDS = {
    re.compile(rf"(?i)(?:{words}) ?$"): holds
    for words, holds in [
        (r"≤|<=|\bat most|\bno (?:more|greater|larger) than|不超过", operator.le),
        (r"≥|>=|\bat least|\bno (?:less|smaller) than|至少|不低于", operator.ge),
        (r"<|(?<!not )\b(?:less|smaller|lower) than|(?<!不)[小低]于", operator.lt),
        (r"(?<!-)>|(?<!not )\b(?:more|greater|larger|higher) than|(?<!不)[大高]于", operator.gt),
    ]
}
_PERCENT = re.compile(r" ?(?:%|per ?cent\b)")
_HEDGE = re.compile(rf"{HEDGE} ?$")
_LOOKALIKES = {"'": "['’]", "’": "['’]", '"': '["“”]', "-": "[-—]+"}


class Claim(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    document: str = Field(alias="in")
    """The manuscript's path."""
    text: str
    """Its words, with `{}` in place of the number."""
    value: str
    """`file#key`: a number in a JSON file or a table."""

    @field_validator("text")
    @classmethod
    def _one_gap(cls, text: str) -> str:
        if text.count("{}") != 1 or not text.replace("{}", "").strip():
            raise ValueError("give some words of the manuscript, with one {} for the number")
        return text


@dataclass(frozen=True)
class Printed:
    """A number in a passage."""

    passage: Passage
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.passage.text[self.start : self.end]

    @property
    def place(self) -> Place:
        return self.passage.place(self.start)

    @property
    def before(self) -> str:
        return self.passage.text[max(self.start - 60, 0) : self.start]

    @property
    def is_percent(self) -> bool:
        return bool(_PERCENT.match(self.passage.text, self.end))

    def on_its_scale(self, value: Decimal) -> list[Decimal]:
        """A percentage may have been stored as a fraction."""
        return [value * 100, value] if self.is_percent and abs(value) <= 1 else [value]

    def agrees_with(self, value: Decimal) -> bool:
        numerals, values = readings(self.text), self.on_its_scale(value)
        for bound, holds in _BOUNDS.items():
            if bound.search(self.before):
                return bool(holds(values[0], numerals[0].value))
        if _HEDGE.search(self.before):
            numerals = [n.without_trailing_zeros() if n.decimals == 0 else n for n in numerals]
        return any(numeral.stands_for(exact) for numeral in numerals for exact in values)


def occurrences(text: str, passages: Sequence[Passage]) -> Iterator[Printed]:
    """The numbers that stand where `text` has its `{}`, whatever the markup and spacing."""
    before, after = (flatten(side) for side in text.split("{}"))
    starts_a_word = r"(?<![A-Za-z])" if re.match("[A-Za-z]", before) else r"(?<![\d.])"
    ends_a_word = r"(?![A-Za-z])" if re.search("[A-Za-z]$", after) else ""
    pattern = re.compile(
        rf"{starts_a_word}{_loosely(before)}(?<![\d.])({NUMBER})\s?{_loosely(after)}{ends_a_word}",
        re.IGNORECASE,
    )
    for passage in passages:
        for found in pattern.finditer(passage.text):
            yield Printed(passage, *found.span(1))


def _loosely(words: str) -> str:
    characters = re.sub(r"[\s*_|&]", "", re.sub("-+", "-", words))
    return "".join(_LOOKALIKES.get(c, re.escape(c)) + r"[\s*_|&]{0,4}" for c in characters)
