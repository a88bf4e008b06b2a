"""Equations with symbols: whether they hold everywhere, and if not, whether they claim to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from .numeric import MP, Undefined, compare, is_matrix
from .sampling import Condition, Sample, samples
from .slips import find_slip, is_to_solve
from .symbolic import proves
from .tree import CALCULUS, Node, apply, number
from .verdict import OPEN, Layer, State, Verdict
from .wording import Wording

_CHEAP_TO_PROVE = 40
_PARAMETERS = {*"abcklmnsABCL", "alpha", "beta", "gamma", "lambda", "mu", "sigma", "tau", "omega"}


@dataclass(frozen=True)
class Setting:
    wording: Wording
    conditions: Sequence[Condition] = ()
    derived: bool = False
    """Whether it is a step in a chain whose symbols nothing else ties together."""
    standalone: bool = False
    rewritten: bool = False
    """Whether the right side is presented as another form of the left."""


def check_identity(left: Node, right: Node, setting: Setting) -> Verdict:
    operated = left.has(*CALCULUS) or right.has(*CALCULUS)
    left, right = _differentiated(left, right)
    if _may_not_commute(left, right, setting.wording):
        about_order = _orders_differ(left, right)
        return Verdict(
            "open" if about_order else "suspect", "numeric", "its symbols may not commute"
        )
    costly = left.has("integral", "sum", "limit") or right.has("integral", "sum", "limit")
    seen = list(islice(samples(left, right, setting.conditions), 3 if costly else 6))
    signed = samples(left, right, setting.conditions, signed=True)
    negative = [] if costly and seen else list(islice(signed, 4))
    if not seen:
        seen, negative = negative, []
    if len(seen) < 2:
        if proves(left, right, thorough=setting.standalone or not costly):
            return Verdict("holds", "symbolic")
        return Verdict(
            "doubtful" if operated else "open", "numeric", "no value could be found for it"
        )
    if all(sample.agrees for sample in seen):
        return _confirmed(left, right, negative, setting)
    if any(sample.agrees for sample in seen + negative):
        failed = next(sample for sample in seen if not sample.agrees)
        state: State = "wrong" if setting.wording.all_reals else "suspect"
        return Verdict(state, "numeric", f"it holds only for some values: {failed}")
    return _refuted(left, right, seen, setting, operated=operated)


def is_comparable(left: Node, right: Node) -> bool:
    """False for `y = 2x` and `pV = nRT`, which tie different symbols together."""
    if not (left.is_explicit and right.is_explicit):
        return False
    left, right = _differentiated(left, right)
    for one, other in ((left, right), (right, left)):
        if one.op == "symbol" and one.text not in other.symbols:
            return False
    return left.symbols <= right.symbols or right.symbols <= left.symbols


def _confirmed(left: Node, right: Node, negative: list[Sample], setting: Setting) -> Verdict:
    failed = next((sample for sample in negative if not sample.agrees), None)
    if failed and not setting.wording.positive:
        state: State = "wrong" if setting.wording.all_reals else "doubtful"
        message = f"it holds for positive values, but {failed}"
        return Verdict(state, "numeric", message, "State the range for which it holds.")
    small = len([*left.walk(), *right.walk()]) <= _CHEAP_TO_PROVE
    algebraic = not any(side.has("call", *CALCULUS) for side in (left, right))
    if (setting.standalone or (small and algebraic)) and proves(
        left, right, thorough=setting.standalone
    ):
        return Verdict("holds", "symbolic")
    return Verdict("holds", "numeric", evidence="EMPIRICAL")


def _refuted(
    left: Node, right: Node, seen: list[Sample], setting: Setting, *, operated: bool
) -> Verdict:
    """It fails everywhere, which makes it wrong only if it was meant as an identity."""
    alike = left.symbols == right.symbols
    if "symbol" in (left.op, right.op) and not operated:
        return OPEN  # A definition or an update, as in x = x + 1.
    state: State = "suspect" if alike or operated else "open"
    undecided = Verdict(state, "numeric", f"it is no identity: {seen[0]}")
    opaque = any(re.search(r"[('\[]", name) for name in left.symbols | right.symbols)
    excused = opaque or _orders_differ(left, right) or _only_rounded(left, right, seen)
    if excused or setting.wording.posed or _may_be_functions(left, right, setting):
        return undecided
    asserted = setting.wording.asserted
    # Like sin^2 x + cos^2 x = 1, which has its symbol on one side only.
    pythagorean = (
        left.op == "add" and left.has("call") and right.op == "number" and right.text != "0"
    )
    derived = setting.derived or (setting.standalone and len(left.symbols) > 1)
    hint = find_slip(left, right, seen, derived=derived) if alike or pythagorean else None
    if hint and not (alike or asserted or setting.standalone):
        return replace(undecided, state="suspect")
    unsolvable = not is_matrix(seen[0].left) and _steady([s.left - s.right for s in seen])
    presented = setting.rewritten or (setting.standalone and not is_to_solve(left, right))
    claimed = (alike and (operated or presented)) or (asserted and (alike or operated))
    if not (hint or unsolvable or claimed or _evaluates_to_constant(left, right, seen)):
        return undecided
    if at_zero := _at_zero(left, right):
        return Verdict("wrong", "limits", str(at_zero), hint)
    layer: Layer = "limits" if left.has("limit") or right.has("limit") else "numeric"
    return Verdict("wrong", layer, str(seen[0]), hint)


def _may_be_functions(left: Node, right: Node, setting: Setting) -> bool:
    """True for the differential equation `d/dr (r^2 P) = -r^2 P`, whose P depends on r."""
    partial = setting.wording.is_absent or re.search(r"\\partial|∂", setting.wording.within)
    constants = _PARAMETERS | ({"x", "y", "z"} if partial else set())
    return any(
        name.partition("_")[0] not in constants
        for node in [*left.walk(), *right.walk()]
        if node.op in ("derivative", "integral")
        for name in node.args[0].symbols - {node.text}
    )


def _evaluates_to_constant(left: Node, right: Node, seen: list[Sample]) -> bool:
    """True for `d/dx (3x) = 3x`, whose left side has a value that the right side denies."""
    return (
        left.op == "derivative"
        and right.symbols <= left.symbols
        and _steady([s.left for s in seen])
    )


def _steady(values: list[object]) -> bool:
    numbers = [MP.convert(value) for value in values if not is_matrix(value)]
    return bool(numbers) and all(abs(x - numbers[0]) <= 1e-20 * abs(numbers[0]) for x in numbers)


def _only_rounded(left: Node, right: Node, seen: list[Sample]) -> bool:
    """True for `(x + 1)/3 = 0.33x + 0.33`."""
    decimals = any(
        n.op == "number" and "." in n.text for side in (left, right) for n in side.walk()
    )
    scalars = [sample for sample in seen if not is_matrix(sample.left)]
    return decimals and any(abs(s.left - s.right) < 0.03 * abs(s.left) for s in scalars)


def _at_zero(left: Node, right: Node) -> Sample | None:
    """The simplest counterexample, if the sides differ as their only symbol vanishes."""
    names = left.symbols | right.symbols
    if len(names) != 1 or left.has(*CALCULUS) or right.has(*CALCULUS):
        return None
    point = dict.fromkeys(names, "0")
    try:
        sample = Sample(point, *compare(left, right, point))
    except Undefined:
        return None
    finite = (
        not is_matrix(sample.left)
        and MP.isfinite(sample.left - sample.right)
        and not sample.left.imag
    )
    return sample if finite and not sample.agrees else None


def _differentiated(left: Node, right: Node) -> tuple[Node, Node]:
    """An equation between antiderivatives, as one between their derivatives."""
    open_ended = [
        n for s in (left, right) for n in s.walk() if n.op == "integral" and not n.args[1:]
    ]
    if not open_ended:
        return left, right
    variable = open_ended[0].text

    def derivative(node: Node) -> Node:
        if node in open_ended and node.text == variable:
            return node.args[0]
        if variable not in node.symbols and not node.has("integral"):
            return number(0)
        varying = [arg for arg in node.args if variable in arg.symbols or arg.has("integral")]
        if node.op in ("add", "negate") or (node.op == "multiply" and len(varying) == 1):
            linear = node.args if node.op == "add" else varying
            return apply(node.op, *(derivative(a) if a in linear else a for a in node.args))
        return Node("derivative", (node,), variable)

    return derivative(left), derivative(right)


def _may_not_commute(left: Node, right: Node, wording: Wording) -> bool:
    names = left.symbols | right.symbols
    capitals = sum(name[0].isupper() for name in names)
    if capitals > 1 and _orders_differ(left, right):
        return True
    return bool(capitals) and len(names) > 1 and wording.may_not_commute


def _orders_differ(left: Node, right: Node) -> bool:
    """Whether it has both `ab` and `ba`, which nobody writes of mere numbers by chance."""
    pairs = {
        (a.text, b.text)
        for side in (left, right)
        for node in side.walk()
        if node.op == "multiply"
        for a, b in pairwise(node.args)
        if a.op == b.op == "symbol" and a != b
    }
    return any(pair[::-1] in pairs for pair in pairs)
