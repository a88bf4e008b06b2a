"""Seeded points at which to compare the sides of a formula."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random

from .numeric import Evaluation, TooLarge, Undefined, Value, compare, entries, shown
from .tree import IMAGINARY, Node

Point = dict[str, str]
"""Decimal text, which is exact at any precision."""
Condition = tuple[Node, str, Node]

INEQUALITIES = {"<": operator.lt, ">": operator.gt, "≤": operator.le, "≥": operator.ge}
_COUNTERS = frozenset("jklmnN")
_KINKED = ("abs", "sqrt")


@dataclass(frozen=True)
class Sample:
    point: Point
    left: Value
    right: Value
    agrees: bool

    def __str__(self) -> str:
        where = ", ".join(f"{name} = {value}" for name, value in self.point.items())
        sides = f"the left side is {shown(self.left)} and the right side is {shown(self.right)}"
        return f"at {where}, {sides}" if where else sides


def points(sides: Sequence[Node], *, signed: bool = False) -> Iterator[Point]:
    """Below and above 1 in turn. Counters, such as `n`, get distinct whole numbers."""
    names = sorted(frozenset().union(*(side.symbols for side in sides)))
    sums = [node for side in sides for node in side.walk() if node.op in ("sum", "product")]
    whole = _COUNTERS.union(*(end.symbols for node in sums for end in node.args[1:]))
    reach = _farthest_kink(sides)
    random = Random(0)
    for turn in range(200):
        counts = iter(random.sample(range(2, 10 + len(names)), len(names)))
        low, high = (1.1, 3.9 if turn < 20 else 30) if turn % 2 else (0.1, 0.9)
        if turn == 3 and reach > 1:
            low, high = 2 * reach, 4 * reach
        point = {}
        for index, name in enumerate(names):
            sign = -1 if signed and (turn < 2 or (turn // 2 + index) % 2) else 1
            real = f"{sign * random.uniform(low, high):.3f}"
            point[name] = str(next(counts)) if name in whole else real
        yield point


def _farthest_kink(sides: Sequence[Node]) -> float:
    """`|x - 50|` equals `50 - x` at every small x, so one point must lie beyond its numbers."""
    kinks = (n for side in sides for n in side.walk() if n.op == "call" and n.text in _KINKED)
    terms = (term for kink in kinks for n in kink.walk() if n.op == "add" for term in n.walk())
    return min(max((float(n.text) for n in terms if n.op == "number"), default=0), 1e15)


def samples(
    left: Node, right: Node, conditions: Sequence[Condition] = (), *, signed: bool = False
) -> Iterator[Sample]:
    """At points that meet the conditions, and where both sides are real if they are meant to be."""
    names = left.symbols | right.symbols
    relevant = [c for c in conditions if (own := c[0].symbols | c[2].symbols) and own <= names]
    allowed = (p for p in points([left, right], signed=signed) if _meets(p, relevant))
    imaginary = IMAGINARY in [*left.walk(), *right.walk()]
    for point in islice(allowed, 16):
        try:
            sample = Sample(point, *compare(left, right, point))
        except TooLarge:
            if not names:
                raise
            continue
        except Undefined:
            continue
        values = entries(sample.left) + entries(sample.right)
        if imaginary or all(abs(value.imag) < 1e-20 for value in values):
            yield sample


def _meets(point: Point, conditions: Sequence[Condition]) -> bool:
    value = Evaluation(point)
    try:
        return all(INEQUALITIES[sign](value(a), value(b)) for a, sign, b in conditions)
    except (Undefined, TypeError):
        return False
