"""Which inputs, numbers and verdicts differ between two runs."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import chain, islice
from typing import Any, Literal

from pydantic import BaseModel

from chelate.gates.gate import GateResult, Status
from chelate.gates.report import Report

MOST_NUMBERS = 500
_DEEPEST = 20


class FileChange(BaseModel):
    path: str
    how: Literal["added", "changed", "removed"]


class VerdictChange(BaseModel):
    """A status is None in the run that had no such gate."""

    skill: str
    before: Status | None
    after: Status | None
    reason: str
    new_findings: int
    gone_findings: int


class NumberChange(BaseModel):
    source: str
    """The gate that reported it, or the step's output that holds it."""
    key: str
    before: int | float | None
    after: int | float | None


class Comparison(BaseModel):
    before: str
    after: str
    """The `<TS>` of each run."""
    inputs: list[FileChange] = []
    """The configuration and the waivers are among them."""
    outputs: list[FileChange] = []
    verdicts: list[VerdictChange] = []
    """Gates whose status or findings differ."""
    numbers: list[NumberChange] = []
    more_numbers: bool = False
    """Whether more than `MOST_NUMBERS` differ."""

    @property
    def same(self) -> bool:
        return not (self.inputs or self.outputs or self.verdicts or self.numbers)


def compare(
    before: Report, after: Report, contents: Mapping[str, tuple[Any, Any]] | None = None
) -> Comparison:
    """`contents` has, by path, what a step's output held in each run, as JSON values."""
    old, new = _gates(before), _gates(after)
    data = {name: (old[name].data, gate.data) for name, gate in new.items() if name in old}
    numbers = chain.from_iterable(
        _numbers(source, "", *pair, _DEEPEST)
        for source, pair in {**(contents or {}), **data}.items()
    )
    listed = list(islice(numbers, MOST_NUMBERS + 1))
    verdicts = (_verdict(name, old.get(name), new.get(name)) for name in new | old)
    return Comparison(
        before=before.run,
        after=after.run,
        inputs=changed_files(_inputs(before), _inputs(after)),
        outputs=changed_files(_outputs(old), _outputs(new)),
        verdicts=[v for v in verdicts if v.before != v.after or v.new_findings or v.gone_findings],
        numbers=listed[:MOST_NUMBERS],
        more_numbers=len(listed) > MOST_NUMBERS,
    )


def changed_files(before: Mapping[str, str], after: Mapping[str, str]) -> list[FileChange]:
    """Each side has hashes by path."""
    return [
        FileChange(
            path=path,
            how="added" if path not in before else "changed" if path in after else "removed",
        )
        for path in sorted({path for path, _ in before.items() ^ after.items()})
    ]


def _gates(report: Report) -> dict[str, GateResult]:
    return {gate.skill: gate for gate in (*report.decisions, *report.reused)}


def _inputs(report: Report) -> dict[str, str]:
    return {file.path: file.sha256 for file in (*report.inputs, *report.settings)}


def _outputs(gates: Mapping[str, GateResult]) -> dict[str, str]:
    return {p: h for gate in gates.values() for p, h in gate.provenance.get("outputs", {}).items()}


def _verdict(skill: str, before: GateResult | None, after: GateResult | None) -> VerdictChange:
    old, new = (
        {(f.fingerprint, f.severity, f.waived) for f in gate.findings} if gate else set()
        for gate in (before, after)
    )
    return VerdictChange(
        skill=skill,
        before=before.status if before else None,
        after=after.status if after else None,
        reason=after.reason if after else "it did not run",
        new_findings=len(new - old),
        gone_findings=len(old - new),
    )


def _numbers(source: str, key: str, before: Any, after: Any, depth: int) -> Iterator[NumberChange]:
    if before == after or not depth:
        return
    old, new = _number(before), _number(after)
    if old != new:
        yield NumberChange(source=source, key=key.removeprefix("."), before=old, after=new)
    named = _has_named_rows(before) and _has_named_rows(after)
    old_parts, new_parts = _parts(before, named), _parts(after, named)
    for step in new_parts | old_parts:
        yield from _numbers(source, key + step, old_parts.get(step), new_parts.get(step), depth - 1)


def _number(value: Any) -> int | float | None:
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal) or value != value:
        return None
    return float(value) if isinstance(value, Decimal) else value


def _parts(node: Any, named: bool) -> dict[str, Any]:
    """Rows that have names are paired by them, so that a new row does not shift the rest."""
    if isinstance(node, dict):
        return {f".{name}": child for name, child in node.items()}
    if isinstance(node, list):
        return {f".{_name(row)}" if named else f"[{n}]": row for n, row in enumerate(node)}
    return {}


def _has_named_rows(node: Any) -> bool:
    return not isinstance(node, list) or len(set(map(_name, node)) - {None}) == len(node)


def _name(row: Any) -> str | None:
    first = next(iter(row.values()), None) if isinstance(row, dict) else None
    return first if isinstance(first, str) else None
