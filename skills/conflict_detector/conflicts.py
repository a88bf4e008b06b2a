"""Compares the statements of each quantity. Each meets a bounded number of others."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import PurePosixPath

from chelate.readers.numerals import Numeral
from chelate.readers.units import REGISTRY, Unit
from chelate.skill import Result

from .statements import Statement
from .wording import PREPOSITIONS, case_markers

Stated = tuple[str, Statement]
"""A main document's path, and a statement in it or in one of its parts."""
_MOST_VERSIONS = 20
_PLAIN = REGISTRY.Unit("")
_SAME_DEGREE = {REGISTRY.Unit("kelvin"), REGISTRY.Unit("degC")}


def rivals(
    stated: Iterable[Stated], family: Mapping[str, str]
) -> Iterator[tuple[Statement, Stated, str | None]]:
    """The pairs to compare, each with the reason, if any, why the two may differ by right."""
    quantities: dict[tuple[object, ...], list[Stated]] = defaultdict(list)
    for path, statement in stated:
        dimensions = (statement.unit or _PLAIN).dimensionality
        file_case = case_markers(PurePosixPath(path).stem.replace("_", " "))
        key = (statement.name, dimensions, statement.series, file_case - {"new"})
        quantities[key].append((path, statement))
    for statements in quantities.values():
        alike: dict[frozenset[str], list[Stated]] = defaultdict(list)
        for path, statement in statements:
            alike[statement.context].append((path, statement))
        for group in alike.values():
            varies = _varies([statement for _, statement in group])
            for first, (path, second) in _pairs(group, family):
                yield first, (path, second), varies or _doubt(first, second)
        # "The period was 2 s" and "the pendulum swung with a period of 3 s" may be one thing.
        plain = alike.pop(frozenset(), [])
        worded = [group[0] for context, group in alike.items() if not _sets_a_case(context)]
        if plain and len(worded) == 1:
            for pair in _pairs([plain[0], *worded], family):
                yield *pair, "the two sentences are worded differently"


def _pairs(
    group: Sequence[Stated], family: Mapping[str, str]
) -> Iterator[tuple[Statement, Stated]]:
    """Each statement with its document's first, and each document with the first of the others."""
    firsts: dict[str, Statement] = {}
    for path, statement in group:
        if firsts.setdefault(path, statement) is not statement:
            yield firsts[path], (path, statement)
    versions: dict[str, list[Stated]] = defaultdict(list)
    for path, statement in firsts.items():
        versions[family[path]].append((path, statement))
    reference, *others = (found[-_MOST_VERSIONS:] for found in versions.values())
    for other in others:
        # An old version may be out of date, so it is enough that one version agrees.
        pairs = [(first, second) for (_, first), second in product(reference, other)]
        yield next((pair for pair in pairs if _agree(pair[0], pair[1][1])), pairs[-1])


def compare(first: Statement, other: Stated, doubt: str | None, result: Result) -> None:
    path, second = other
    if _agree(first, second):
        result.checked(path)
        return
    cases = [s.cases | case_markers(s.topic) for s in (first, second)]
    if all(cases) and cases[0] != cases[1]:
        return
    if cases[0] != cases[1]:
        doubt = "one of them may be of a particular case"
    rough = first.hedged or second.hedged or first.unit != second.unit
    if rough and _agree(first, second, roughly=True):
        result.checked(path)
        return
    message = f"{second.label} is {second.printed} here, but {first.printed} at {first.place}"
    subject = f"{second.name} {first.printed} {second.printed}"
    if doubt:
        result.warning("possible-conflict", f"{message}; {doubt}", second.place, subject=subject)
    else:
        result.checked(path)
        hint = "Correct one of them, or say which group or condition each is of."
        result.error("conflict", message, second.place, hint=hint, subject=subject)


def _varies(group: Sequence[Statement]) -> str | None:
    if len({statement.topic for statement in group} - {""}) > 1:
        return "they stand under headings that may name different cases"
    differing = {s.values[0] for s in group if not _agree(group[0], s)}
    return "it takes several values, so it may be a variable" if len(differing) > 1 else None


def _doubt(first: Statement, second: Statement) -> str | None:
    if first.hedged or second.hedged:
        return "one of them is only approximate"
    if (first.unit is None) != (second.unit is None):
        return "only one of them has a unit"
    if first.pointers and second.pointers and first.pointers != second.pointers:
        return "they refer to different figures, tables or works"
    if first.caption and second.caption and first.caption != second.caption:
        return "they stand in the captions of different figures or tables"
    if first.listed and second.listed and first.place.path == second.place.path:
        return "they may belong to different records"
    one_section = (first.place.path, first.heading) == (second.place.path, second.heading)
    if one_section and second.lead_in and first.printed not in second.lead_in:
        return "the sentence before it may introduce another case"
    if one_section and first.changes != second.changes:
        return "the text between them tells of a change"
    return None


def _sets_a_case(context: frozenset[str]) -> bool:
    return bool(context & PREPOSITIONS - {"with"} or case_markers(" ".join(context)))


def _agree(first: Statement, second: Statement, *, roughly: bool = False) -> bool:
    """Whether some value rounds to both. `roughly` takes the zeros of 1200 as rounding too."""
    if first.values == second.values and {first.unit, second.unit} == _SAME_DEGREE:
        return True  # A rise of 5 °C is one of 5 K.
    for one, other in product(first.values, second.values):
        low, high = _span(one, first.unit, first.unit, roughly)
        other_low, other_high = _span(other, second.unit, first.unit, roughly)
        # 1.2 and 1.3 touch at 1.25, and conversion must not make that an overlap.
        slack = 1e-6 * min(high - low, other_high - other_low)
        if min(high, other_high) - max(low, other_low) >= slack:
            return True
    return False


def _span(number: Numeral, unit: Unit | None, to: Unit | None, roughly: bool) -> list[float]:
    if roughly and number.decimals == 0:
        number = number.without_trailing_zeros()
    ends = [float(number.low), float(number.high)]
    if unit == to:
        return ends
    return [REGISTRY.Quantity(end, unit or "").to(to or "").magnitude for end in ends]
