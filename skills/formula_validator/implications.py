"""A step of a derivation that goes from one equation to the next: `2x + 3 = 7 ⇒ x = 2`."""

from collections.abc import Iterable
from itertools import islice

from .numeric import Evaluation, Undefined, Value, is_matrix, shown
from .sampling import Point, points, samples
from .tree import Node, apply
from .verdict import Verdict

Equation = tuple[Node, Node]
_ROUGHLY = 0.02


def check_implication(premise: Equation, conclusion: Equation) -> Verdict | None:
    """Solves whichever is linear in some symbol, and puts the root into the other."""
    sides = [*premise, *conclusion]
    first, second = (apply("add", a, apply("negate", b)) for a, b in (premise, conclusion))
    if first.symbols != second.symbols or not all(side.is_explicit for side in sides):
        return None
    if any(side.has("unit", "matrix", "sum", "integral", "limit") for side in sides):
        return None
    if premise[0].op == "symbol" and (premise[0] == conclusion[0] or not premise[1].symbols):
        return None  # A change of state, as in n = 2 → n = 1.
    rounding = _rounding(conclusion)
    for solved, other in ((second, premise), (first, conclusion)):
        for name in sorted(first.symbols):
            try:
                roots = [_root(solved, name, point) for point in islice(points(sides), 3)]
                misses = [root for root in roots if not _satisfies(other, root, name, rounding)]
            except Undefined:
                continue
            if not misses:
                return Verdict("holds", "numeric", evidence="EMPIRICAL")
            where = ", ".join(f"{key} = {shown(value)}" for key, value in misses[0].items())
            which = "this equation, but not the one before"
            if solved is first:
                which = "the equation before, but not this one"
            # A step may also draw on another equation, an approximation or an angle in degrees.
            isolated = conclusion[0].op == "symbol" and _is_linear_in(first, second, name)
            near = _satisfies(other, misses[0], name, _ROUGHLY)
            sure = (len(first.symbols) == 1 or isolated) and not near and not first.has("call")
            message = f"it does not follow: {where} satisfies {which}"
            return Verdict("wrong" if sure else "suspect", "numeric", message)
    return None


def check_subject(
    premise: Equation, conclusion: Equation, others: Iterable[tuple[str, Node]]
) -> Verdict | None:
    """A step that solves for one symbol but names another, as a copied row does.

    The two may be equal for a reason of their own, unless `others` give the named one otherwise.
    """
    subject, value = conclusion
    before = premise[0].symbols | premise[1].symbols
    if subject.op != "symbol" or subject.text in before or len(before - value.symbols) != 1:
        return None
    (meant,) = before - value.symbols
    mended = check_implication(premise, (Node("symbol", text=meant), value))
    if not mended or mended.state != "holds":
        return None
    for name, other in others:
        if name == subject.text and other.symbols == value.symbols and other.is_explicit:
            seen = list(islice(samples(value, other), 3))
            if seen and not any(sample.agrees for sample in seen):
                message = f"this follows for {meant}, and another row gives {name} otherwise"
                return Verdict("wrong", "numeric", message, f"Write {meant} on the left.")
    return None


def _is_linear_in(first: Node, second: Node, name: str) -> bool:
    try:
        return all(_root(one, name, next(points([one]))) for one in (first, second))
    except Undefined:
        return False


def _root(residual: Node, name: str, point: Point) -> dict[str, Value]:
    a, b, c = (Evaluation({**point, name: x})(residual) for x in (2, 3, 7))
    if is_matrix(a) or abs(b - a) < 1e-30 or abs(c - a - 5 * (b - a)) > 1e-25 * abs(b - a):
        raise Undefined
    return {**point, name: 2 - a / (b - a)}


def _rounding(conclusion: Equation) -> float:
    """The share by which its decimals may be off, as in `3x = 1 ⇒ x = 0.33`."""
    numbers = [n.text for side in conclusion for n in side.walk() if n.op == "number"]
    digits = [int(text.partition("e")[0].replace(".", "")) for text in numbers if "." in text]
    return max((1 / (2 * whole) for whole in digits if whole), default=0)


def _satisfies(equation: Equation, root: dict[str, Value], name: str, share: float) -> bool:
    margin = abs(root[name]) * share + 1e-20
    gaps = []
    for value in (root[name] - margin, root[name], root[name] + margin):
        left, right = map(Evaluation({**root, name: value}), equation)
        gaps.append((left - right).real)
    return bool(min(gaps) <= 1e-25 and max(gaps) >= -1e-25)
