import json

import pypandoc
import pytest
from stand_in import Reply, standing_in

from chelate.readers.bibliography import parse_bibliography


@pytest.fixture
def services():
    with standing_in() as services:
        yield services


@pytest.fixture
def search(trial):
    def search(query="lake tides", **options):
        outcome = trial("literature-retriever", query=query, **options)
        works = json.loads((outcome.output / "literature.json").read_text())["works"]
        return outcome, works, (outcome.output / "literature.bib").read_text()

    return search


def test_a_preprint_and_its_article_are_one_work(search, services):
    services.article("10.5555/a_1", "Lake tides and mRNA", ["Ada Quill"], 2021, page="1-9")
    services.preprint("2001.00001v2", "Lake Tides and mRNA", ["Ada Quill"], 2020)
    services.preprint("2001.00002v1", r"Tides of $\alpha$ lake", ["Jörg Müller"], 2020)
    services.preprint("2001.00003v1", "Foxes", ["Bo Reed"], 2020)
    trial, works, bib = search()
    assert (trial.status, trial.checked) == ("PASS", 2)
    assert [(w["key"], w["doi"], w["arxiv"], w["year"]) for w in works] == [
        ("quill2021lake", "10.5555/a_1", "2001.00001v2", 2021),
        ("muller2020tides", None, "2001.00002v1", 2020),
    ]
    article, preprint = parse_bibliography(bib, "").entries
    assert (article.type, article.get("title")) == ("article", "Lake tides and {mRNA}")
    assert (article.get("pages"), article.doi) == ("1--9", "10.5555/a_1")
    assert (preprint.title, preprint.authors) == ("Tides of α lake", ["Müller, Jörg"])


def test_results_come_in_pages_and_get_keys_of_their_own(search, services):
    for n in range(230):
        services.article(f"10.5555/{n}", f"Lake {n}", ["Ada Quill"], 2020)
        services.preprint(f"2001.{n:05}v1", f"Lake tides {n}", ["Bo Reed"], 2020)
    _, works, _ = search(max_results=210)
    assert len({work["key"] for work in works}) == 420
    assert [r.query["start"] for r in services.asked("arxiv")] == ["0", "100", "200"]
    assert len(search(max_results=5000, sources=["crossref"])[1]) == 230


def test_what_a_service_sends_stays_text(search, services):
    title = r"50% of R&D_1 costs $5 \input{/etc/passwd} }, note = {x ~ #1"
    services.article("10.5555/a}b", title, ["Ada Quill and Co"], 2020)
    _, _, bib = search()
    (item,) = json.loads(pypandoc.convert_text(bib, "csljson", "bibtex"))
    assert (len(item["author"]), "note" in item) == (1, False)
    assert "\\input" not in bib
    assert parse_bibliography(bib, "").entries[0].title == title


def test_plain_words_must_all_match_and_arxiv_syntax_passes_through(search, services):
    search('"lake tides" (alpine)', sources=["arxiv"])
    search("au:quill AND ti:tides", sources=["arxiv"])
    assert [request.query["search_query"] for request in services.requests] == [
        'all:"lake tides" AND all:"alpine"',
        "au:quill AND ti:tides",
    ]


def test_an_outage_at_one_service_keeps_the_results_of_the_other(search, services):
    services.article("10.5555/a", "Lake", ["Ada Quill"], 2020, updated_by=[{"type": "retraction"}])
    services.scripted["arxiv"] = [Reply(503, headers={"Retry-After": "600"})]
    trial, (work,), _ = search()
    assert (trial.status, trial.result.transient, work["retracted"]) == ("UNVERIFIED", True, True)
    assert [f.rule for f in trial.result.findings] == ["lookup-unavailable", "retracted"]


def test_without_a_query_or_offline_nothing_is_sent_or_written(trial, services, monkeypatch):
    outcomes = [trial("literature-retriever", query=" ")]
    monkeypatch.setenv("CHELATE_OFFLINE", "1")
    outcomes.append(trial("literature-retriever", query="tides"))
    assert [(o.status, o.artifacts) for o in outcomes] == [("UNVERIFIED", [])] * 2
    assert services.requests == []
