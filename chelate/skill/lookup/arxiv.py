"""arXiv's query interface, which answers in Atom."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from chelate.skill.lookup.client import Client, Service
from chelate.skill.lookup.work import Author, Work

ARXIV = Service("arXiv", "CHELATE_ARXIV_URL", "https://export.arxiv.org", 3.0)
_NAMESPACES = {"": "http://www.w3.org/2005/Atom", "arxiv": "http://arxiv.org/schemas/atom"}
_FIELD_QUERY = re.compile(r"\b(?:ti|au|abs|co|jr|cat|rn|id|all|submittedDate):\S")
_GROUP = re.compile(r"\b(?:collaboration|consortium|team|group|project)\b", re.IGNORECASE)
# arXiv has no flag for it: the authors say so in the new version's comment.
_WITHDRAWN = re.compile(r"^withdrawn\b|\b(?:been|is|was) withdrawn\b", re.IGNORECASE)


def records(client: Client, ids: Sequence[str]) -> list[Work]:
    """The papers that exist, in any order. An identifier with a version gives that version."""
    return _query(client, {"id_list": ",".join(ids), "max_results": str(len(ids))})


def titled(client: Client, titles: Sequence[str]) -> list[Work]:
    """Papers whose title holds any of these phrases."""
    query = " OR ".join(f'ti:"{_phrase(title)}"' for title in titles)
    return _query(client, {"search_query": query, "max_results": "100"})


def page(client: Client, query: str, start: int, count: int) -> list[Work]:
    if not _FIELD_QUERY.search(query):
        # Bare words would be joined by OR.
        terms = filter(None, map(_phrase, re.findall(r'"[^"]*"|\S+', query)))
        query = " AND ".join(f'all:"{term}"' for term in terms)
    return _query(client, {"search_query": query, "start": str(start), "max_results": str(count)})


def _phrase(text: str) -> str:
    return " ".join(re.findall(r"\w+", text))


def _query(client: Client, params: dict[str, str]) -> list[Work]:
    return client.get(ARXIV, "/api/query", params, _works)


def _works(body: bytes) -> list[Work]:
    feed = ElementTree.fromstring(body)
    if feed.tag != f"{{{_NAMESPACES['']}}}feed":
        raise ValueError("not a feed")
    return [_work(entry) for entry in feed.findall("entry", _NAMESPACES)]


def _work(entry: ElementTree.Element) -> Work:
    def text(name: str, element: ElementTree.Element = entry) -> str:
        return " ".join(element.findtext(name, "", _NAMESPACES).split())

    return Work(
        source="arXiv",
        type="preprint",
        title=text("title"),
        authors=[_author(text("name", author)) for author in entry.findall("author", _NAMESPACES)],
        years=list(dict.fromkeys(int(text(name)[:4]) for name in ("published", "updated"))),
        doi=next(iter(text("arxiv:doi").lower().split()), None),
        # An error comes as an entry too, with no `/abs/`, and so fails to be read.
        arxiv=text("id").split("/abs/")[1],
        venue=text("arxiv:journal_ref"),
        abstract=text("summary"),
        updates=["withdrawn"] if _WITHDRAWN.search(text("arxiv:comment")) else [],
    )


def _author(name: str) -> Author:
    if _GROUP.search(name):
        return Author(name, organization=True)
    given, _, family = name.rpartition(" ")
    return Author(family, given)
