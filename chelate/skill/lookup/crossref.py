"""Crossref, which holds most journal articles, proceedings and books."""

import json
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from chelate.skill.lookup.client import Client, Service
from chelate.skill.lookup.work import Author, Work, without_markup

CROSSREF = Service(
    "Crossref", "CHELATE_CROSSREF_URL", "https://api.crossref.org", 1.0, takes_mailto=True
)
_DATES = ("published-print", "issued", "published-online", "posted")
# A whole record is mostly its list of references.
_SELECT = ",".join(
    [
        "DOI,type,title,subtitle,original-title,short-title,author,editor,container-title",
        "publisher,volume,issue,page,updated-by",
        *_DATES,
    ]
)
_MARKED_RETRACTED = re.compile(r"(?:RETRACTED(?: ARTICLE| CHAPTER)?|WITHDRAWN|Retracted): ")


def records(client: Client, dois: Sequence[str]) -> list[Work]:
    """The works among these DOIs that Crossref holds. A DOI with a comma cannot be listed."""
    wanted = ",".join(f"doi:{doi}" for doi in dois if "," not in doi)
    params = {"filter": wanted, "rows": str(len(dois)), "select": _SELECT}
    return client.get(CROSSREF, "/works", params, _works) if wanted else []


def record(client: Client, doi: str) -> Work:
    path = f"/works/{quote(doi, safe='')}"
    return client.get(CROSSREF, path, {}, lambda body: _work(json.loads(body)["message"]))


def nearest(client: Client, reference: str) -> list[Work]:
    # Crossref's advice for matching: these two parameters and no others.
    return client.get(CROSSREF, "/works", {"query.bibliographic": reference, "rows": "2"}, _works)


def page(client: Client, query: str, start: int, count: int) -> list[Work]:
    params = {
        "query": query,
        "rows": str(count),
        "offset": str(start),
        "select": f"{_SELECT},abstract",
    }
    return client.get(CROSSREF, "/works", params, _works)


def _works(body: bytes) -> list[Work]:
    return [_work(item) for item in json.loads(body)["message"]["items"]]


def _work(item: dict[str, Any]) -> Work:
    def texts(*names: str) -> list[str]:
        return [without_markup(text) for name in names for text in item.get(name) or [] if text]

    title, *others = texts("title") or [""]
    updates = [update.get("type", "update") for update in item.get("updated-by") or []]
    if mark := _MARKED_RETRACTED.match(title):
        title = title[mark.end() :]
        updates.append("retraction")
    dates = [item.get(name, {}).get("date-parts") or [[]] for name in _DATES]
    people = item.get("author") or item.get("editor") or []
    return Work(
        source="Crossref",
        type=item.get("type", "other"),
        title=": ".join([title, *(text for text in texts("subtitle")[:1] if text not in title)]),
        other_titles=others + texts("original-title", "short-title"),
        authors=[author for person in people if (author := _author(person)).family],
        years=list(dict.fromkeys(int(date[0][0]) for date in dates if date[0] and date[0][0])),
        doi=item["DOI"].lower(),
        venue="".join(texts("container-title")[-1:]),
        publisher=without_markup(item.get("publisher") or ""),
        volume=item.get("volume") or "",
        issue=item.get("issue") or "",
        pages=item.get("page") or "",
        abstract=without_markup((item.get("abstract") or "").replace("</jats:title>", ": ")),
        updates=list(dict.fromkeys(updates)),
    )


def _author(person: dict[str, Any]) -> Author:
    if family := person.get("family"):
        return Author(without_markup(family), without_markup(person.get("given") or ""))
    return Author(without_markup(person.get("name") or ""), organization=True)
