"""A local server that stands in for Crossref, DataCite, doi.org and arXiv."""

import json
import os
import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from unittest.mock import patch
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

SERVICES = ("crossref", "datacite", "doi", "arxiv")
_FEED = '<feed xmlns="http://www.w3.org/2005/Atom" xmlns:arxiv="http://arxiv.org/schemas/atom">'
# No real service is this generous. It spares tests the pauses between requests.
_NO_LIMIT = {"x-rate-limit-limit": "100000", "x-rate-limit-interval": "1s"}


@dataclass(frozen=True)
class Reply:
    status: int = 200
    body: str = ""
    headers: dict[str, str] = field(default_factory=dict)


SILENCE = Reply(status=0)
HANG_UP = Reply(status=-1)


@dataclass(frozen=True)
class Request:
    service: str
    path: str
    query: dict[str, str]
    time: float


class StandIn:
    """What the services hold, what they were asked, and how they are to misbehave."""

    def __init__(self) -> None:
        self.crossref: dict[str, dict[str, Any]] = {}
        self.datacite: dict[str, dict[str, Any]] = {}
        self.other_agencies: dict[str, str] = {}
        self.arxiv: dict[str, str] = {}
        """Atom entries, by identifier with version."""
        self.scripted: dict[str, list[Reply]] = defaultdict(list)
        """For each service, the replies that it gives before it answers properly again."""
        self.headers = dict(_NO_LIMIT)
        self.requests: list[Request] = []

    def article(self, doi: str, title: str, authors: Sequence[str], year: int, **more: Any) -> None:
        """Give Crossref a journal article. Authors are written `Given Family`."""
        names = [name.rpartition(" ") for name in authors]
        self.crossref[doi] = {
            "DOI": doi,
            "type": "journal-article",
            "title": [title],
            "author": [{"given": given, "family": family} for given, _, family in names],
            "issued": {"date-parts": [[year]]},
        } | {name.replace("_", "-"): value for name, value in more.items()}

    def dataset(self, doi: str, title: str, authors: Sequence[str], year: int) -> None:
        attributes = {
            "doi": doi,
            "titles": [{"title": title}],
            "creators": [{"name": name} for name in authors],
            "publicationYear": year,
        }
        self.datacite[doi] = {"attributes": attributes}

    def preprint(
        self, name: str, title: str, authors: Sequence[str], year: int, **more: str
    ) -> None:
        """Give arXiv one version of a paper, such as `2101.00001v1`."""
        people = "".join(f"<author><name>{escape(author)}</name></author>" for author in authors)
        rest = "".join(f"<arxiv:{tag}>{escape(text)}</arxiv:{tag}>" for tag, text in more.items())
        self.arxiv[name] = (
            f"<entry><id>http://arxiv.org/abs/{name}</id><title>{escape(title)}</title>{people}"
            f"<published>{year}-01-01</published><updated>{year}-01-01</updated>{rest}</entry>"
        )

    def asked(self, service: str) -> list[Request]:
        return [request for request in self.requests if request.service == service]

    def reply(self, url: str) -> Reply:
        parts = urlsplit(url)
        _, service, path = parts.path.split("/", 2)
        query = dict(parse_qsl(parts.query))
        self.requests.append(Request(service, path, query, time.monotonic()))
        if self.scripted[service]:
            return self.scripted[service].pop(0)
        if service == "arxiv":
            return Reply(body=f"{_FEED}{''.join(self._arxiv(query))}</feed>")
        answer = {"crossref": self._crossref, "datacite": self._datacite, "doi": self._doi}[service]
        try:
            return Reply(body=json.dumps(answer(path.partition("/")[2], query)))
        except KeyError:
            return Reply(404, "Resource not found.")

    def _crossref(self, doi: str, query: dict[str, str]) -> object:
        if doi:
            return {"message": self.crossref[unquote(doi)]}
        if "filter" in query:
            dois = [term.removeprefix("doi:") for term in query["filter"].split(",")]
            items = [self.crossref[doi] for doi in dois if doi in self.crossref]
        else:
            # Like Crossref, it gives the nearest records even when none is near.
            wanted = _words(query.get("query") or query["query.bibliographic"])
            items = sorted(
                self.crossref.values(), key=lambda item: -len(wanted & _words(str(item["title"])))
            )
        start = int(query.get("offset", 0))
        return {"message": {"items": items[start : start + int(query.get("rows", 20))]}}

    def _datacite(self, doi: str, query: dict[str, str]) -> object:
        if doi:
            return {"data": self.datacite[unquote(doi)]}
        items = [self.datacite[doi] for doi in query["ids"].split(",") if doi in self.datacite]
        return {"data": items[: int(query.get("page[size]", 25))]}

    def _doi(self, dois: str, _: dict[str, str]) -> object:
        def registration(doi: str) -> dict[str, str]:
            held = "Crossref" if doi in self.crossref else "DataCite" * (doi in self.datacite)
            agency = held or self.other_agencies.get(doi)
            return {"DOI": doi} | ({"RA": agency} if agency else {"status": "DOI does not exist"})

        return [registration(unquote(doi)) for doi in dois.split(",")]

    def _arxiv(self, query: dict[str, str]) -> list[str]:
        if "id_list" in query:
            latest = {name.rpartition("v")[0]: self.arxiv[name] for name in sorted(self.arxiv)}
            held = latest | self.arxiv
            entries = [held[name] for name in reversed(query["id_list"].split(",")) if name in held]
        else:
            choices = [
                _words(re.sub(r"\w+:| AND ", " ", choice))
                for choice in query["search_query"].split(" OR ")
            ]
            entries = [e for e in self.arxiv.values() if any(c <= _words(e) for c in choices)]
        start = int(query.get("start", 0))
        return entries[start : start + int(query.get("max_results", 10))]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


@contextmanager
def standing_in() -> Iterator[StandIn]:
    """Serve on 127.0.0.1, allow look-ups, and point every service's address at this server."""
    services = StandIn()
    closing = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            reply = services.reply(self.path)
            if reply is SILENCE:
                closing.wait()
            elif reply is not HANG_UP:
                self.send_response(reply.status)
                for name, value in (services.headers | reply.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.body.encode())

        def log_message(self, *_: Any) -> None:
            """Say nothing."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        base = f"http://127.0.0.1:{server.server_port}"
        settings = {f"CHELATE_{name.upper()}_URL": f"{base}/{name}" for name in SERVICES}
        try:
            with patch.dict(os.environ, settings, CHELATE_OFFLINE="0", no_proxy="127.0.0.1"):
                yield services
        finally:
            closing.set()
            server.shutdown()
