import csv
import hashlib
import json
from itertools import count

import pytest

SKILL = "multi-dim-manager"


@pytest.fixture
def root(tmp_path):
    return tmp_path / "project"


@pytest.fixture
def record(trial, write, root):
    """Records a round, as `chelate sweep` lays it out. Each point is (parameters, its files)."""
    attempts = count()

    def record(*points, metrics=(), failed=()):
        attempt = f"a{next(attempts)}"
        folder, listed = f".chelate/sweeps/study/{attempt}/round", []
        for number, (parameters, files) in enumerate(points):
            outputs = {path: f"points/p{number}/fit/{path}" for path in files}
            for path, text in files.items():
                write(f"{folder}/{outputs[path]}", text)
            status = "FAIL" if number in failed else "PASS"
            facts = {"id": f"p{number}", "folder": f"points/p{number}", "status": status}
            listed.append(facts | {"parameters": parameters, "outputs": outputs})
        document = {"flow_run_id": attempt, "metrics": metrics, "points": listed}
        write(f"{folder}/points.json", json.dumps(document))
        return trial(SKILL, root=root, action="record", sweep="study", attempt=attempt)

    return record


def rows(root):
    with (root / "_sweeps/study/table.csv").open() as stream:
        return [row[1:-2] for row in csv.reader(stream)]


def present(root):
    folder = root / "_sweeps/study"
    files = (f for f in folder.rglob("*") if f.is_file() and ".rounds" not in f.parts)
    return {str(f.relative_to(folder)): f.read_bytes() for f in files if f.name != "audit.jsonl"}


def test_every_number_that_stands_alone_is_a_metric(record, root):
    def files(n):
        fit = {"n": n, "loss": n / 4, "r": [0.5], "curve": [1, 2], "model": {"k": 3}}
        return {"fit.json": json.dumps(fit), "test.json": '{"loss": 9}', "rows.txt": " 12\n"}

    done = record(({"fit.n": 1}, files(1)), ({"fit.n": 2}, files(2)))
    assert (done.status, done.artifacts) == ("PASS", ["plot.png", "table.csv"])
    assert rows(root) == [
        ["fit.n", "fit.json#loss", "r", "model.k", "test.json#loss", "rows.txt"],
        ["1", "0.25", "0.5", "3", "9", "12"],
        ["2", "0.5", "0.5", "3", "9", "12"],
    ]


def test_a_named_metric_may_be_in_a_table_or_a_bare_key(record, root):
    files = {"fit.csv": "term,estimate\nslope,2.5\nbase,1\n", "a.json": '{"aic": 7}'}
    record(({"k": "x"}, files), metrics=["fit.csv#[term=slope].estimate", "aic"])
    assert rows(root)[1] == ["x", "2.5", "7"]


@pytest.mark.parametrize("text", ['{"loss": NaN}', '{"loss": null}', "{}", '{"loss": '])
@pytest.mark.parametrize("metrics", [[], ["a.json#loss"]])
def test_a_point_without_its_metric_is_unverified(record, text, metrics):
    points = ({"n": 1}, {"a.json": '{"loss": 2}'}), ({"n": 2}, {"a.json": text})
    (finding,) = record(*points, metrics=metrics).findings()
    assert (finding.severity, finding.line) == ("unchecked", 3)


def test_a_failed_point_shows_no_metric(record, root):
    done = record(*(({"n": n}, {"a.json": '{"loss": 5}'}) for n in (1, 2)), failed=[0])
    assert done.status == "FAIL"
    assert rows(root)[1:] == [["1", ""], ["2", "5"]]


def test_a_snapshot_is_the_hash_of_the_files_hashes(record, root):
    snapshot = record(({"n": 1}, {"a.json": "1"})).result.data["_sweeps/study"]["snapshot"]
    listing = (root / "_sweeps/study/.rounds" / snapshot).read_bytes()
    assert hashlib.sha256(listing).hexdigest() == snapshot
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in present(root).items()}
    assert json.loads(listing) == hashes


def test_any_round_comes_back_and_no_edit_is_lost(record, trial, root):
    record(({"n": 1}, {"a.json": "1", "old/b.txt": "b"}))
    first = present(root)
    record(({"n": 2}, {"a.json": "2"}))
    second = present(root)
    (root / "_sweeps/study/points/p0/fit/a.json").write_text("edited in place")
    edited = present(root)
    for number, state in ((1, first), (2, second), (3, edited)):
        assert trial(SKILL, root=root, action="rollback", round=number).status == "PASS"
        assert present(root) == state
    history = trial(SKILL, root=root).result.data["_sweeps/study"]["rounds"]
    assert [each["action"] for each in history] == ["sweep", "sweep", "saved", *["rollback"] * 3]


def test_a_damaged_round_is_found_and_never_restored(record, trial, root):
    record(({"n": 1}, {"a.json": "11"}))
    record(({"n": 2}, {"a.json": "22"}))
    before = present(root)
    (root / "_sweeps/study/.rounds" / hashlib.sha256(b"11").hexdigest()).write_text("12")
    for options in ({}, {"action": "rollback", "round": 1}):
        (finding,) = trial(SKILL, root=root, **options).findings("error")
        assert "round 1 is damaged" in finding.message
    assert present(root) == before


def test_an_edited_audit_line_is_found(record, trial, root):
    record(({"n": 1}, {"a.json": "1"}), failed=[0])
    record(({"n": 2}, {"a.json": "2"}))
    log = root / "_sweeps/study/audit.jsonl"
    log.write_text(log.read_text().replace("1 FAIL", "1 PASS"))
    assert trial(SKILL, root=root).status == "FAIL"


def test_with_no_sweep_nothing_is_verified(trial, tmp_path):
    assert trial(SKILL, root=tmp_path).status == "UNVERIFIED"
