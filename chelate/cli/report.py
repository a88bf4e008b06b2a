"""A run's report in the terminal."""

from __future__ import annotations

import os
import re

from chelate.cli.terminal import paint, print_table, safe
from chelate.gates.place import describe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

_MOST = {"error": 200, "unchecked": 20, "warning": 30}
_MOST_LINES = 20
_MOST_SUMMARY_LINES = 80


def print_report(report: Json) -> None:
    print_list("Weaker checks than the last promotion's:", report["weaker"])
    gates = [*report["decisions"], *report["reused"]]
    idle = [gate for gate in gates if report["command"] != "run" and _is_idle(gate)]
    rows = [
        (gate["status"], gate["skill"], _cut(gate["reason"]) + _origin(gate, report))
        for gate in gates
        if gate not in idle
    ]
    print_table([*rows, *(("skipped", name, "") for name in report["skipped"])])
    if idle:
        print(paint("dim", f"Found nothing of their kind: {', '.join(g['skill'] for g in idle)}"))
    _print_findings(report)
    unchecked = sum(gate["coverage"]["unchecked"] for gate in report["decisions"])
    besides = [line for line in report["unverified"] if not _is_finding(line, report)]
    print_list(
        "Not verified:", [*besides, *([f"{unchecked} unchecked, above"] if unchecked else [])]
    )
    print(f"\n{paint(report['status'])}  {safe(report['outcome']) or _tally(gates)}".rstrip())
    if report["command"] == "pipeline":
        page = os.path.join(report["promoted_to"] or report["process"], "report.html")
        print(paint("dim", f"The report is {safe(near(page))}"))
    if report["command"] == "run" and report["decisions"]:
        _print_summary(report["decisions"][-1], report["process"])
        names = [name for gate in report["decisions"] for name in gate["artifacts"]]
        print_list("Artifacts:", [near(os.path.join(report["process"], name)) for name in names])


def _print_summary(gate: Json, process: str) -> None:
    """What the skill itself has to say, which follows its findings in its report."""
    name = f"{gate['skill']}/report.md"
    if name in gate["artifacts"]:
        with open(os.path.join(process, name), encoding="utf-8", errors="replace") as file:
            lines = file.read().partition("\n---\n")[2].strip().splitlines()
        shown = [re.sub(r"\\([^\w\s])", r"\1", line) for line in lines if not line.startswith("![")]
        if shown:
            rest = [f"The rest is in {name}."] if shown[_MOST_SUMMARY_LINES:] else []
            print("", *map(safe, shown[:_MOST_SUMMARY_LINES] + rest), sep="\n")


def print_list(title: str, lines: list[str]) -> None:
    if lines:
        more = [f"and {len(lines) - _MOST_LINES} more"] if lines[_MOST_LINES:] else []
        print(f"\n{title}", *(f"  {safe(line)}" for line in lines[:_MOST_LINES] + more), sep="\n")


def near(path: str) -> str:
    """A path as an editor in this folder would open it."""
    relative = os.path.relpath(path)
    return path if relative.startswith("../../") else relative


def _print_findings(report: Json) -> None:
    findings = {
        # Two screens may report one thing.
        (_place(finding, report["root"]), finding["message"]): (gate["skill"], finding)
        for gate in reversed(report["decisions"])
        for finding in reversed(gate["findings"])
    }
    for severity in reversed(_MOST):  # The errors come last, where the eye is.
        alike = [
            (key[0], *v) for key, v in reversed(findings.items()) if v[1]["severity"] == severity
        ]
        if alike:
            print()
        for place, skill, finding in alike[: _MOST[severity]]:
            label = paint("waived") if finding["waived"] else paint(severity)
            tag = f"{skill}/{finding['rule']}"
            tag += f" {finding['fingerprint']}" if severity == "error" else ""
            print(
                f"{safe(place or skill)}: {label}: {safe(finding['message'])}",
                paint("dim", f"[{tag}]"),
            )
            if finding["hint"]:
                print("    " + safe(finding["hint"]).replace("\n", "\n    "))
        if (more := len(alike) - _MOST[severity]) > 0:
            print(f"and {more} more of severity {severity}: --json has them all")


def _place(finding: Json, root: str) -> str:
    path = near(os.path.join(root, finding["path"])) if finding["path"] else ""
    return describe(path, *(finding[key] for key in ("line", "page", "cell", "row", "column")))


def _is_finding(line: str, report: Json) -> bool:
    skills = (gate["skill"] for gate in report["decisions"] if gate["coverage"]["unchecked"])
    return line.startswith(tuple(f"{skill}: " for skill in skills))


def _is_idle(gate: Json) -> bool:
    return gate["status"] == "UNVERIFIED" and not gate["findings"]


def _tally(gates: list[Json]) -> str:
    found = [f["severity"] for gate in gates for f in gate["findings"] if not f["waived"]]
    return ", ".join(f"{kind}: {found.count(kind)}" for kind in _MOST if kind in found)


def _origin(gate: Json, report: Json) -> str:
    if gate["cached"]:
        return " (cached)"
    why = gate["provenance"].get("why")
    interesting = report["command"] == "pipeline" and why != "it has not run before"
    return f" (ran: {_cut(why)})" if why and interesting else ""


def _cut(text: str, most: int = 90) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"
