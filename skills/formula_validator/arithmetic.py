"""Worked arithmetic: both sides have a value, and must agree to the printed precision."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from decimal import Decimal

from chelate.readers.numerals import Numeral
from chelate.readers.units import REGISTRY, Unit

from .dimensions import Analysis, Clash
from .numeric import MP, Evaluation, Value, compare, entries, is_matrix, shown, unit_of
from .sampling import INEQUALITIES
from .tree import CALCULUS, IMAGINARY, Node, apply, number
from .verdict import IDLE, OPEN, Layer, Verdict
from .wording import Wording

_HOLDS = Verdict("holds", "numeric", evidence="EXACT")
_ROUGHLY = 0.05
_TURN = apply("multiply", number(2), Node("constant", text="pi"))
_BY_CONVENTION = re.compile(r"year|month|byte|bit|\bton\b|calorie|gallon|horsepower")


def check_arithmetic(left: Node, right: Node, relation: str, wording: Wording) -> Verdict:
    if _literal(left) and not _literal(right):
        left, right = right, left
    units = [str(unit) for unit in _units(left, right)]
    equivalence = _literal(left) is not None
    converts = (left.has("unit") and right.has("unit")) or "percent" in units
    if (equivalence and not (converts or wording.is_absent)) or left.op == right.op == "matrix":
        return IDLE  # A coding such as 1 = 0, or a row operation.
    if any(unit.startswith("degree_") for unit in units):
        return _temperatures(left, right, relation, wording)
    verdict = _with_units(left, right, relation, wording)
    if verdict.state != "wrong":
        return verdict
    if equivalence and (verdict.layer == "dimensions" or wording.rescaled or "day" in units):
        return IDLE  # 1 eV = 11604 K, a map's scale, or a working day.
    doubts = _may_be_convention(left, right, units) or _may_be_variables(left, right, wording)
    return replace(verdict, state="suspect") if doubts or wording.rescaled else verdict


def check_inequality(left: Node, relation: str, right: Node, wording: Wording) -> Verdict:
    if any(side.has("unit", "matrix") or IMAGINARY in side.walk() for side in (left, right)):
        return OPEN
    a, b, equal = compare(left, right, {})
    if a.imag or b.imag:
        return OPEN
    if relation in "≤≥" if equal else INEQUALITIES[relation](a.real, b.real):
        return _HOLDS
    if equal and not wording.is_absent:
        return IDLE  # Rounded, as in p = 0.05 < 0.05.
    message = f"the left side is {shown(a, 10)}, and the right side is {shown(b, 10)}"
    return Verdict("suspect" if wording.posed else "wrong", "numeric", message)


def _units(*sides: Node) -> list[Unit]:
    return [unit_of(node.text) for side in sides for node in side.walk() if node.op == "unit"]


def _may_be_convention(left: Node, right: Node, units: list[str]) -> bool:
    """A year may be 365 days, 1024 be 1 KB, 50 Hz be 314 rad/s, and 80 + 10% be 88."""
    if left.has("unit") != right.has("unit") and any("byte" in unit for unit in units):
        return True
    if any(map(_BY_CONVENTION.search, units)) and _ratio_within(left, right, 0.12):
        return True
    if any("hertz" in unit or "revolution" in unit for unit in units):
        turned = apply("multiply", left, _TURN), apply("divide", left, _TURN)
        return any(_ratio_within(side, right, 0.01) for side in turned)
    return "percent" in units and len({term.has("unit") for term in left.terms}) > 1


def _with_units(left: Node, right: Node, relation: str, wording: Wording) -> Verdict:
    if left.has("unit") != right.has("unit"):
        return _with_units_left_out(left, right, relation, wording)
    try:
        Analysis(lambda _: None).same(left, right)
    except Clash as clash:
        plain = [n for n in _operands(left) if n.op == "number" and n.text != "0.5"]
        if plain:
            return Verdict("suspect", "dimensions", f"{clash}; a number may lack its unit")
        return Verdict("wrong", "dimensions", str(clash), "Check the units.")
    return _to_printed_precision(left, right, relation, wording)


def _with_units_left_out(left: Node, right: Node, relation: str, wording: Wording) -> Verdict:
    """As in `2 × 9.8 = 19.6 N`, where only one side bothers with units."""
    units = _units(left, right)
    converted = _to_printed_precision(left, right, relation, wording)
    pure = all(unit.dimensionless for unit in units)
    share = REGISTRY.percent in units and left.has("divide") and number(100) not in left.walk()
    if converted.state == "holds" or (pure and (share or left.has("call", "constant"))):
        return converted
    # In 10% × 200, the sign is part of the number.
    share_of = set(units) == {REGISTRY.percent} and left.op == "multiply" and left.has("unit")
    left, right = _without_units(left), _without_units(right)
    verdict = _to_printed_precision(left, right, relation, wording)
    if share_of:
        return replace(converted, state="suspect") if verdict.state == "holds" else converted
    if verdict.state != "wrong":
        return verdict
    # The numbers may be in other units than the result: 0.5 × 3 = 90 min.
    in_si = all(REGISTRY.Quantity(1, unit).to_base_units().magnitude == 1 for unit in units)
    shifted = (apply("multiply", left, number(f"1e{power}")) for power in range(-12, 13) if power)
    by_prefix = any(_ratio_within(side, right, 0.005) for side in shifted)
    comparable = in_si or pure or _ratio_within(left, right, 0.6)
    return verdict if comparable and not by_prefix else replace(verdict, state="suspect")


def _temperatures(left: Node, right: Node, relation: str, wording: Wording) -> Verdict:
    """A temperature may be a level or a difference, so either reading will do."""
    a, b = _without_units(left), _without_units(right)
    units = _units(left, right)
    if not (_literal(left) and len(units) == 2):
        verdict = _to_printed_precision(a, b, relation, wording)
        return replace(verdict, state="suspect") if verdict.state == "wrong" else verdict
    if units[0].dimensionality != units[1].dimensionality:
        return IDLE
    if (difference := _to_printed_precision(left, right, relation, wording)).state == "holds":
        return difference
    level = REGISTRY.Quantity(float(Evaluation({})(a)), units[0]).to(units[1])
    return _to_printed_precision(number(f"{level.magnitude:.9f}"), b, relation, wording)


def _to_printed_precision(left: Node, right: Node, relation: str, wording: Wording) -> Verdict:
    a, b, equal = compare(left, right, {})
    numerical = left.has("integral", "limit") or Node("constant", text="infinity") in left.walk()
    holds = replace(_HOLDS, evidence="EMPIRICAL") if numerical else _HOLDS
    if equal:
        return holds
    layer: Layer = "limits" if left.has("limit") or right.has("limit") else "numeric"
    wrong = Verdict("wrong", layer, *_difference(a, b, right))
    if len(entries(a)) != len(entries(b)) or not all(map(MP.isfinite, entries(a) + entries(b))):
        return wrong
    if not is_matrix(a) and a.imag and IMAGINARY not in [*left.walk(), *right.walk()]:
        return replace(wrong, state="suspect")  # The real cube root of -8 may be meant.
    gap = _distance(a, b)
    printed = _slack(right, b, lambda n: _half_step(n, left, right, relation, a))
    if gap <= printed * (1 + 1e-9) or (relation == "≈" and gap <= 2 * printed):
        return holds
    if gap < 2 * printed and not is_matrix(a) and abs(b) < abs(a):
        return replace(
            holds, message=f"{wrong.message}: it was cut off, not rounded", hint=wrong.hint
        )
    inputs = _slack(left, a, _half_step_of_input)
    if gap <= printed + inputs and (gap <= 20 * printed or relation == "≈"):
        why = f"{wrong.message}, unless it was worked out before rounding"
        return replace(wrong, state="doubtful", message=why)
    if relation == "≈":
        result = _literal(right)
        precise = result and len(result.without_trailing_zeros().value.as_tuple().digits) >= 3
        close = gap <= _ROUGHLY * max(map(abs, entries(a)))
        if close and not precise:
            return holds
        if wording.estimated or not result or (not precise and gap <= 10 * printed):
            return replace(wrong, state="suspect")
    return wrong


def _difference(a: Value, b: Value, right: Node) -> tuple[str, str | None]:
    """The message and the hint, in the unit and to the precision of the printed result."""
    result = _literal(right)
    if not result or is_matrix(a) or a.imag or not MP.isfinite(a):
        return f"the left side is {shown(a, 10)}, but the right side is {shown(b, 10)}", None
    units = [node for node in right.walk() if node.op == "unit"]
    value = a.real / Evaluation({})(apply("multiply", number(1), *units))
    unit = "".join(f" {unit_of(node.text):~P}" for node in units)
    digits = len(result.value.as_tuple().digits)
    exact = f"{shown(value, max(6, digits + 2))}{unit}"
    written = _without_units(right)
    rounded = shown(value, max(3, digits))
    return f"it comes to {exact}, not {written}{unit}", f"Write {rounded}{unit}."


def _half_step(numeral: Node, left: Node, right: Node, relation: str, value: Value) -> Decimal:
    """How far a number on the right may be from what it stands for."""
    printed = Numeral(Decimal(numeral.text))
    if not numeral.text.isdigit():
        carried_over = numeral in left.walk() and not _literal(right)
        return Decimal(0) if carried_over else printed.step / 2
    if _literal(right) != printed or not printed.value:
        return Decimal(0)
    decimals = any(n.op == "number" and not n.text.isdigit() for n in left.walk())
    coarse = printed.without_trailing_zeros().step
    if relation == "≈":
        return coarse / 2
    if decimals or right.has("unit"):
        # 5500 may have two significant digits, but neither 5000 nor 50 is taken to have one.
        two_digits = Decimal(1).scaleb(printed.value.adjusted() - 1)
        return (min(coarse, two_digits) if printed.value >= 1000 else printed.step) / 2
    if MP.isint(value):
        return Decimal(0)
    if printed.value >= 10:
        return printed.step / 2
    return printed.step / 20 if left.has("call") else Decimal(0)  # As in 20 log 2 = 6.


def _half_step_of_input(numeral: Node) -> Decimal:
    """`0.5` and `2.0` are taken as exact, and `0.47` as rounded."""
    printed = Numeral(Decimal(numeral.text))
    digits = printed.without_trailing_zeros().value.as_tuple().digits
    return printed.step / 2 if len(digits) > 1 and not numeral.text.isdigit() else Decimal(0)


def _slack(side: Node, value: Value, half_step: Callable[[Node], Decimal]) -> Value:
    """How far the side's value moves if each number moves by its half step."""

    def nudged(node: Node) -> Iterator[Node]:
        if node.op == "number" and (step := half_step(node)):
            yield apply("add", node, number(step))

    return MP.fsum(_distance(Evaluation({})(edited), value) for edited in side.edits(nudged))


def _distance(a: Value, b: Value) -> Value:
    return max(abs(x - y) for x, y in zip(entries(a), entries(b), strict=True))


def _ratio_within(left: Node, right: Node, share: float) -> bool:
    a, b, _ = compare(left, right, {})
    return not is_matrix(a) and bool(abs(a - b) <= share * max(abs(a), abs(b)))


def _may_be_variables(left: Node, right: Node, wording: Wording) -> bool:
    """In `1 - e^2 = 0.99` and `(1 + i)^5 = 1.28`, the letters need not be the constants."""
    nodes = [*left.walk(), *right.walk()]
    names = {node.text for node in nodes if node.op == "constant"} - {"infinity"}
    exponents = [node.args[1] for node in nodes if node.op == "power"]
    analytic = any(node.op in CALCULUS or node.op == "call" for node in nodes) or any(
        e.op != "number" or not e.text.isdigit() for e in exponents
    )
    if not names or analytic or right.has("unit") or (names == {"i"} and wording.complex):
        return False
    if left.op == "constant":
        return len(str(right)) < 4 or not _ratio_within(left, right, 0.05)
    return not (names == {"pi"} and _ratio_within(left, right, 0.6))


def _literal(side: Node) -> Numeral | None:
    """The number, if the side is only a number with its sign and unit."""
    if side.op == "negate" or (side.op == "multiply" and [a.op for a in side.args[1:]] == ["unit"]):
        return _literal(side.args[0])
    return Numeral(Decimal(side.text)) if side.op == "number" else None


def _operands(side: Node) -> Iterator[Node]:
    """What is added, multiplied or divided, taking a number and its unit as one."""
    if (
        side.op in ("add", "multiply", "divide", "negate")
        and side.has("unit")
        and not _literal(side)
    ):
        for arg in side.args:
            yield from _operands(arg)
    else:
        yield side


def _without_units(side: Node) -> Node:
    if side.op == "multiply" and side.args[-1].op == "unit":
        return apply("multiply", *map(_without_units, side.args[:-1]))
    return side._replace(args=tuple(map(_without_units, side.args)))
