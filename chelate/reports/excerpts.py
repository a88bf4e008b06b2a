"""The lines around a finding, read from the very bytes that the gate saw."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

from chelate.errors import CorruptInput
from chelate.gates.finding import Finding
from chelate.gates.report import Report
from chelate.readers.source import Files
from chelate.readers.text import decode
from chelate.reports.markdown import worst_first
from chelate.skill.screening.secrets import redact

_MOST_BYTES = 16 << 20
"""Of all the files that are read for one report."""
_AROUND = 2
_WIDTH, _WIDTH_AROUND = 1200, 160
_LONGEST_SECRET = 400
_NOT_TEXT = (".pdf", ".docx", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".cap")
_LINE_END = re.compile(r"\r\n?|\n")
# What would hide, turn a line around, or be refused by XML.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\ud800-\udfff\ufffe\uffff"
    "\U000e0000-\U000e007f]"
)


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    text: str
    flagged: bool


def shown(text: str, most: int = _WIDTH) -> str:
    """Text that is safe to pass on: short, with no credential and no invisible character."""
    safe = redact(text[: most + _LONGEST_SECRET])
    cut = f"{safe[:most]}…" if len(safe) > most or len(text) > most + _LONGEST_SECRET else safe
    return _UNSEEN.sub(lambda unseen: ascii(unseen[0])[1:-1], cut)


def step_outputs(report: Report, products: Path) -> dict[str, tuple[str, str]]:
    """By its path in the workspace: the step that made each, and its file in `products`."""
    gates = [*report.decisions, *report.reused]
    steps = {gate.skill.removeprefix("step:"): gate for gate in gates if gate.stage == "analysis"}
    return {
        path: (step, f"{products}/{step}/{path}")
        for step, gate in steps.items()
        for path in gate.provenance.get("outputs", ())
    }


class _Sources:
    def __init__(self, report: Report) -> None:
        self._gates = [*report.decisions, *report.reused]
        self._files = Files(Path(report.root), step_outputs(report, Path(report.process)))
        self._seen = [report.inputs, report.settings, *(gate.inputs for gate in self._gates)]
        self._withheld = {f.path for g in self._gates for f in g.findings if f.rule == "secret"}
        self._cells: dict[str, dict[int | None, list[str]]] = {}
        self._hashes: set[str] = set()
        self._budget = _MOST_BYTES

    def around(self, finding: Finding) -> list[Line]:
        """Nothing if the file has changed since, lies outside the project, or holds a secret."""
        path, line = finding.path, finding.line
        if not (path and line) or finding.page or path in self._withheld:
            return []
        if path not in self._cells:
            self._cells[path] = self._read(path)
        lines = self._cells[path].get(finding.cell, [])
        if line > len(lines):
            return []
        numbers = range(max(line - _AROUND, 1), min(line + _AROUND, len(lines)) + 1)
        filled = [n for n in numbers if n == line or lines[n - 1].strip()]
        return [
            Line(n, shown(lines[n - 1], _WIDTH if n == line else _WIDTH_AROUND), n == line)
            for n in range(filled[0], filled[-1] + 1)
        ]

    def _read(self, path: str) -> dict[int | None, list[str]]:
        """The lines of each cell of a notebook, or under None those of any other text."""
        source = self._files.locate(path)
        try:
            if (
                not source
                or source.suffix in _NOT_TEXT
                or source.file.stat().st_size > self._budget
            ):
                return {}
            data = source.file.read_bytes()
            self._budget -= len(data)
            self._hashes = self._hashes or {f.sha256 for files in self._seen for f in files}
            if hashlib.sha256(data).hexdigest() not in self._hashes:
                return {}
            text, _ = decode(data, path)
            if "PRIVATE KEY" in text:  # One line of a key cannot be told from other text.
                return {}
            if source.suffix != ".ipynb":
                return {None: _LINE_END.split(text)}
            cells = enumerate(json.loads(text)["cells"], 1)
            return {number: _LINE_END.split("".join(cell["source"])) for number, cell in cells}
        except (OSError, CorruptInput, ValueError, KeyError, TypeError):
            return {}


@dataclass(frozen=True, slots=True)
class InContext:
    gate: str
    finding: Finding
    lines: list[Line]


def findings_in_context(report: Report, most: int) -> tuple[list[InContext], int]:
    """The worst `most` findings, and how many more there are."""
    gates = [*report.decisions, *report.reused]
    skill_of = {id(finding): gate.skill for gate in gates for finding in gate.findings}
    findings = worst_first([finding for gate in gates for finding in gate.findings])
    excerpts = _Sources(report)
    listed = [InContext(skill_of[id(f)], f, excerpts.around(f)) for f in findings[:most]]
    return listed, len(findings) - len(listed)
