"""Questions about works, answered from the cache or from the service that knows."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, Self, TypeVar, cast
from urllib.parse import quote

from chelate.readers.bibliography.identifiers import is_arxiv_id
from chelate.readers.bibliography.wording import words
from chelate.skill.job import Job
from chelate.skill.lookup import arxiv, crossref, datacite
from chelate.skill.lookup.agencies import DOI_ORG, agencies
from chelate.skill.lookup.cache import Cache, Stored
from chelate.skill.lookup.client import Client, Refused, Unavailable
from chelate.skill.lookup.work import Absent, Answer, Elsewhere, Unknown, Work

SearchService = Literal["arxiv", "crossref"]
S = TypeVar("S", bound=Stored)

BATCH = 50
TITLE_BATCH = 10
PAGE = 100
# Servers commonly refuse a request line of more than 4,096 bytes.
_BATCH_CHARACTERS = 3000
_QUERY_CHARACTERS = 400


class Lookup:
    """`with Lookup(job) as lookup:`. Afterwards, copy `lookup.transient` to the result."""

    def __init__(self, job: Job[Any], *, max_searches: int = 200) -> None:
        self._client = Client(job.store, job.progress, offline=job.offline)
        self._cache = Cache(job.store)
        self._max_searches = max_searches
        self._searches = 0
        self._postponed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()
        self._cache.close()

    @property
    def transient(self) -> bool:
        """Whether asking again later may answer more."""
        return bool(self._client.outages) or self._postponed

    def dois(self, dois: Iterable[str]) -> dict[str, Answer]:
        """An answer for each DOI, which is bare and in lower case."""
        topic = f"doi {crossref.CROSSREF.url} {datacite.DATACITE.url} {DOI_ORG.url}"
        # Most DOIs are Crossref's, so asking there first saves most requests to doi.org.
        answers: dict[str, Answer] = self._ask(
            topic, dois, lambda batch: _by_doi(crossref.records(self._client, batch)), BATCH
        )
        rest = [doi for doi, answer in answers.items() if isinstance(answer, Unknown)]
        return answers | self._ask(topic, rest, self._at_own_agency, BATCH)

    def _at_own_agency(self, dois: list[str]) -> dict[str, Answer]:
        answers: dict[str, Answer] = dict(agencies(self._client, dois))
        at_datacite = [doi for doi in dois if answers.get(doi) == Elsewhere("DataCite")]
        if at_datacite:
            with suppress(Unavailable):
                answers |= _by_doi(datacite.records(self._client, at_datacite))
        # What a list leaves out may still have a record: an alias, or a DOI with a comma.
        for doi, answer in answers.items():
            if answer in (Elsewhere("Crossref"), Elsewhere("DataCite")):
                record = datacite.record if doi in at_datacite else crossref.record
                try:
                    answers[doi] = record(self._client, doi)
                except Refused:
                    continue
                except Unavailable as problem:
                    answers[doi] = Unknown(str(problem))
        return answers

    def arxiv_ids(self, ids: Iterable[str]) -> dict[str, Answer]:
        """An answer for each identifier. One without a version means the latest."""

        def fetch(batch: list[str]) -> dict[str, Answer]:
            found: dict[str, Answer] = {}
            # One malformed identifier would have the whole request refused.
            valid = [name for name in batch if is_arxiv_id(name)]
            works = arxiv.records(self._client, valid) if valid else []
            for work in sorted(works, key=lambda work: (len(work.arxiv or ""), work.arxiv)):
                found[work.arxiv or ""] = found[re.sub(r"v\d+$", "", work.arxiv or "")] = work
            # arXiv at times sends an empty feed for papers that it has, so DataCite has a say.
            left_out = {f"10.48550/arxiv.{name}": name for name in valid if name not in found}
            if left_out:
                with suppress(Unavailable):
                    held = _by_doi(datacite.records(self._client, list(left_out)))
                    found |= {name: held[doi] for doi, name in left_out.items() if doi in held}
            return {name: found.get(name, Absent("arXiv")) for name in batch}

        return self._ask(f"id {arxiv.ARXIV.url}", ids, fetch, BATCH)

    def nearest(self, references: Iterable[str]) -> dict[str, list[Work] | Unknown]:
        """Crossref's closest records to each reference. They may well be other works."""

        def fetch(batch: list[str]) -> dict[str, list[Work]]:
            if self._searches >= self._max_searches:
                self._postponed = True
                raise Unavailable(
                    f"one run makes {self._max_searches} searches, and the next goes on from there"
                )
            works = crossref.nearest(self._client, batch[0][:_QUERY_CHARACTERS])
            self._searches += 1
            return {batch[0]: works}

        return self._ask(f"nearest {crossref.CROSSREF.url}", references, fetch, 1)

    def preprints(self, titles: Iterable[str]) -> dict[str, list[Work] | Unknown]:
        """For each title, the arXiv papers whose own title holds it."""

        def fetch(batch: list[str]) -> dict[str, list[Work]]:
            works = arxiv.titled(self._client, [title[:_QUERY_CHARACTERS] for title in batch])
            held = [("".join(words(work.title)), work) for work in works]
            return {t: [work for text, work in held if "".join(words(t)) in text] for t in batch}

        return self._ask(f"title {arxiv.ARXIV.url}", titles, fetch, TITLE_BATCH)

    def search(self, service: SearchService, query: str, limit: int) -> Iterator[Work]:
        """Up to `limit` works, best first. Raises `Unavailable` at a page that does not come."""
        url, page = {
            "arxiv": (arxiv.ARXIV.url, arxiv.page),
            "crossref": (crossref.CROSSREF.url, crossref.page),
        }[service]
        for start in range(0, limit, PAGE):
            count = min(PAGE, limit - start)
            topic = f"search {service} {url} {start} {count}"
            works = cast(list[Work] | None, self._cache.get(topic, [query]).get(query))
            if works is None:
                works = page(self._client, query, start, count)[:count]
                self._cache.put(topic, {query: works})
            yield from works
            if len(works) < count:
                return

    def _ask(
        self,
        topic: str,
        questions: Iterable[str],
        fetch: Callable[[list[str]], Mapping[str, S | Unknown]],
        size: int,
    ) -> dict[str, S | Unknown]:
        """The cached answers, and the rest as `fetch` gives them for each batch."""
        wanted = list(dict.fromkeys(questions))
        answers = cast(dict[str, S | Unknown], self._cache.get(topic, wanted))
        for batch in _batches([question for question in wanted if question not in answers], size):
            try:
                fetched, reason = fetch(batch), "the service's reply left it undecided"
            except Unavailable as problem:
                fetched, reason = {}, str(problem)
            fresh = {question: fetched.get(question, Unknown(reason)) for question in batch}
            self._cache.put(topic, {q: a for q, a in fresh.items() if not isinstance(a, Unknown)})
            answers |= fresh
        return {question: answers[question] for question in wanted}


def _by_doi(works: Iterable[Work]) -> dict[str, Work]:
    return {work.doi: work for work in works if work.doi}


def _batches(questions: Sequence[str], size: int) -> Iterator[list[str]]:
    batch: list[str] = []
    length = 0
    for question in questions:
        cost = len(quote(f",doi:{question}", safe=""))
        if batch and (len(batch) == size or length + cost > _BATCH_CHARACTERS):
            yield batch
            batch, length = [], 0
        batch.append(question)
        length += cost
    if batch:
        yield batch
