"""A run's findings as SARIF 2.1 and as JUnit XML, which CI systems show."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

import chelate
from chelate.gates.finding import Finding
from chelate.gates.gate import GateResult
from chelate.gates.report import Report
from chelate.reports.excerpts import shown
from chelate.reports.markdown import worst_first
from chelate.workspace.layout import CONFIG

_LEVELS = {"error": "error", "warning": "warning", "unchecked": "note"}


def sarif(report: Report, base: Path) -> str:
    """Paths are relative to `base`, which CI expects to be the top of its checkout."""
    results = [
        _result(gate, finding, _uri(Path(report.root, finding.path or CONFIG), base))
        for gate in [*report.decisions, *report.reused]
        for finding in gate.findings
    ]
    rules = [{"id": rule} for rule in sorted({result["ruleId"] for result in results})]
    notices = [("error", report.error)] if report.error else []
    notices += [("warning", line) for line in report.weaker]
    notices += [("note", f"Not verified: {line}") for line in report.unverified]
    invocation = {
        "executionSuccessful": not report.error,
        "exitCode": report.exit_status,
        "toolExecutionNotifications": [
            {"level": level, "message": {"text": shown(text)}} for level, text in notices
        ],
    }
    run = {
        "tool": {"driver": {"name": "Chelate", "version": chelate.__version__, "rules": rules}},
        "invocations": [invocation],
        "results": results,
        "properties": {"status": report.status},
    }
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=2)


def junit(report: Report) -> str:
    """A test for each gate, and one for the verdict. What was not verified is never a success."""
    suite = ElementTree.Element("testsuite", name=f"chelate {report.command}")
    for gate in [*report.decisions, *report.reused]:
        lines = [
            f"{f.place or gate.skill}: {'waived' if f.waived else f.severity}: {_wording(f)}"
            for f in worst_first(gate.findings)
        ]
        _add_case(suite, gate.stage, gate.skill, gate.status, gate.reason, lines)
    for name in report.skipped:
        _add_case(suite, "skipped", name, "UNVERIFIED", "the run had stopped before it", [])
    status = "FAIL" if report.blocked == "require" else report.status
    _add_case(suite, "run", "verdict", status, report.outcome or status, report.unverified)
    suite.set("tests", str(len(suite)))
    for count, tag in {"failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        suite.set(count, str(len(suite.findall(f"testcase/{tag}"))))
    suites = ElementTree.Element("testsuites")
    suites.append(suite)
    ElementTree.indent(suites)
    return ElementTree.tostring(suites, "unicode")


def _result(gate: GateResult, finding: Finding, uri: str) -> dict[str, Any]:
    # A line within a cell or a page is not a line of the file.
    in_file = finding.line and not (finding.cell or finding.page)
    region = {"region": {"startLine": finding.line}} if in_file else {}
    where = "" if in_file or not finding.path else f"{finding.place}: "
    return {
        "ruleId": f"{gate.skill}/{finding.rule}",
        "level": _LEVELS[finding.severity],
        "message": {"text": shown(where + _wording(finding))},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, **region}}],
        "partialFingerprints": {"chelate/v1": finding.fingerprint},
        "suppressions": [{"kind": "external", "status": "accepted"}] if finding.waived else [],
    }


def _uri(file: Path, base: Path) -> str:
    return quote(bytes(file.relative_to(base))) if file.is_relative_to(base) else file.as_uri()


def _wording(finding: Finding) -> str:
    return f"{finding.message}\n{finding.hint}" if finding.hint else finding.message


def _add_case(
    suite: ElementTree.Element, stage: str, name: str, status: str, reason: str, lines: list[str]
) -> None:
    case = ElementTree.SubElement(suite, "testcase", classname=f"chelate.{stage}", name=shown(name))
    text = "\n".join(map(shown, lines))
    if status != "PASS":
        tag = "failure" if status == "FAIL" else "skipped"
        ElementTree.SubElement(case, tag, message=shown(reason)).text = text
    elif text:
        ElementTree.SubElement(case, "system-out").text = text
