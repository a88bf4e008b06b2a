"""The dimensions layer. Exact exponents and pint's own algebra must agree on every answer."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, reduce
from operator import mul
from typing import cast

from chelate.readers.units import REGISTRY, Unit

from .numeric import Evaluation, Undefined, unit_of
from .tree import Node
from .verdict import Verdict

_BASE_UNITS = {
    "[mass]": "kg",
    "[length]": "m",
    "[time]": "s",
    "[current]": "A",
    "[temperature]": "K",
    "[substance]": "mol",
    "[luminosity]": "cd",
}
_KEEPS_DIMENSION = ("abs", "floor", "ceil", "transpose", "trace")


@dataclass(frozen=True)
class Measure:
    exponents: frozenset[tuple[str, Fraction]]
    unit: Unit

    def __mul__(self, other: "Measure") -> "Measure":
        total = dict(self.exponents)
        for name, power in other.exponents:
            total[name] = total.get(name, 0) + power
        exponents = frozenset(item for item in total.items() if item[1])
        return Measure(exponents, self.unit * other.unit)

    def __pow__(self, power: Fraction | int) -> "Measure":
        exponents = frozenset((name, own * power) for name, own in self.exponents if power)
        return Measure(exponents, cast(Unit, self.unit ** float(power)))

    def __str__(self) -> str:
        powers = dict(self.exponents)
        names = [name for name in [*_BASE_UNITS, *sorted(powers)] if name in powers]
        parts = (
            _BASE_UNITS.get(n, n) + f"^{powers[n]}" * (powers[n] != 1) for n in dict.fromkeys(names)
        )
        return f"in {' '.join(parts)}" if powers else "dimensionless"


@lru_cache(maxsize=1024)
def measure(unit: Unit) -> Measure:
    powers = unit.dimensionality.items()
    return Measure(
        frozenset((n, Fraction(str(p)).limit_denominator(1000)) for n, p in powers), unit
    )


NONE = measure(REGISTRY.dimensionless)
_SECOND = measure(REGISTRY.second)


class Clash(Exception):
    pass


class Analysis:
    """Works a tree's dimension out, or None where a symbol's is unknown."""

    def __init__(self, unit_for: Callable[[str], Unit | None], *, lenient: bool = False) -> None:
        self._unit_for = unit_for
        self._lenient = lenient
        """Take a number such as 9.81 to carry a unit, and `ln p` to mean `ln(p/p0)`."""
        self.unknown: set[str] = set()
        self.complete = True

    def __call__(self, node: Node) -> Measure | None:
        if node.op == "symbol":
            return self._symbol(node.text)
        if node.op == "unit":
            return measure(unit_of(node.text))
        if node.op in ("number", "constant"):
            return None if self._fits_anything(node) else NONE
        if node.op == "add":
            return self.same(*node.args)
        if node.op == "power":
            self._pure(node.args[1], "an exponent")
            return self._raised(node.args[0], node.args[1])
        if node.op == "call":
            return self._call(node)
        if node.op in ("matrix", "product"):
            return self._give_up()
        parts = [self(arg) for arg in (node.args[:1] if node.text else node.args)]
        if node.op in ("derivative", "integral"):
            parts.append(self._symbol(node.text))
        known = [part for part in parts if part]
        if len(known) < len(parts):
            return None
        if node.op in ("divide", "derivative"):
            known[1] **= -1
        return reduce(mul, known)

    def same(self, *nodes: Node) -> Measure | None:
        known = [(node, found) for node in nodes if (found := self(node))]
        for node, found in known[1:]:
            first, expected = known[0]
            if not self._agree(found, expected):
                raise Clash(f"{first} is {expected}, but {str(node).lstrip('-')} is {found}")
        return known[0][1] if known else None

    def _agree(self, one: Measure, other: Measure) -> bool:
        exact = one.exponents == other.exponents
        if exact != (one.unit.dimensionality == other.unit.dimensionality):
            self.complete = False
            return True
        return exact

    def _fits_anything(self, node: Node) -> bool:
        if node.op == "constant":
            return node.text == "infinity" or (self._lenient and node.text == "e")
        value = float(node.text)
        return not value or (
            self._lenient and (value >= 100 or value in (10, 24, 60) or value * 4 % 1 != 0)
        )

    def _give_up(self) -> Measure | None:
        self.complete = False
        return None

    def _symbol(self, name: str) -> Measure | None:
        if (unit := self._unit_for(name)) is not None:
            return measure(unit)
        accent, _, rest = name.partition(" ")
        if accent in ("Delta", "vec", "bold", "dot", "ddot") and rest:
            inner = self._symbol(rest)
            return inner and inner * _SECOND ** -{"dot": 1, "ddot": 2}.get(accent, 0)
        if applied := re.fullmatch(r"([^(]+)\(.*\)", name):
            return self._symbol(applied[1])
        self.unknown.add(name)
        return self._give_up()

    def _pure(self, node: Node, role: str) -> None:
        if (found := self(node)) and not self._agree(found, NONE):
            raise Clash(f"{role} must be dimensionless, but {node} is {found}")

    def _raised(self, base: Node, exponent: Node) -> Measure | None:
        found = NONE if base.op in ("number", "constant") else self(base)
        if found is None or not found.exponents:
            return found
        try:
            power = None if exponent.symbols else Fraction(float(Evaluation({})(exponent)))
        except (Undefined, TypeError, OverflowError, ValueError):
            power = None
        if power is None or abs(power) > 1000:
            return self._give_up()
        return found ** power.limit_denominator(1000)

    def _call(self, node: Node) -> Measure | None:
        first = node.args[0]
        if node.text in _KEEPS_DIMENSION:
            return self(first)
        if node.text in ("sqrt", "root"):
            degree = node.args[1] if node.text == "root" else Node("number", text="2")
            return self._raised(first, Node("divide", (Node("number", text="1"), degree)))
        if node.text == "det":
            return self._give_up()
        if not (self._lenient and node.text == "ln" and first.op == "symbol"):
            for argument in node.args:
                self._pure(argument, f"the argument of {node.text}")
        return NONE


def check_dimensions(sides: list[Node], unit_for: Callable[[str], Unit | None]) -> Verdict:
    """Whether the sides of a law, and the terms within them, are of one dimension."""
    strict = Analysis(unit_for)
    try:
        strict.same(*sides)
    except Clash as clash:
        if _may_hide_units(sides, unit_for):
            why = f"{clash}, unless a number in it carries a unit"
            return Verdict("doubtful", "dimensions", why, "Write each constant with its unit.")
        return Verdict("wrong", "dimensions", str(clash), "Check the formula and the units.")
    if strict.complete:
        return Verdict("holds", "dimensions")
    names = ", ".join(sorted(strict.unknown))
    return Verdict("open", "dimensions", f"no unit is known for {names}" if names else "")


def _may_hide_units(sides: list[Node], unit_for: Callable[[str], Unit | None]) -> bool:
    """True for a fitted law such as `v = 331 + 0.6 T`, and for a motion such as `x = 5 t^2`."""
    nodes = [node for side in sides for node in side.walk()]
    logarithms = Counter(node.text for node in nodes if node.op == "call")["ln"]
    numbers = [node for node in nodes if node.op == "number"]
    offsets = [t for side in sides for t in side.terms if t.op == "number" and float(t.text) >= 10]
    if offsets or (numbers and sides[-1].symbols == {"t"}):
        return True
    try:
        Analysis(unit_for, lenient=True).same(*sides)
    except Clash:
        return False
    return bool(numbers) or logarithms != 1 or Node("constant", text="e") in nodes
