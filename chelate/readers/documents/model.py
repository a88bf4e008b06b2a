"""What a document is once it has been read, whatever its format."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Literal

from chelate.gates.finding import Place

Kind = Literal["prose", "heading", "caption", "table", "reference", "math", "code", "comment"]
READABLE: tuple[Kind, ...] = ("prose", "heading", "caption", "table")
Inline = Literal["math", "code", "mention"]
_NO_LANGUAGE = {None, "", "text", "txt", "plain", "plaintext", "output", "console"}
_OFFSET = itemgetter(0)


@dataclass(frozen=True, slots=True)
class Passage:
    """A paragraph, a table's row, a formula, a block of code or a comment.

    Readable text has its markup removed and keeps inline math as `$...$`. Each piece of math,
    inline or displayed, is also a passage of its own: LaTeX without the delimiters. A table's
    row has its cells separated by tabs. Inline code is kept between backticks, and is a passage
    too. A citation reads `[@key]` and a cross-reference `@label`. A wrapped line is joined with
    a space, so a line break in readable text is one that the author meant.
    """

    kind: Kind
    text: str
    marks: tuple[tuple[int, Place], ...]
    """The offsets in `text` at which a new source line starts. The first is 0."""
    display: bool = False
    language: str | None = None
    inline: tuple[tuple[int, int, Inline], ...] = ()
    """The start and end in `text` of each piece of math or code, citation and cross-reference."""

    def place(self, offset: int = 0) -> Place:
        """Where the character at `offset` stands in the source."""
        return self.marks[bisect_right(self.marks, offset, key=_OFFSET) - 1][1]

    @property
    def is_plain_block(self) -> bool:
        """Whether it is displayed as code but in no language, as pasted text and output are."""
        return self.kind == "code" and self.display and self.language in _NO_LANGUAGE

    def without(self, *kinds: Inline) -> str:
        """The text with those inline pieces blanked out, so that offsets still hold."""
        parts, done = [], 0
        for start, end, kind in self.inline:
            if kind in kinds:
                parts += [self.text[done:start], " " * (end - start)]
                done = end
        return "".join([*parts, self.text[done:]])

    def lines(self, start: int = 0, end: int | None = None) -> Iterator[tuple[str, Place]]:
        """A part of the text, in one piece for each source line."""
        text, marks = self.text, self.marks
        end = len(text) if end is None else end
        following = bisect_right(marks, start, key=_OFFSET)
        while following < len(marks) and (stop := marks[following][0]) < end:
            yield text[start:stop], marks[following - 1][1]
            start, following = stop, following + 1
        if start < end:
            yield text[start:end], marks[following - 1][1]

    def cut(self, start: int, end: int | None = None) -> Passage:
        """A part of the text that still knows its places."""
        end = len(self.text) if end is None else end
        first = bisect_right(self.marks, start, key=_OFFSET)
        later = self.marks[first : bisect_left(self.marks, end, first, key=_OFFSET)]
        marks = ((0, self.marks[first - 1][1]), *((at - start, place) for at, place in later))
        return Passage(self.kind, self.text[start:end], marks, self.display, self.language)


@dataclass(frozen=True, slots=True)
class Mention:
    """A citation key, a label or a file's name, where it is written."""

    name: str
    place: Place
    bare: bool = False
    """True for a Markdown `@key` outside brackets, which might instead be a person's handle."""


@dataclass(slots=True)
class Document:
    path: str
    passages: list[Passage] = field(default_factory=list)
    """In reading order, with included files in place."""
    citations: list[Mention] = field(default_factory=list)
    labels: list[Mention] = field(default_factory=list)
    cross_references: list[Mention] = field(default_factory=list)
    bibliographies: list[Mention] = field(default_factory=list)
    """The bibliography files that it names, relative to the document's folder."""
    listed_keys: list[Mention] = field(default_factory=list)
    """Keys that it defines itself, as with `\\bibitem`."""
    inline_keys: list[Mention] = field(default_factory=list)
    """Keys of the references that its front matter holds."""
    figures: list[Mention] = field(default_factory=list)
    included: list[str] = field(default_factory=list)
    """The project paths of the files that were read as parts of it."""
    missing_inputs: list[Mention] = field(default_factory=list)
    missing_parts: list[Mention] = field(default_factory=list)
    """The missing inputs that would have been text, which those of a preamble are not."""
    links: list[Mention] = field(default_factory=list)
    """The addresses of its hyperlinks, which the text may not show."""
    external_documents: list[Mention] = field(default_factory=list)
    """Documents whose labels it borrows, as with `\\externaldocument`."""
    cites_all: bool = False
    """Whether it lists its whole bibliography, as with `\\nocite{*}`."""

    def of(self, *kinds: Kind) -> list[Passage]:
        return [passage for passage in self.passages if passage.kind in kinds]
