"""The run's results as a last section: verdicts, findings, and each gate's figures and reports."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from chelate.readers.text import read_text
from chelate.skill import Finding, GateResult

from . import pandoc
from .figures import SUFFIXES
from .pandoc import NO_ATTRIBUTES, Node, node, paragraph, words

MAX_FINDINGS = 50
MAX_FIGURES = 12
MAX_REPORTS = 5
MAX_REPORT_BYTES = 20_000
_WORST_FIRST = ("error", "unchecked", "warning")
# With no math or TeX, since a report quotes users' data.
_REPORT_DIALECT = "commonmark+pipe_tables"


def report_blocks(gates: Sequence[GateResult], process: Path | None) -> list[Node]:
    """Pictures are named by their paths in `process`."""
    if not gates:
        return []
    verdicts = [[gate.skill, gate.status, gate.reason] for gate in gates]
    blocks = [pandoc.heading(1, words("Checks")), _table(["Gate", "Verdict", "Reason"], verdicts)]
    written = _written_reports(gates, process) if process else {}
    for gate in gates:
        details = [
            *_findings(gate.findings),
            *(block for name in gate.artifacts for block in _news(written.get(name, []), gate)),
            *_figures(gate.artifacts),
        ]
        if details:
            blocks += [pandoc.heading(2, words(f"{gate.skill}: {gate.status}")), *details]
    return blocks


def _news(report: list[Node], gate: GateResult) -> list[Node]:
    """A gate's report without its opening, which repeats the verdict and the findings."""
    if not report or report[0] != pandoc.heading(3, words(f"{gate.skill}: {gate.status}")):
        return report
    has_findings = gate.findings and [block["t"] for block in report[2:3]] == ["Table"]
    return report[3 if has_findings else 2 :]


def _table(header: list[str], rows: list[list[str]]) -> Node:
    align = {"t": "AlignLeft"}

    def row(texts: list[str]) -> list[object]:
        cells = [[NO_ATTRIBUTES, align, 1, 1, [node("Plain", words(text))]] for text in texts]
        return [NO_ATTRIBUTES, cells]

    return node(
        "Table",
        NO_ATTRIBUTES,
        [None, []],
        [[align, {"t": "ColWidthDefault"}] for _ in header],
        [NO_ATTRIBUTES, [row(header)]],
        [[NO_ATTRIBUTES, 0, [], [row(texts) for texts in rows]]],
        [NO_ATTRIBUTES, []],
    )


def _findings(findings: Sequence[Finding]) -> list[Node]:
    items = []
    for finding in sorted(findings, key=lambda f: _WORST_FIRST.index(f.severity))[:MAX_FINDINGS]:
        severity = finding.severity + ", waived" * finding.waived
        text = ": ".join(filter(None, [str(finding.place), finding.message]))
        said = words(f"{text} ({finding.hint})" if finding.hint else text)
        items.append([node("Plain", [node("Strong", words(severity)), {"t": "Space"}, *said])])
    return (
        [node("BulletList", items), *_more(len(findings), MAX_FINDINGS, "findings")]
        if items
        else []
    )


def _figures(artifacts: Sequence[str]) -> list[Node]:
    # A figure is often saved in several formats.
    by_stem = {
        str(PurePosixPath(name).with_suffix("")): name
        for name in sorted(artifacts)
        if name.lower().endswith(SUFFIXES)
    }
    blocks = []
    for name in list(by_stem.values())[:MAX_FIGURES]:
        image = node("Image", NO_ATTRIBUTES, [], [name, ""])
        blocks.append(node("Para", [image, {"t": "LineBreak"}, node("Emph", words(name))]))
    return blocks + _more(len(by_stem), MAX_FIGURES, "figures")


def _more(count: int, shown: int, noun: str) -> list[Node]:
    return [paragraph(f"The run has {count - shown} more {noun}.")] if count > shown else []


def _written_reports(gates: Sequence[GateResult], process: Path) -> dict[str, list[Node]]:
    names = []
    for gate in gates:
        reports = [name for name in gate.artifacts if name.endswith("/report.md")]
        files = [(name, process / name) for name in reports[:MAX_REPORTS]]
        names += [
            n for n, file in files if file.is_file() and file.stat().st_size < MAX_REPORT_BYTES
        ]
    parsed = pandoc.read_each([read_text(process / name, name) for name in names], _REPORT_DIALECT)
    return dict(zip(names, pandoc.rewrite(parsed, _as_part_of_a_section), strict=True))


def _as_part_of_a_section(element: Node) -> list[Node] | None:
    if element["t"] == "Header":
        return [pandoc.heading(3, element["c"][2])]
    if element["t"] in ("RawInline", "RawBlock"):
        text = element["c"][1]
        return words(text) if element["t"] == "RawInline" else [paragraph(text)]
    return [] if element["t"] == "Image" else None
