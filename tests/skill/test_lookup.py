import json
import multiprocessing
import os
import random
import re
import socket
import time
from itertools import pairwise
from types import SimpleNamespace

import pytest
from stand_in import HANG_UP, SILENCE, Reply, standing_in

from chelate.skill import Job, SkillOptions
from chelate.skill.lookup import Absent, Elsewhere, Lookup, Unknown, Work, cache, client

DOI = "10.5555/tides"


@pytest.fixture
def services():
    with standing_in() as services:
        services.article(DOI, "Tides of <i>small</i> lakes &amp; ponds", ["Ada Quill"], 2020)
        yield services


@pytest.fixture
def lookup(tmp_path):
    job = Job([], SkillOptions(), tmp_path, None, tmp_path, lambda _: None, "")
    return lambda **options: Lookup(job, **options)


@pytest.fixture
def pauses(monkeypatch):
    """The client's pauses, taken on a clock that moves only when it sleeps."""
    taken = []
    start = int(time.time())
    clock = SimpleNamespace(
        time=lambda: start + sum(taken), sleep=taken.append, monotonic=time.monotonic
    )
    monkeypatch.setattr(client, "time", clock)
    return taken


def ask(lookup, *dois):
    with lookup() as asking:
        return *asking.dois(dois).values(), asking.transient


def test_each_doi_is_answered_by_its_own_agency(services, lookup):
    services.dataset("10.5281/zenodo.1", "Lake levels", ["Quill, Ada"], 2021)
    services.article("10.5555/a,b/../c#d", "Commas", ["Bo Reed"], 2001)
    services.other_agencies["10.11367/x"] = "JaLC"
    *found, japanese, invented, transient = ask(
        lookup, DOI, "10.5281/zenodo.1", "10.5555/a,b/../c#d", "10.11367/x", "10.5555/none"
    )
    assert [(work.source, work.title) for work in found] == [
        ("Crossref", "Tides of small lakes & ponds"),
        ("DataCite", "Lake levels"),
        ("Crossref", "Commas"),
    ]
    assert (japanese, invented, transient) == (Elsewhere("JaLC"), Absent("doi.org"), False)


def test_identifiers_go_in_batches_and_are_asked_for_once(services, lookup):
    dois = [f"10.5555/{n}" for n in range(120)]
    ids = [f"2101.{n:05}" for n in range(1, 121)]
    for doi, name in zip(dois, ids, strict=True):
        services.article(doi, doi, ["Ada Quill"], 2020)
        services.preprint(f"{name}v1", name, ["Ada Quill"], 2021)
    for _ in range(2):
        with lookup() as asking:
            answers = asking.dois(dois) | asking.arxiv_ids(ids)
        assert {name: work.title for name, work in answers.items()} == {n: n for n in dois + ids}
        assert len(services.requests) == 6


def test_long_dois_make_smaller_batches(services, lookup):
    ask(lookup, *(f"10.5555/{n}{'<' * 100}x" for n in range(50)))
    assert max(len(request.path) for request in services.requests) < 4000


def test_absence_is_forgotten_sooner_than_a_record(services, lookup, monkeypatch):
    ask(lookup, DOI, "10.5555/new")
    services.article("10.5555/new", "New", ["Bo Reed"], 2026)
    services.crossref[DOI]["updated-by"] = [{"type": "retraction"}]
    for days, retracted in [(2, False), (8, True)]:
        later = time.time() + days * cache.DAY
        monkeypatch.setattr(cache, "time", SimpleNamespace(time=lambda later=later: later))
        old, new, _ = ask(lookup, DOI, "10.5555/new")
        assert (old.retracted, new.title) == (retracted, "New")


def test_another_address_does_not_share_the_cache(services, lookup):
    ask(lookup, DOI)
    with standing_in():
        assert ask(lookup, DOI) == (Absent("doi.org"), False)


def test_offline_nothing_is_sent_and_the_cache_still_serves(services, lookup, monkeypatch):
    ask(lookup, DOI)
    services.requests.clear()
    monkeypatch.setenv("CHELATE_OFFLINE", "1")
    known, other, transient = ask(lookup, DOI, "10.5555/other")
    assert isinstance(known, Work)
    assert "CHELATE_OFFLINE" in other.reason
    assert (transient, services.requests) == (False, [])


@pytest.mark.parametrize(
    ("faults", "waits"),
    [
        ([Reply(429, headers={"Retry-After": "7"})], [0, 7]),
        ([Reply(503), Reply(500)], [0, 1, 2]),
        ([HANG_UP, Reply(200, "<html>Sign in</html>")], [0, 1, 2]),
    ],
)
def test_a_passing_fault_is_retried_after_a_pause(services, lookup, pauses, faults, waits):
    services.scripted["crossref"] = list(faults)
    work, transient = ask(lookup, DOI)
    assert (work.doi, transient, pauses) == (DOI, False, waits)


@pytest.mark.parametrize(
    ("fault", "tries"), [(Reply(503), 3), (Reply(429), 3), (Reply(200, "{}"), 3), (SILENCE, 1)]
)
def test_an_outage_is_given_up_on_and_never_cached(
    services, lookup, pauses, monkeypatch, fault, tries
):
    with monkeypatch.context() as impatient:
        if fault is SILENCE:
            impatient.setenv("CHELATE_LOOKUP_TIMEOUT", "0.5")
        services.scripted.update(crossref=[fault] * tries, doi=[fault] * tries)
        *answers, transient = ask(lookup, DOI, *(f"10.5555/{n}" for n in range(200)))
    assert transient
    assert all(isinstance(answer, Unknown) for answer in answers)
    assert len(services.requests) == 2 * tries
    assert ask(lookup, DOI)[0].doi == DOI


def test_a_doi_is_not_called_absent_because_its_agency_is_down(services, lookup, pauses):
    services.scripted["crossref"] = [Reply(500)] * 3
    real, invented, transient = ask(lookup, DOI, "10.5555/none")
    assert real == Unknown("Crossref answered with status 500")
    assert (invented, transient) == (Absent("doi.org"), True)


def test_a_closed_port_is_an_outage(services, lookup, monkeypatch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        monkeypatch.setenv("CHELATE_CROSSREF_URL", f"http://127.0.0.1:{unheard.getsockname()[1]}")
        assert ask(lookup, DOI) == (Unknown("Crossref could not be reached"), True)


def test_a_long_ban_is_kept_by_later_runs_without_waiting(services, lookup, pauses):
    services.scripted["crossref"] = [Reply(429, headers={"Retry-After": "600"})]
    for _ in range(2):
        assert ask(lookup, DOI) == (Unknown("Crossref asked for a long pause"), True)
    assert len(services.asked("crossref")) == 1
    assert sum(pauses) < 1


def test_requests_keep_to_the_stated_limit_or_else_the_documented_one(services, lookup, pauses):
    services.headers = {"x-rate-limit-limit": "4", "x-rate-limit-interval": "1s"}
    with lookup() as asking:
        asking.nearest("abc")
        services.headers = {}
        asking.preprints(f"title {n}" for n in range(30))
    assert pauses == [0, 0.25, 0.25, 0, 3, 3]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_limit_holds_across_processes(services, lookup):
    def search(number):
        with lookup() as asking:
            asking.nearest([f"first {number}", f"second {number}"])

    services.headers = {"x-rate-limit-limit": "10", "x-rate-limit-interval": "1s"}
    children = [multiprocessing.get_context("fork").Process(target=search, args=[n]) for n in "abc"]
    for step in ("start", "join"):
        for child in children:
            getattr(child, step)()
    gaps = [later.time - earlier.time for earlier, later in pairwise(services.requests)]
    assert len(gaps) == 5
    assert min(gaps) > 0.09  # A busy machine only widens them.


def test_searches_past_the_budget_wait_for_the_next_run(services, lookup):
    for unknown, transient in [(1, True), (0, False)]:
        with lookup(max_searches=2) as asking:
            answers = asking.nearest("abc").values()
            assert sum(isinstance(answer, Unknown) for answer in answers) == unknown
            assert asking.transient == transient


def test_arxiv_gives_the_latest_version_unless_one_is_named(services, lookup):
    services.preprint("2101.00001v1", "Draft", ["Ada Quill"], 2021)
    services.preprint("2101.00001v2", "Final", ["Ada Quill"], 2022)
    services.dataset("10.48550/arxiv.2101.00002", "Left out of the feed", ["Reed, Bo"], 2021)
    with lookup() as asking:
        *works, absent, malformed = asking.arxiv_ids(
            ["2101.00001", "2101.00001v1", "2101.00002", "2101.00003", "abc"]
        ).values()
    assert [work.title for work in works] == ["Final", "Draft", "Left out of the feed"]
    assert absent == malformed == Absent("arXiv")
    assert "abc" not in services.asked("arxiv")[0].query["id_list"]


def test_an_address_is_sent_only_if_set_and_only_where_it_is_wanted(services, lookup, monkeypatch):
    ask(lookup, "10.5555/first")
    monkeypatch.setenv("CHELATE_MAILTO", "lab@example.org")
    ask(lookup, "10.5555/second")
    assert [(r.service, "mailto" in r.query) for r in services.requests] == [
        ("crossref", False),
        ("doi", False),
        ("crossref", True),
        ("doi", False),
    ]


@pytest.fixture
def recorded(corpus):
    """The recorded replies whose names start so, each with what it is expected to say."""
    index = json.loads((corpus / "api/index.json").read_text())

    def recorded(prefix):
        replies = [
            (Reply(about["status"], (corpus / "api" / name).read_text()), about["expected"])
            for name, about in index.items()
            if name.startswith(prefix)
        ]
        assert replies
        return replies

    return recorded


def test_recorded_records_are_read_as_expected(services, lookup, recorded):
    for reply, expected in recorded(("crossref_work", "datacite_a", "datacite_d", "datacite_s")):
        record = json.loads(reply.body)
        held = services.crossref if "message" in record else services.datacite
        held[expected["doi"]] = record.get("message") or record["data"]
        work, _ = ask(lookup, expected["doi"])
        assert work.title.startswith(expected["title"].removeprefix("RETRACTED: "))
        assert (work.type, len(work.authors)) == (expected["type"], expected["authors"])
        assert next(iter(work.years), None) == expected["year"]
        assert work.updates == expected.get("updated_by", [])
        assert work.retracted == expected.get("retracted", False)


def test_recorded_searches_and_feeds_are_read_as_expected(services, lookup, recorded):
    with lookup() as asking:
        for number, (reply, expected) in enumerate(recorded("crossref_query")):
            services.scripted["crossref"] = [reply]
            (works,) = asking.nearest([str(number)]).values()
            assert [work.doi for work in works] == expected["dois"]
        for number, (reply, expected) in enumerate(recorded("arxiv")):
            services.scripted["arxiv"] = [reply]
            held = [re.sub(r".*/abs/|v1$", "", url) for url in expected["ids"] if "/abs/" in url]
            *works, other = asking.arxiv_ids([*held, f"2101.9999{number}"]).values()
            assert [work.title for work in works] == expected["titles"][: len(held)]
            assert isinstance(other, Absent if reply.status == 200 else Unknown)


def test_recorded_agencies_are_read_as_expected(services, lookup, recorded):
    for name, answer in [("jalc", Elsewhere("JaLC")), ("unknown", Absent("doi.org"))]:
        ((reply, _),) = recorded(f"doi_ra_{name}")
        services.scripted.update(doi=[reply], crossref=[recorded("crossref_400")[0][0]])
        assert ask(lookup, json.loads(reply.body)[0]["DOI"]) == (answer, False)


def with_a_wrong_value(tree, choose):
    if not isinstance(tree, dict | list) or not tree or choose.random() < 0.1:
        return choose.choice([None, 7, -1.5, 1e999, True, "", "x", [], [[]], [None], {}, {"a": 1}])
    copy = tree.copy()
    key = choose.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
    copy[key] = with_a_wrong_value(tree[key], choose)
    return copy


def test_a_record_of_the_wrong_shape_is_no_crash_and_no_absence(services, trial, write, pauses):
    services.article(DOI, "Tides", ["Ada Quill"], 2020, volume="3", page="1-9", subtitle=["A"])
    services.dataset("10.5281/zenodo.1", "Levels", ["Quill, Ada"], 2021)
    article, dataset = services.crossref[DOI], services.datacite["10.5281/zenodo.1"]
    entries = f"@article{{a, title={{Tide}}, author={{A. Quill}}, volume=3, doi={{{DOI}}}}}"
    file = write("r.bib", entries + "@misc{b, title={Levels}, doi={10.5281/zenodo.1}}")
    for seed in range(5 * int(os.environ.get("CHELATE_FUZZ", 6))):
        choose = random.Random(seed)
        services.crossref[DOI] = with_a_wrong_value(article, choose)
        services.datacite["10.5281/zenodo.1"] = with_a_wrong_value(dataset, choose)
        assert trial("reference-auditor", file).findings("error", "unknown-identifier") == []


@pytest.mark.parametrize("date", ["1 Jan 99999999999 0:0:0 GMT", "soon", "-5"])
def test_a_pause_that_cannot_be_read_is_the_usual_one(services, lookup, pauses, date):
    services.scripted["crossref"].append(Reply(429, headers={"retry-after": date}))
    assert isinstance(ask(lookup, DOI)[0], Work)
