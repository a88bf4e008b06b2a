"""What a document is once it has been read, whatever its format."""

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import Literal

from chelate.gates.finding import Place

Kind = Literal["prose", "heading", "caption", "table", "reference", "math", "code", "comment"]
READABLE: tuple[Kind, ...] = ("prose", "heading", "caption", "table")


@dataclass(frozen=True, slots=True)
class Passage:
    """A paragraph, a table's row, a formula, a block of code or a comment.

    Readable text has its markup removed and keeps inline math as `$...$`. Each piece of math,
    inline or displayed, is also a passage of its own: LaTeX without the delimiters. A table's
    row has its cells separated by tabs.
    """

    kind: Kind
    text: str
    marks: tuple[tuple[int, Place], ...]
    """The offsets in `text` at which a new source line starts. The first is 0."""
    display: bool = False
    language: str | None = None

    def place(self, offset: int = 0) -> Place:
        """Where the character at `offset` stands in the source."""
        return self.marks[bisect_right(self.marks, offset, key=lambda mark: mark[0]) - 1][1]


@dataclass(frozen=True, slots=True)
class Mention:
    """A citation key, a label or a file's name, where it is written."""

    name: str
    place: Place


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
    figures: list[Mention] = field(default_factory=list)
    included: list[str] = field(default_factory=list)
    missing_inputs: list[Mention] = field(default_factory=list)

    def of(self, *kinds: Kind) -> list[Passage]:
        return [passage for passage in self.passages if passage.kind in kinds]
