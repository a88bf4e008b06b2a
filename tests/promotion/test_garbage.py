import os

import pytest
from command import gates
from projects import TABLE, UNBALANCED, bash, config

from chelate.promotion.garbage import Collected, Collector
from chelate.workspace.layout import Workspace, outside_state, timestamp


@pytest.fixture
def collect(tmp_path, monkeypatch):
    """Unlike the command, this leaves the shared service's history and home alone."""
    monkeypatch.setenv("CHELATE_HOME", str(tmp_path / "home"))

    def collect(cache_mb=2000, keep=10, days=14):
        collector = Collector(cache_mb, keep, days, Collected())
        collector.workspace(Workspace(tmp_path / "project"))
        collector.outside()
        return collector.collected

    return collect


def test_the_oldest_work_goes_and_the_last_runs_stays(chelate, write, collect):
    step = bash("big", "{ cat material/n.csv; head -c 1000000 /dev/zero; } > big.bin")
    root = write("chelate.toml", config(step)).parent

    def cached(number):
        write("material/n.csv", f"{TABLE}4,{number}\n")
        return gates(chelate.json("pipeline"))["step:big"]["cached"]

    assert [cached(number) for number in (1, 2, 3)] == [False] * 3
    results = {file: file.lstat().st_mtime_ns for file in root.glob("results/**/*")}
    assert collect() == Collected()
    assert collect(cache_mb=1.5).freed_bytes >= 1_000_000
    assert results == {file: file.lstat().st_mtime_ns for file in root.glob("results/**/*")}
    assert [cached(number) for number in (3, 2, 1)] == [True, True, False]
    collect(cache_mb=0)
    assert cached(1) and chelate.json("audit")["intact"]


def test_old_locked_runs_go_but_not_an_archive_that_is_no_run(chelate, write, collect):
    write("material/paper.md", UNBALANCED)
    root = write("chelate.toml", "").parent
    runs = [chelate.json("pipeline", status=1)["run"] for _ in range(3)]
    write(f".chelate/archive/process_before_{runs[0]}/notes.txt", "mine")
    assert collect(keep=1).runs == 1
    left = sorted(folder.name for folder in root.glob(".chelate/archive/*"))
    assert left == [f"process_before_{run}" for run in (runs[0], runs[2])]
    assert (root / "process/LOCKED.json").exists()


def test_the_state_of_a_folder_that_is_no_longer_checked_goes(collect, tmp_path):
    old, new = (outside_state("check", tmp_path / name) / "runs" for name in ("old", "new"))
    runs = [old / timestamp(), new / timestamp(), new / timestamp()]
    for folder in runs:
        folder.mkdir(parents=True)
    for folder in (old, old.parent):
        os.utime(folder, (0, 0))
    assert collect(keep=1) == Collected(runs=1, outside_folders=1)
    assert list(tmp_path.glob("home/outside/*/runs/*")) == runs[2:]


def test_nothing_goes_that_the_engine_did_not_make(chelate, collect, write, tmp_path):
    places = (".chelate/runs/mine", ".chelate/cache/objects", "../home/outside/mine", "data")
    files = [write(f"{place}/notes.txt", "mine") for place in (".chelate/sealed/mine", *places)]
    (tmp_path / "project/.chelate/runs" / timestamp()).symlink_to(files[-1].parent)
    assert collect(cache_mb=0, keep=0, days=0) == Collected()
    write("material/data.csv", TABLE)
    write("chelate.toml", "")
    chelate.json("pipeline")
    assert [file.read_text() for file in files] == ["mine"] * 5


def test_finished_runs_leave_prefects_history_and_a_held_one_stays(own_service, write):
    write("material/data.csv", TABLE)
    write("chelate.toml", "")
    own_service.json("pipeline")
    write("chelate.toml", "approval = true")
    held = own_service.json("pipeline", status=4)
    assert own_service.json("gc")["flow_runs"] == 0
    assert own_service("gc", "--days", "-1").returncode == 2
    assert own_service.json("gc", "--days", "0")["flow_runs"] > 0
    with own_service.prefect() as api:
        assert [run["id"] for run in api.post("/flow_runs/filter").json()] == [held["flow_run_id"]]
