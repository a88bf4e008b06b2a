"""DataCite, which holds the DOIs of data sets, software and arXiv papers."""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from chelate.skill.lookup.client import Client, Service
from chelate.skill.lookup.work import Author, Work, without_markup

# 500 requests in five minutes.
DATACITE = Service(
    "DataCite", "CHELATE_DATACITE_URL", "https://api.datacite.org", 0.6, takes_mailto=True
)


def records(client: Client, dois: Sequence[str]) -> list[Work]:
    params = {"ids": ",".join(dois), "page[size]": str(len(dois))}
    return client.get(
        DATACITE, "/dois", params, lambda body: [_work(item) for item in json.loads(body)["data"]]
    )


def record(client: Client, doi: str) -> Work:
    path = f"/dois/{quote(doi, safe='')}"
    return client.get(DATACITE, path, {}, lambda body: _work(json.loads(body)["data"]))


def _work(item: dict[str, Any]) -> Work:
    fields = item["attributes"]
    titles = [without_markup(title.get("title") or "") for title in fields.get("titles") or []]
    dates = [fields.get("publicationYear"), *(d.get("date") for d in fields.get("dates") or [])]
    years = [int(year) for date in dates if (year := str(date)[:4]).isdecimal()]
    return Work(
        source="DataCite",
        type=(fields.get("types") or {}).get("resourceTypeGeneral") or "Other",
        title="".join(titles[:1]),
        other_titles=titles[1:],
        authors=[
            Author(
                creator.get("familyName") or creator.get("name") or "",
                creator.get("givenName") or "",
                organization=creator.get("nameType") == "Organizational",
            )
            for creator in fields.get("creators") or []
        ],
        years=list(dict.fromkeys(years)),
        doi=fields["doi"].lower(),
        publisher=str(fields.get("publisher") or ""),
    )
