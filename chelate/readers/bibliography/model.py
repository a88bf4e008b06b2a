"""What a bibliography is once it has been read."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from chelate.gates.finding import Place, Severity
from chelate.readers.bibliography.identifiers import parse_doi
from chelate.readers.bibliography.wording import plain, split_names

# A chapter shares these with its book. It does not share a title or an identifier.
INHERITED = ("author", "editor", "year", "date", "booktitle", "journal", "journaltitle")
_YEAR = re.compile(r"(?<![0-9])[12][0-9]{3}(?![0-9])")


class Field(NamedTuple):
    name: str
    """In lower case."""
    value: str
    """TeX, without its delimiters, and with `@string` names and `#` worked out."""
    parts: tuple[str, ...]
    """What `#` joins, each as written."""
    line: int


@dataclass(slots=True, eq=False)
class Entry:
    type: str
    """In lower case."""
    key: str
    """Empty if it has none."""
    place: Place
    span: tuple[int, int]
    """Where it starts and ends in `Bibliography.text`."""
    fields: list[Field] = field(default_factory=list)
    """In order, repeats too."""
    named: dict[str, Field] = field(default_factory=dict)
    """The first field of each name, which is the one that BibTeX uses."""
    whole: bool = True
    """False if `fields` leaves out some of its text: a comment, or what follows an error."""
    parent: Entry | None = field(default=None, repr=False)

    def get(self, *names: str) -> str:
        """The TeX of the first of these fields that it has, or inherits by `crossref`."""
        for name in names:
            found = self.named.get(name)
            if not found and self.parent and name in INHERITED:
                found = self.parent.named.get(name)
            if found and (value := found.value.strip()):
                return value
        return ""

    def text(self, *names: str) -> str:
        """As `get`, but as it reads in print."""
        return plain(self.get(*names))

    def keys_in(self, *names: str) -> list[str]:
        """The citation keys that fields such as `crossref` and `ids` list."""
        return [key for name in names for key in self.get(name).replace(",", " ").split()]

    def place_of(self, name: str) -> Place:
        found = self.named.get(name)
        return Place(self.place.path, found.line) if found else self.place

    @property
    def title(self) -> str:
        return ": ".join(filter(None, [self.text("title"), self.text("subtitle")]))

    @property
    def authors(self) -> list[str]:
        """The TeX of each author's name or, without authors, each editor's."""
        return split_names(self.get("author", "editor"))

    @property
    def year(self) -> int | None:
        found = _YEAR.search(self.get("year", "date"))
        return int(found[0]) if found else None

    @property
    def doi(self) -> str | None:
        """The `doi` field in lower case, if it is a DOI."""
        return parse_doi(self.get("doi"))


@dataclass(frozen=True, slots=True)
class Problem:
    """Something that BibTeX would complain of. An error loses the rest of an entry."""

    severity: Severity
    rule: str
    message: str
    place: Place
    hint: str


@dataclass(slots=True)
class Bibliography:
    path: str
    text: str = field(repr=False)
    entries: list[Entry] = field(default_factory=list)
    """In order, those with a repeated key too."""
    strings: dict[str, str] = field(default_factory=dict)
    """What `@string` defines, by its name in lower case."""
    problems: list[Problem] = field(default_factory=list)
    commented: dict[str, Place] = field(default_factory=dict)
    """Keys of entries that Biber and pandoc take for comments, and BibTeX still reads."""
