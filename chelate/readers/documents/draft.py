"""Text put together piece by piece, without losing where each piece came from."""

import re
from collections.abc import Iterable
from itertools import accumulate

from chelate.gates.finding import Place
from chelate.readers.documents.model import Inline, Kind, Passage

_UNSPACED_SCRIPT = re.compile(r"[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]{2}")


def placed(lines: list[str], places: Iterable[Place]) -> Passage:
    """Source lines as one passage."""
    starts = accumulate((len(line) + 1 for line in lines[:-1]), initial=0)
    return Passage("prose", "\n".join(lines), tuple(zip(starts, places, strict=False)))


def numbered(text: str, path: str, cell: int | None = None) -> Passage:
    """A whole file, or a notebook's cell, as one passage."""
    lines = text.split("\n")
    return placed(lines, (Place(path, n, None, cell) for n in range(1, len(lines) + 1)))


def at_one_place(text: str, place: Place) -> Passage:
    return Passage("prose", text, ((0, place),))


def recast(
    source: Passage, kind: Kind, *, display: bool = False, language: str | None = None
) -> Passage:
    """The same text as a passage of another kind, without the blank space around it."""
    text = source.text.rstrip()
    body = text.lstrip("\n") if kind == "code" and display else text.lstrip()
    trimmed = source.cut(len(text) - len(body), len(text))
    return Passage(kind, trimmed.text, trimmed.marks, display, language)


class Draft:
    """Keeps text exactly as it is given."""

    def __init__(self) -> None:
        self.length = 0
        self._parts: list[str] = []
        self._marks: list[tuple[int, Place]] = []

    @property
    def last_piece(self) -> str:
        return self._parts[-1] if self._parts else ""

    def add(self, text: str, place: Place) -> None:
        if text:
            # By identity, since two lines of a PDF's page have equal places.
            if not self._marks or self._marks[-1][1] is not place:
                self._marks.append((self.length, place))
            self._parts.append(text)
            self.length += len(text)

    def copy(self, source: Passage, start: int = 0, end: int | None = None) -> None:
        for text, place in source.lines(start, end):
            self.add(text, place)

    def finish(self, empty_at: Place) -> Passage:
        return Passage("prose", "".join(self._parts), tuple(self._marks) or ((0, empty_at),))


class Paragraph(Draft):
    """Keeps text as it reads: one space between words, and none at either end."""

    def __init__(self) -> None:
        super().__init__()
        self._gap = ""
        self._wrapped = False
        self._inline: list[tuple[int, int, Inline]] = []

    def add(self, text: str, place: Place) -> None:
        if text[:1].isspace():
            self._gap = self._gap or " "
        if words := " ".join(text.split()):
            self._close_gap(words, place)
            super().add(words, place)
            self._gap = " " if text[-1].isspace() else ""
        self._wrapped = text.endswith("\n")

    def add_inline(self, kind: Inline, source: Passage, fence: str = "") -> None:
        self._close_gap("", source.place())
        start = self.length
        self.add(fence, source.place())
        self.copy(source)
        self.add(fence, source.marks[-1][1])
        self._inline.append((start, self.length, kind))

    def break_line(self) -> None:
        if self.length and "\t" not in self._gap:
            self._gap = "\n"

    def next_cell(self) -> None:
        self._gap = self._gap.strip(" \n") + "\t"

    def as_passage(self, kind: Kind) -> Passage:
        return Passage(kind, "".join(self._parts), tuple(self._marks), inline=tuple(self._inline))

    def _close_gap(self, following: str, place: Place) -> None:
        gap, self._gap = self._gap, ""
        if gap == " " and (
            not self.length
            or (self._wrapped and _UNSPACED_SCRIPT.match(self.last_piece[-1] + following[:1]))
        ):
            return
        super().add(gap, self._marks[-1][1] if self._marks else place)
