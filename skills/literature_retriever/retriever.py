"""Runs a query at each service, and merges what they give."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import zip_longest

from pydantic import Field

from chelate.readers.bibliography.wording import surname, words
from chelate.skill import Job, Place, Result, SkillOptions, Unverifiable
from chelate.skill.lookup import Lookup, SearchService, Work
from chelate.skill.markdown import plain

from .bibtex import entry, keyed

_SHOWN = 20


class Options(SkillOptions):
    query: str = Field(default="", max_length=1000)
    """Words to search for. arXiv also reads its own syntax, such as `au:noether AND ti:ideal`."""
    sources: list[SearchService] = Field(default=["arxiv", "crossref"], min_length=1)
    """The services to ask."""
    max_results: int = Field(default=20, ge=1, le=10_000)
    """The most works to take from each service."""


def run(job: Job[Options]) -> Result:
    query = job.options.query.strip()
    if not words(query):
        raise Unverifiable("there is no query", hint='Pass one: --set query="damped pendulum".')
    result = Result()
    rankings: list[list[Work]] = []
    with Lookup(job) as lookup:
        for service in dict.fromkeys(job.options.sources):
            rankings.append([])
            with result.reading(None):
                # An outage leaves the pages that came before it in the list.
                rankings[-1].extend(lookup.search(service, query, job.options.max_results))
        result.transient = lookup.transient
    works = keyed(_merged(rankings))
    if works or not result.findings:
        _write(job, query, works)
    for key, work in works.items():
        if work.retracted:
            result.warning("retracted", f"`{key}` ({work.doi}) has been retracted", Place())
    result.checked(None, len(works))
    result.data["query"] = {"query": query, "works": len(works), "keys": list(works)}
    result.summary = _summary(works)
    return result


def _merged(rankings: Sequence[Sequence[Work]]) -> list[Work]:
    """Each service's best first, in turn. A preprint and its published form are one work."""
    works: list[Work] = []
    seen: dict[tuple[str, str], int] = {}
    for work in (work for rank in zip_longest(*rankings) for work in rank if work):
        name = "".join(words(work.title)) + " " + "".join(map(surname, _families(work)[:1]))
        other = "Crossref" if work.source == "arXiv" else "arXiv"
        marks = [("doi", work.doi or ""), ("arxiv", work.arxiv or "")]
        index = next((seen[mark] for mark in [*marks, (other, name)] if mark in seen), len(works))
        if index == len(works):
            works.append(work)
        else:
            first, second = sorted([works[index], work], key=lambda w: w.source == "arXiv")
            works[index] = replace(
                first, arxiv=first.arxiv or second.arxiv, abstract=first.abstract or second.abstract
            )
        seen |= {mark: index for mark in [*marks, (work.source, name)] if mark[1].strip()}
    return works


def _families(work: Work) -> list[str]:
    return [author.family for author in work.authors]


def _write(job: Job[Options], query: str, works: dict[str, Work]) -> None:
    records = [
        {"key": key, "year": next(iter(work.years), None), "retracted": work.retracted}
        | asdict(work)
        for key, work in works.items()
    ]
    document = json.dumps({"query": query, "works": records}, ensure_ascii=False, indent=2)
    (job.output / "literature.json").write_text(f"{document}\n", encoding="utf-8")
    entries = "\n".join(entry(key, work) for key, work in works.items())
    (job.output / "literature.bib").write_text(entries, encoding="utf-8")


def _summary(works: dict[str, Work]) -> str:
    lines = [f"- `{key}`: {plain(work.title)}" for key, work in list(works.items())[:_SHOWN]]
    if len(works) > _SHOWN:
        lines.append(f"- and {len(works) - _SHOWN} more, in literature.json")
    return "\n".join(lines)
