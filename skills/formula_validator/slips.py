"""Whether a false equation is one slip away from an identity.

An equation to solve, such as `x^2 = 2x + 3`, is far from any identity. A wrong expansion, such as
`(x + 1)^2 = x^2 + 3x + 1`, is next to one. That is how the two are told apart.
"""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

from .numeric import Evaluation, Undefined, compare, is_matrix
from .sampling import Sample
from .tree import Node, apply, number

_LARGEST = 150
_TWINS = {"sin": "cos", "cos": "sin", "sinh": "cosh", "cosh": "sinh", "sec": "csc", "csc": "sec"}


def find_slip(left: Node, right: Node, seen: Sequence[Sample], *, derived: bool) -> str | None:
    """A hint that names the slip, or None if there is no sign of one.

    Outside a derivation, sides that look alike are taken for an equation: `sin 2x = sin x`.
    """
    if len([*left.walk(), *right.walk()]) > _LARGEST or is_matrix(seen[0].left):
        return None
    derived = derived or (_can_be_collected(left) and len(right.terms) == 1)
    if not derived and is_to_solve(left, right):
        return None
    for side, other in ((right, left), (left, right)):
        if _agree_when_distributed(side, other, seen):
            return f"{side} cannot be worked out term by term."
    if not derived and _outline(left) == _outline(right):
        return None
    for side, other in ((right, left), (left, right)):
        for mended in [*_rescaled(side, other, seen), *side.edits(_slips)]:
            if (derived or _outline(mended) != _outline(other)) and _agree(mended, other, seen):
                return f"{other} is {mended}."
    polynomials = not any(side.has("call", "divide") for side in (left, right))
    if (
        polynomials
        and (derived or _is_expansion(left, right))
        and _lead_alike(left, right, seen[0])
    ):
        return "Expand it again."
    return None


def is_to_solve(left: Node, right: Node) -> bool:
    """True for `2(x + 1) = 3x` and `x^2 = 2x + 3`: the forms in which equations are posed."""
    linear = len(left.symbols) == 1 and _is_linear(left) and _is_linear(right)
    return linear or (_is_flat(left) and _is_flat(right))


def _agree(left: Node, right: Node, seen: Sequence[Sample]) -> bool:
    try:
        return all(compare(left, right, sample.point)[2] for sample in seen[:3])
    except Undefined:
        return False


def _rescaled(side: Node, other: Node, seen: Sequence[Sample]) -> Iterator[Node]:
    """The side with one term's coefficient changed, so that it agrees at the first point."""
    value = Evaluation(seen[0].point)
    gap = value(other) - value(side)
    for index, term in enumerate(side.terms):
        if (size := value(term)) and abs(gap / size) < 1e6:
            factor = Fraction(float((1 + gap / size).real)).limit_denominator(100)
            if factor:
                yield apply(
                    "add", *side.terms[:index], _scaled(term, factor), *side.terms[index + 1 :]
                )


def _scaled(term: Node, factor: Fraction) -> Node:
    if term.op == "negate":
        return _scaled(term.args[0], -factor)
    factors = list(term.args) if term.op == "multiply" else [term]
    if factors[0].op == "number":
        factor *= Fraction(factors.pop(0).text)
    if abs(factor.numerator) != 1 or not factors:
        factors.insert(0, number(abs(factor.numerator)))
    node = apply("multiply", *factors)
    node = node if factor.denominator == 1 else apply("divide", node, number(factor.denominator))
    return node if factor > 0 else apply("negate", node)


def _slips(node: Node) -> Iterator[Node]:
    if node.op == "number" and node.text.isdigit():
        near = {*range(2, 10), int(node.text) - 1, int(node.text) + 1} - {-1, 0, int(node.text)}
        yield from map(number, sorted(near - {1} if node.text == "2" else near))
    elif node.op == "add":
        for index, term in enumerate(node.args):
            flipped = term.args[0] if term.op == "negate" else apply("negate", term)
            yield apply("add", *node.args[:index], flipped, *node.args[index + 1 :])
    elif node.op == "divide" and all(arg.op == "call" for arg in node.args):
        yield node._replace(args=node.args[::-1])
    elif node.op == "call" and node.text in _TWINS:
        yield node._replace(text=_TWINS[node.text])


def _agree_when_distributed(side: Node, other: Node, seen: Sequence[Sample]) -> bool:
    """Whether the other side is what f(a + b) = f(a) + f(b), or f(2a) = 2f(a), would give."""

    def distributed(node: Node) -> Iterator[Node]:
        if node.op not in ("call", "power", "divide"):
            return
        for index, inner in enumerate(node.args):
            if inner.op not in ("add", "multiply", "divide") or (node.op, index) == ("divide", 0):
                continue
            parts = []
            for part in inner.args:
                bare = part.args[0] if part.op == "negate" else part
                if inner.op != "add" and node.op == "call" and not bare.symbols:
                    each = bare
                elif node.text == "sqrt" and bare.op == "power" and bare.args[1] == number(2):
                    each = bare.args[0]
                else:
                    each = node._replace(args=(*node.args[:index], bare, *node.args[index + 1 :]))
                parts.append(each if bare is part else apply("negate", each))
            if inner.op == "add" or node.op == "call" or all(part.symbols for part in inner.args):
                yield apply(inner.op, *parts)

    return any(_agree(edited, other, seen) for edited in side.edits(distributed))


def _is_expansion(left: Node, right: Node) -> bool:
    product, polynomial = (right, left) if _is_flat(left) else (left, right)
    return product.op in ("multiply", "power") and polynomial.op == "add" and _is_flat(polynomial)


def _lead_alike(left: Node, right: Node, sample: Sample) -> bool:
    """Whether the sides have the same leading terms, which an equation to solve seldom has."""
    for name in sample.point:
        far = Evaluation({**sample.point, name: "1e7"})
        try:
            if abs(far(left) / far(right) - 1) > 1e-4:
                return False
        except (Undefined, ZeroDivisionError):
            return False
    return True


def _can_be_collected(side: Node) -> bool:
    """True for `2x + 3x`, `x^2 x^3` and `(2x)^2`, which nobody poses but to simplify."""
    if side.op == "power":
        return side.args[0].op in ("power", "multiply")
    if side.op == "multiply":
        bases = [arg.args[0] if arg.op == "power" else arg for arg in side.args if arg.symbols]
        return len(set(bases)) < len(bases)
    return side.op == "add" and len({re.sub(r"^-?[\d.]*\*?", "", str(t)) for t in side.args}) == 1


def _is_flat(side: Node) -> bool:
    """Whether it is a polynomial, written out."""
    return not any(
        node.op in ("add", "call") or (node.op in ("divide", "power") and node.args[1].symbols)
        for term in side.terms
        for node in term.walk()
    )


def _is_linear(side: Node) -> bool:
    try:
        a, b, c = (Evaluation(dict.fromkeys(side.symbols, x))(side) for x in (2, 3, 4))
    except Undefined:
        return False
    return bool(abs(a - 2 * b + c) < 1e-20)


def _outline(node: Node) -> str:
    """Its shape without numbers, signs or order, which `sin 2x` shares with `-3 sin x`."""
    parts = sorted(filter(None, map(_outline, node.args)))
    expandable = any(arg.op == "add" for arg in node.args)
    if node.op in ("number", "negate", "multiply") and not expandable:
        return "*".join(parts)
    return f"{node.op}{node.text}({','.join(parts)})"
