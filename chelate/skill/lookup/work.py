"""What a look-up can answer, whichever service was asked."""

import html
import re
from dataclasses import field
from typing import Literal

from pydantic.dataclasses import dataclass

_TAG = re.compile(r"</?[A-Za-z][\w:-]*+(?:\s[^<>]*+)?/?>")


@dataclass(frozen=True, slots=True)
class Author:
    family: str
    """Or the whole name, where the service does not divide it."""
    given: str = ""
    organization: bool = False


@dataclass(frozen=True, slots=True)
class Work:
    source: Literal["Crossref", "DataCite", "arXiv"]
    type: str
    """In the service's own words, such as `journal-article`."""
    title: str
    other_titles: list[str] = field(default_factory=list)
    """Translations and short forms."""
    authors: list[Author] = field(default_factory=list)
    """Its editors, if it has no authors."""
    years: list[int] = field(default_factory=list)
    """The year to cite, then any other in which a version of it appeared."""
    doi: str | None = None
    arxiv: str | None = None
    venue: str = ""
    publisher: str = ""
    volume: str = ""
    issue: str = ""
    pages: str = ""
    abstract: str = ""
    updates: list[str] = field(default_factory=list)
    """The kinds of notice about it, such as `correction` and `retraction`."""

    @property
    def retracted(self) -> bool:
        pulled = {"retraction", "withdrawal", "removal"}.intersection(self.updates)
        return bool(pulled) and "reinstatement" not in self.updates


@dataclass(frozen=True, slots=True)
class Absent:
    """The identifier's own registry says that it does not exist."""

    registry: str


@dataclass(frozen=True, slots=True)
class Elsewhere:
    """The DOI exists, but its record cannot be had from here."""

    agency: str


@dataclass(frozen=True, slots=True)
class Unknown:
    """No service answered."""

    reason: str


Answer = Work | Absent | Elsewhere | Unknown


def without_markup(text: str) -> str:
    """Publishers deposit titles with HTML, JATS and MathML in them, at times escaped."""
    return " ".join(html.unescape(_TAG.sub("", html.unescape(text))).split())
