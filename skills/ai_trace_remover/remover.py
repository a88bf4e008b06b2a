"""Cleans one document into a copy, with a diff and a count."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath

from chelate.readers.documents.notebook import MAX_NOTEBOOK_BYTES, Notebook
from chelate.readers.documents.reading import MAX_TEXT_BYTES
from chelate.readers.includes import LATEX_SUFFIXES
from chelate.readers.text import decode
from chelate.skill import Job, Place, Result, SkillOptions, Unverifiable

from .diff import unified
from .editing import edit, find
from .traces import Rule, Trace
from .word import WordFile

MOST_ALIKE = 20
_NAMES: dict[Rule, str] = {
    "chat-leftover": "left over from a chat",
    "citation-placeholder": "a placeholder where a citation may be needed",
    "tracking-parameter": "a link with a tracking parameter",
    "invisible-character": "an invisible character",
    "filler": "stock filler",
}


class Options(SkillOptions):
    filler: bool = True
    """Whether to edit stock phrases, as well as the leftovers of a chat."""


def run(job: Job[Options]) -> Result:
    source = job.input
    if "material/downloaded/" in source.path:
        return Result()
    largest = MAX_NOTEBOOK_BYTES if source.suffix == ".ipynb" else MAX_TEXT_BYTES
    if source.suffix != ".docx" and source.file.stat().st_size > largest:
        raise Unverifiable(f"this file is over {largest // 10**6} MB", rule="limit")
    cleaner = _Cleaner(job)
    {".docx": cleaner.word, ".ipynb": cleaner.notebook}.get(source.suffix, cleaner.text)()
    return cleaner.finish()


class _Cleaner:
    def __init__(self, job: Job[Options]) -> None:
        self._job = job
        self._source = job.input
        name = PurePosixPath(job.input.path).name
        self._copy = job.output / (f"{name}{job.input.suffix}" if job.input.converted else name)
        self._result = Result()
        self._found: Counter[Rule] = Counter()
        self._edits = 0
        self._diff: list[str] = []

    def text(self) -> None:
        raw, _ = decode(self._source.file.read_bytes(), self._source.path)
        cleaned, _ = self._clean(re.sub("\r\n?", "\n", raw), Place(self._source.path, line=1))
        if self._edits:
            self._copy.write_text(cleaned, "utf-8", newline="\r\n" if "\r\n" in raw else "\n")

    def word(self) -> None:
        file = WordFile(self._source)
        _, traces = self._clean(file.text, Place(self._source.path), file.keep)
        if self._edits:
            file.save(traces, self._copy)

    def notebook(self) -> None:
        notebook = Notebook.of(self._source)
        for number, (kind, text, cell) in enumerate(notebook.cells, 1):
            if kind == "markdown":
                cleaned, _ = self._clean(text, Place(self._source.path, line=1, cell=number))
                if cleaned != text:
                    cell["source"] = cleaned.splitlines(keepends=True)
        if self._edits:
            saved = json.dumps(notebook.json, indent=1, ensure_ascii=False)
            self._copy.write_text(f"{saved}\n", "utf-8", errors="backslashreplace")

    def finish(self) -> Result:
        path, found = self._source.path, dict(sorted(self._found.items()))
        self._result.data[path] = {"found": found, "edits": self._edits}
        if self._edits:
            (self._job.output / "changes.diff").write_text("".join(self._diff), "utf-8", "replace")
        if found:
            counts = ", ".join(f"{rule}: {count}" for rule, count in found.items())
            self._result.summary = f"Found {counts}. Edited in a copy: {self._edits}."
        return self._result

    def _clean(
        self, text: str, start: Place, keep: Iterable[tuple[int, int]] = ()
    ) -> tuple[str, list[Trace]]:
        latex = self._source.suffix in LATEX_SUFFIXES
        traces = find(text, latex=latex, filler=self._job.options.filler, keep=keep)
        self._result.checked(start.path, sum(bool(p.strip()) for p in text.split("\n\n")))
        for trace in traces:
            self._found[trace.rule] += 1
            self._edits += trace.replacement is not None
            if self._found[trace.rule] <= MOST_ALIKE:
                self._report(trace, text, start)
        pieces = edit(text, traces)
        cleaned = "".join(piece.text for piece in pieces)
        if cleaned != text:
            name = f"{start.path} (cell {start.cell})" if start.cell else str(start.path)
            self._diff += unified(text, pieces, name)
        return cleaned, traces

    def _report(self, trace: Trace, text: str, at: Place) -> None:
        if self._source.converted:
            at = Place(at.path, page=text.count("\f", 0, trace.start) + 1)
        elif at.line:
            at = replace(at, line=text.count("\n", 0, trace.start) + 1)
        found = " ".join(text[trace.start : trace.end].split())
        shown = "".join(c if c.isprintable() else f"<U+{ord(c):04X}>" for c in found[:60])
        if trace.replacement is None:
            hint = "Reword it yourself: the cleaned copy keeps it."
        elif trace.replacement:
            hint = f'The cleaned copy has "{trace.replacement}".'
        else:
            hint = "The cleaned copy leaves it out."
        self._result.warning(trace.rule, f'{_NAMES[trace.rule]}: "{shown}"', at, hint=hint)
