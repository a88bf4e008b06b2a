"""Looks works up at Crossref, DataCite, doi.org and arXiv. See `docs/lookups.md`."""

from chelate.skill.lookup.client import Unavailable
from chelate.skill.lookup.registry import Lookup, SearchService
from chelate.skill.lookup.work import Absent, Answer, Author, Elsewhere, Unknown, Work

__all__ = [
    "Absent",
    "Answer",
    "Author",
    "Elsewhere",
    "Lookup",
    "SearchService",
    "Unavailable",
    "Unknown",
    "Work",
]
