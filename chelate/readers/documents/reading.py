"""One document while it is being read: what every format's reader writes to, and its limits."""

import posixpath
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from chelate.errors import Unverifiable
from chelate.gates.finding import Place
from chelate.readers.documents.draft import Paragraph, at_one_place, recast
from chelate.readers.documents.model import Document, Kind, Mention, Passage
from chelate.readers.source import Input
from chelate.readers.text import read_text

MAX_TEXT_BYTES = 50_000_000
MAX_INCLUDE_DEPTH = 30
# Characters that may be scanned or produced, for each one in the files, and for any document.
_EFFORT_PER_CHARACTER = 40
_BASE_EFFORT = 5_000_000
_EFFORT_PER_INCLUDE = 2000


@dataclass(frozen=True, slots=True)
class Macro:
    body: str
    arguments: int = 0
    default: str | None = None
    """The value of the first argument, if that one is optional."""


class Reading:
    def __init__(self, main: Input) -> None:
        self.main = main
        self.document = Document(main.path)
        self.macros: dict[str, Macro] = {}
        self.kind: Kind = "prose"
        self.paragraph = Paragraph()
        self._held: list[Passage] = []
        self._open = [main.path]
        self._texts: dict[str, str] = {}
        self._bytes = 0
        self._effort = _BASE_EFFORT

    def past_limit(self, reason: str) -> Unverifiable:
        message = f"this document is past the reader's limits: {reason}"
        return Unverifiable(message, Place(self.main.path), rule="limit")

    def spend(self, characters: int) -> None:
        """Account for work that markup can multiply, which keeps reading linear in time."""
        self._effort -= characters
        if self._effort < 0:
            raise self.past_limit("its macros, includes or unclosed brackets multiply its length")

    def admit(self, size: int, limit: int = MAX_TEXT_BYTES) -> None:
        self._bytes += size
        if self._bytes > limit:
            raise self.past_limit(f"it holds more than {limit // 1_000_000} MB")
        self._effort += _EFFORT_PER_CHARACTER * size

    def text_of(self, source: Input, limit: int = MAX_TEXT_BYTES) -> str:
        if source.path in self._texts:
            self.spend(_EFFORT_PER_INCLUDE + _EFFORT_PER_CHARACTER * len(self._texts[source.path]))
        else:
            self.admit(source.file.stat().st_size, limit)
            self._texts[source.path] = read_text(source.file, source.path)
        return self._texts[source.path]

    def find(self, names: Iterable[str], folders: Iterable[str]) -> Input | None:
        """The first of the names in the first of the project's folders that has one."""
        paths = [posixpath.join(folder, name) for name in names for folder in folders]
        return next(filter(None, map(self.main.files.locate, dict.fromkeys(paths))), None)

    def include(self, part: Input | None, named: Mention, *, text: bool = True) -> Iterator[Input]:
        """Yields the part for the caller to read, unless it is missing or would include itself.

        `text` is False for one that the document's text is whole without.
        """
        if part is None:
            self.document.missing_inputs.append(named)
            self.document.missing_parts += [named] * text
        elif part.path not in self._open:
            if len(self._open) > MAX_INCLUDE_DEPTH:
                raise self.past_limit(f"its includes go more than {MAX_INCLUDE_DEPTH} deep")
            if part.path not in self._texts:
                self.document.included.append(part.path)
            self._open.append(part.path)
            yield part
            self._open.pop()

    def end_paragraph(self) -> None:
        if self.paragraph.length:
            self.document.passages.append(self.paragraph.as_passage(self.kind))
        self.document.passages += self._held
        self.paragraph, self._held = Paragraph(), []

    @contextmanager
    def block(self, kind: Kind) -> Iterator[None]:
        """What is written inside is a passage of its own, of this kind."""
        self.end_paragraph()
        outer, self.kind = self.kind, kind
        yield
        self.end_paragraph()
        self.kind = outer

    @contextmanager
    def note(self, kind: Kind) -> Iterator[None]:
        """Like `block`, for a footnote or the like, which must not split the sentence around it."""
        outer = self.paragraph, self._held, self.document.passages
        self.paragraph, self._held, self.document.passages = Paragraph(), [], []
        with self.block(kind):
            yield
        written = self.document.passages
        self.paragraph, self._held, self.document.passages = outer
        for passage in written:
            self.aside(passage)

    def aside(self, passage: Passage) -> None:
        """Add a passage, after the paragraph that is being written if there is one."""
        if passage.text:
            (self._held if self.paragraph.length else self.document.passages).append(passage)

    def comment(self, source: Passage) -> None:
        self.aside(recast(source, "comment"))

    def math(self, source: Passage, *, display: bool = False) -> None:
        self.embed(recast(source, "math", display=display))

    def code(self, source: Passage, language: str | None = None, *, display: bool = False) -> None:
        self.embed(recast(source, "code", display=display, language=language))

    def embed(self, passage: Passage) -> None:
        """Displayed math or code ends the paragraph. Inline, it is also a part of it."""
        if passage.display and self.kind != "table":
            self.end_paragraph()
        elif passage.text and passage.kind == "math":
            self.paragraph.add_inline("math", passage, "$")
        elif passage.text:
            self.paragraph.add_inline("code", passage, "`")
        self.aside(passage)

    def mention(self, text: str, place: Place) -> None:
        """Write a citation or cross-reference into the paragraph."""
        self.paragraph.add_inline("mention", at_one_place(text, place))
