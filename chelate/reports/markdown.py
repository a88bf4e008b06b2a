"""A gate's result and a run's summary as Markdown."""

import re
from collections.abc import Sequence

from chelate.gates.finding import Finding
from chelate.gates.gate import GateResult
from chelate.gates.report import Report

_SPECIAL = re.compile(r"[\\`*\[\]<>|$~&]|(?<!\w)_|_(?!\w)")
_WORST_FIRST = ("error", "unchecked", "warning")
_MOST_FINDINGS = 200
_MOST_LINES = 20


def plain(text: object) -> str:
    """Text that Markdown shows as it is, on one line."""
    return _SPECIAL.sub(r"\\\g<0>", " ".join(str(text).split()))


def worst_first(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda f: (f.waived, _WORST_FIRST.index(f.severity)))


def gate_markdown(gate: GateResult, summaries: Sequence[tuple[str, str]] = ()) -> str:
    lines = [f"# {plain(gate.skill)}: {gate.status}", "", plain(gate.reason), ""]
    if gate.findings:
        lines += ["| Severity | Where | Finding | Fix |", "|---|---|---|---|"]
        for f in worst_first(gate.findings)[:_MOST_FINDINGS]:
            severity = f"{f.severity}, waived" if f.waived else f.severity
            lines.append(_row(severity, f.place, f.message, f.hint or ""))
        if (more := len(gate.findings) - _MOST_FINDINGS) > 0:
            lines += ["", f"The gate's JSON file has {more} more."]
        lines.append("")
    lines += ["---", ""] if summaries else []
    for path, summary in summaries:
        lines += [*([f"## {plain(path)}", ""] if path else []), summary.strip(), ""]
    return "\n".join(lines)


def run_markdown(report: Report) -> str:
    errors = [
        f"{finding.place or gate.skill}: {finding.message}"
        for gate in report.decisions
        for finding in gate.findings
        if finding.severity == "error" and not finding.waived
    ]
    lines = [f"# {report.status}", "", plain(report.outcome), ""]
    sections = {
        "Weaker checks than the last promotion's": report.weaker,
        "Errors": errors,
        "Not verified": report.unverified,
    }
    for title, entries in sections.items():
        if entries:
            more = [f"and {len(entries) - _MOST_LINES} more"] if entries[_MOST_LINES:] else []
            lines += [
                f"## {title}",
                "",
                *(f"- {plain(e)}" for e in entries[:_MOST_LINES] + more),
                "",
            ]
    lines += ["## Gates", "", "| Gate | Verdict | Reason |", "|---|---|---|"]
    lines += [
        _row(gate.skill, gate.status, gate.reason) for gate in report.decisions + report.reused
    ]
    lines += [_row(name, "skipped", "") for name in report.skipped]
    return "\n".join([*lines, ""])


def _row(*cells: object) -> str:
    return f"| {' | '.join(map(plain, cells))} |"
