"""Gives the screens all the text of a file, including what the readers leave out as unseen."""

import csv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

import re2

from chelate.errors import CorruptInput, InputError, Unverifiable
from chelate.gates.finding import Place
from chelate.readers.kinds import is_workbook
from chelate.readers.pdf import open_pdf
from chelate.readers.source import Input
from chelate.readers.text import encoding_of, start_of
from chelate.skill import Result
from chelate.skill.screening import code, markup
from chelate.skill.screening.notebook import notebook_texts
from chelate.skill.screening.office import docx_texts
from chelate.skill.screening.pdf import pdf_texts
from chelate.skill.screening.text import DATA, PAGE, PROSE, Setting, Text

CHUNK = 1 << 20
"""Characters of a data file that are held at once. A document gets 16 times as many."""
_OVERLAP = 1000
_SAMPLE = 1 << 16
_NOT_WORDS = {"image", "video", "mesh", "lab-capture", "dataset"}
_WRITTEN_TO_BE_READ = (
    "",
    *".html .htm .xhtml .xml .rst .org .typ .adoc .mdx .rnw .rtf .eml".split(),
)
_UNKNOWN = Setting("output", "in text of no known kind")
_AGENT_FILES = {
    *("agents.md", "agent.md", "agents.override.md", "claude.md", "claude.local.md", "gemini.md"),
    *("skill.md", "qwen.md", "copilot-instructions.md", ".aider.conf.yml"),
    *(".cursorrules", ".windsurfrules", ".clinerules"),
}
_AGENT_FOLDERS = {".claude", ".cursor", ".codex", ".gemini", ".windsurf", ".clinerules", ".roo"}


def configures_an_agent(path: str) -> bool:
    """Whether instructing a model is the file's purpose. Someone else's file has no such say."""
    file = PurePosixPath(path.lower())
    if "material/downloaded/" in f"{file}":
        return False
    for_copilot = ".github" in file.parts and file.name.endswith((".instructions.md", ".prompt.md"))
    return file.name in _AGENT_FILES or for_copilot or not _AGENT_FOLDERS.isdisjoint(file.parts)


def texts_of(
    source: Input,
    result: Result,
    *,
    signs: "re2._Regexp[str]",
    password: str | None = None,
    progress: Callable[[str], None],
) -> Iterator[Sequence[Text]]:
    """A document whole, or data in parts. Parts of data that `signs` does not match are left out.

    The file is counted in `result` as checked, or else reported there as unchecked.
    """
    if _holds_no_text(source):
        return
    any_text = False
    try:
        for texts in _parts(source, result, password):
            progress(f"scanning {source.path}")
            texts = [text for text in texts if text.content and not text.content.isspace()]
            any_text = any_text or bool(texts)
            yield [t for t in texts if t.usual is not DATA or signs.search(t.content.encode())]
    except InputError as problem:
        # To call a file corrupt is for the gate of its kind.
        rule = Unverifiable.rule if isinstance(problem, CorruptInput) else problem.rule
        result.unchecked(rule, str(problem), Place(source.path), hint=problem.hint)
    else:
        result.checked(source.path, int(any_text))


def _holds_no_text(source: Input) -> bool:
    """True for a picture, a video or the like, and for a binary file of no known kind."""
    if source.kinds:
        return source.kinds <= _NOT_WORDS and source.suffix != ".svg"
    try:
        _encoding(source)
    except CorruptInput:
        return True
    return False


def _parts(source: Input, result: Result, password: str | None) -> Iterator[Sequence[Text]]:
    if source.suffix == ".pdf":
        with open_pdf(source, password) as document:
            yield pdf_texts(document, source.path, result)
    elif source.suffix == ".docx":
        yield docx_texts(source)
    elif source.suffix == ".ipynb":
        yield notebook_texts(source)
    elif source.suffix == ".parquet" or ("table" in source.kinds and is_workbook(source.file)):
        from chelate.skill.screening.cells import cell_texts

        yield from ([text] for text in cell_texts(source))
    elif source.converted and source.suffix == ".txt":
        pages = source.file.read_text(encoding="utf-8", errors="replace").split("\f")
        yield [Text(page, Place(source.path, page=n), PAGE) for n, page in enumerate(pages, 1)]
    else:
        is_data = _is_data(source)
        delimited = "table" in source.kinds and "json" not in source.kinds
        header = ""
        for content, line in _chunks(source, CHUNK if is_data else 16 * CHUNK):
            at = Place(source.path, line=line)
            header = header or content[:_SAMPLE].partition("\n")[0]
            yield [_Rows(content, at, header) if delimited else _plain(source, content, at)]


def _is_data(source: Input) -> bool:
    if source.kinds - {"image"}:
        return not source.kinds.isdisjoint({"table", "json"})
    return source.suffix not in _WRITTEN_TO_BE_READ and source.file.stat().st_size > CHUNK


def _plain(source: Input, content: str, at: Place) -> Text:
    if _is_data(source):
        return Text(content, at, DATA)
    if source.suffix in (".tex", ".ltx", ".bib"):
        return Text(content, at, PROSE, markup.latex_regions)
    if "script" in source.kinds and "document" not in source.kinds:
        language = "sh" if source.suffix.endswith("sh") else source.suffix[1:]
        layout = partial(code.code_regions, language=language)
        return Text(content, at, code.STRING, layout, language)
    if "settings" in source.kinds:
        return Text(content, at, code.VALUE, code.settings_regions)
    if source.kinds or source.suffix in _WRITTEN_TO_BE_READ:
        return Text(content, at, PROSE, markup.markdown_regions)
    # A log or a program in another language may well hold a prompt.
    return Text(content, at, _UNKNOWN)


def _encoding(source: Input) -> str:
    return encoding_of(start_of(source.file, _SAMPLE), source.path)


def _chunks(source: Input, size: int) -> Iterator[tuple[str, int]]:
    """Each with its first line's number. They overlap, so that no phrase is cut in two."""
    encoding = _encoding(source)
    errors = "surrogateescape" if encoding == "utf_8" else "replace"
    with source.file.open(encoding=encoding, errors=errors) as stream:
        line, carried = 1, ""
        while fresh := stream.read(size):
            content = carried + _mended(fresh + stream.readline(size), source.path)
            yield content, line
            tail = content[-_OVERLAP:]
            carried = tail.partition("\n")[2] or tail
            line += content.count("\n") - carried.count("\n")


def _mended(text: str, path: str) -> str:
    """A start in plain ASCII says nothing of the encoding of what follows."""
    try:
        text.encode()
    except UnicodeEncodeError:
        data = text.encode(errors="surrogateescape")
        return data.decode(encoding_of(data, path), "replace")
    return text


class _Rows(Text):
    """Lines of a delimited table."""

    def __init__(self, content: str, at: Place, header: str) -> None:
        super().__init__(content, at, DATA)
        self._header = header.lstrip("\ufeff")

    def place(self, offset: int) -> Place:
        start = self.content.rfind("\n", 0, offset) + 1
        row = self.content[start : start + _SAMPLE].partition("\n")[0]
        delimiter = max(",;\t|", key=self._header.count)
        names, cells, before = (
            next(csv.reader([part], delimiter=delimiter), [])
            for part in (self._header, row, row[: offset - start + 1])
        )
        at = super().place(offset)
        in_step = len(names) == len(cells) and before and at.line != 1
        return replace(at, column=names[len(before) - 1]) if in_step else at
