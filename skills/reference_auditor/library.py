"""The project's bibliographies, each read once, and which of their entries are cited."""

import posixpath
from collections.abc import Iterable, Sequence

from chelate.readers.bibliography import Bibliography, Entry, read_bibliography
from chelate.skill import Input, Result


class Library:
    def __init__(self, given: Sequence[Input], result: Result) -> None:
        self._given = given
        self._result = result
        self._read: dict[str, Bibliography | None] = {}
        self._cited: dict[str, set[Entry]] = {}
        for source in given:
            self.open(source)

    def open(self, source: Input) -> Bibliography | None:
        """None for a file that cannot be read, which is reported once."""
        if source.path not in self._read:
            self._read[source.path] = None
            with self._result.reading(source.path):
                self._read[source.path] = read_bibliography(source)
        return self._read[source.path]

    def near(self, manuscript: Input) -> list[Input]:
        """The bibliographies in a manuscript's folder, then the others that were given."""
        folder = posixpath.dirname(manuscript.path)
        on_disk = sorted(f.name for f in (manuscript.files.root / folder).glob("*.[Bb][Ii][Bb]"))
        return [*filter(None, map(manuscript.beside, on_disk)), *self._given]

    def read(self) -> list[Bibliography]:
        return [bibliography for bibliography in self._read.values() if bibliography]

    def cite(self, bibliography: Bibliography, entries: Iterable[Entry]) -> None:
        """Record that a manuscript draws on this file, and cites these."""
        self._cited.setdefault(bibliography.path, set()).update(entries)

    def used(self, bibliography: Bibliography) -> set[Entry]:
        """What manuscripts cite of a file. If none draws on it, all of it is audited."""
        return self._cited.get(bibliography.path, set(bibliography.entries))
