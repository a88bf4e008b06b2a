"""One document through all its versions."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from chelate.readers.documents import READABLE, read_document
from chelate.skill import Input, Place

from .compare import Change, NumberChange, Paragraph, compare

MOST_TERMS = 20
_TERM = re.compile(r"\b(?:[A-Z][A-Za-z]*[A-Z][A-Z\d]*|[A-Za-z][a-z]{6,})\b", re.ASCII)


class Version:
    def __init__(self, label: str, source: Input) -> None:
        document = read_document(source)
        self.label = label
        self.included = document.included
        self.paragraphs = [
            Paragraph(passage)
            for passage in document.passages
            if passage.kind in (*READABLE, "reference") or passage.display
        ]
        self.text = "\n".join(paragraph.key for paragraph in self.paragraphs)

    def place_of(self, term: str) -> Place | None:
        words = r"\s+".join(map(re.escape, term.split()))
        pattern = re.compile(rf"(?<![A-Za-z]){words}(?![A-Za-z])", 0 if term.isupper() else re.I)
        for paragraph in self.paragraphs if pattern.search(self.text) else ():
            if match := pattern.search(paragraph.passage.text):
                return paragraph.passage.place(match.start())
        return None


@dataclass(frozen=True)
class Step:
    old: Version
    new: Version
    changes: list[Change]

    @property
    def counts(self) -> dict[str, int]:
        """A paragraph that was both moved and reworded counts as each."""
        kinds = Counter(change.kind for change in self.changes)
        kinds["moved"] = sum(change.moved for change in self.changes)
        return {kind: kinds[kind] for kind in ("added", "removed", "moved", "reworded")}

    @property
    def numbers(self) -> list[NumberChange]:
        return [number for change in self.changes for number in change.numbers]


class Evolution:
    def __init__(self, path: str, versions: Sequence[Version], terms: Sequence[str]) -> None:
        self.path = path
        self.versions = versions
        self.steps = [
            Step(a, b, compare(a.paragraphs, b.paragraphs)) for a, b in pairwise(versions)
        ]
        self.terms = {term: self._first_use(term) for term in terms or self._new_terms()}

    def _first_use(self, term: str) -> tuple[Version, Place] | None:
        return next(((v, at) for v in self.versions if (at := v.place_of(term))), None)

    def _new_terms(self) -> list[str]:
        """Abbreviations and recurring long words that the first version lacks."""
        known = set(re.findall("[a-z0-9]+", self.versions[0].text.lower()))
        found = _TERM.findall(self.versions[-1].text)
        uses = Counter(t.lower() if t.istitle() else t for t in found if t.lower() not in known)
        return [term for term, n in uses.most_common() if n > 1 or not term.islower()][:MOST_TERMS]
