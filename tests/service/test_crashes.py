"""Kills, a full disk and lost permissions. A restart is slow, so each hits many runs at once."""

import os
import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest
import wreckage
from command import Command, eventually, gates
from wreckage import Site, alive, check_history, family, finish, working_in

# The first test also makes every site.
pytestmark = pytest.mark.timeout(900)

TRAPS = Path(wreckage.__file__).with_name("traps")
PROCESSES = ("shell", "kernel", "skill")
# Each is just before the write that it names. From `rename` on, they are inside the hooks.
POINTS = {
    "journal": r"os.rename \.chelate/journal",
    "seal": r"open \.chelate/sealed/.*/bundle\.json",
    "rename": r"os.rename results/promoted_",
    "log": r"os.rename results/log",
    "latest": r"os.rename results/latest",
    "report": r"os.rename results/pipeline_report",
    "end": r"os.remove \.chelate/journal",
    "lock": r"os.rename process/LOCKED",
}
PROMOTED_BY = ("log", "latest", "report", "end")


class Trapped(Command):
    @property
    def env(self):
        folders = filter(None, [str(TRAPS), os.environ.get("PYTHONPATH")])
        return super().env | {"PYTHONPATH": os.pathsep.join(folders)}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    command = Trapped(tmp_path_factory.mktemp("home"))
    yield command
    command("service", "stop")


@pytest.fixture(scope="module")
def all_sites(service, tmp_path_factory):
    """Each has one promotion. They get it at once, which also shows that none waits for another."""
    folder = tmp_path_factory.mktemp("sites")
    sites = {name: Site(service, folder, name) for name in (*PROCESSES, *POINTS)}
    for status, report in map(finish, [site.start() for site in sites.values()]):
        assert (status, report["promoted"]) == (0, True)
    return sites


@pytest.fixture
def sites(all_sites):
    yield all_sites
    release(all_sites)


def arm(sites, action="wait"):
    """Start a run at each site, and return the commands once each run is at its point."""
    for name, site in sites.items():
        site.edit(sound=name != "lock")
        site.before = site.promotions()
        if name in PROCESSES:
            site.beside(f"hold-{name}").touch()
        else:
            site.beside("trap").write_text(f"{POINTS[name]}\n{action}")
    commands = {name: site.start() for name, site in sites.items()}
    for name, site in sites.items():
        eventually(lambda n=name, s=site: s.pid_of(n) if n in PROCESSES else reached(s), 200)
    return commands


def reached(site):
    return site.beside("reached").exists()


def release(sites):
    for name, site in sites.items():
        for suffix in ("trap", "reached", f"hold-{name}"):
            site.beside(suffix).unlink(missing_ok=True)


def only(sites, *names):
    return {name: sites[name] for name in names}


def recover(service, sites):
    """Run each site again and check every invariant. Returns the reports."""
    for site in sites.values():
        site.check_results(site.before)
    release(sites)
    commands = {name: site.start() for name, site in sites.items()}
    reports = {}
    for name, site in sites.items():
        status, reports[name] = finish(commands[name])
        assert status == (name == "lock"), (name, reports[name])
        site.check_results(site.before)
        site.check_recovered()
    assert working_in(sites.values()) == []
    check_history(service, sites.values())
    return reports


def test_a_killed_worker_loses_nothing_at_any_point(service, sites, tmp_path):
    approved = Site(service, tmp_path, "approved", approval=True)
    assert finish(approved.start())[0] == 4
    approved.beside("trap").write_text(f"{POINTS['rename']}\nwait")
    commands = {"approved": approved.start("approve"), **arm(sites)}
    eventually(lambda: reached(approved))
    worker, *children = family(service.json("service", "status")["worker_pid"])
    worker.kill()
    assert {finish(command)[0] for command in commands.values()} == {3}
    eventually(lambda: not alive(children))
    reports = recover(service, sites)
    assert [name for name, report in reports.items() if report["unchanged"]] == [*PROMOTED_BY]
    for name in sites.keys() - {"journal", "shell"}:
        assert gates(reports[name])["step:copy"]["cached"], name
    check_history(service, [approved])
    release({"approved": approved})
    assert finish(approved.start("approve"))[1]["promoted"]
    approved.check_results()
    approved.check_recovered()


def test_runs_outlive_a_killed_server(service, sites):
    sites = only(sites, "kernel", "skill", "seal", "rename", "lock")
    commands = arm(sites)
    os.kill(service.json("service", "status")["server_pid"], signal.SIGKILL)
    release(sites)
    assert [finish(command)[0] for command in commands.values()] == [0, 0, 0, 0, 1]
    recover(service, sites)


def test_a_task_whose_end_a_killed_server_lost_does_not_stay_running(service, sites):
    flow_run_id = finish(sites["end"].start())[1]["flow_run_id"]
    with service.prefect() as api:
        task = {"flow_run_id": flow_run_id, "task_key": "lost", "dynamic_key": "0"}
        made = api.post("/task_runs/", json=task | {"state": {"type": "RUNNING"}}).json()
    assert made["state_type"] == "RUNNING"
    service("service", "stop")
    service("service", "start")
    check_history(service, sites.values())


def test_a_killed_command_cancels_its_run_unless_that_is_being_promoted(service, sites):
    sites = only(sites, *PROCESSES, "log", "lock")
    commands = arm(sites)
    children = [psutil.Process(sites[name].pid_of(name)) for name in PROCESSES]
    for command in commands.values():
        command.kill()
        finish(command)
    eventually(lambda: not alive(children))
    reports = recover(service, sites)
    assert [name for name, report in reports.items() if report["unchanged"]] == ["log"]


def test_a_killed_shell_kernel_or_skill_is_a_fail_that_is_not_cached(service, sites):
    sites = only(sites, *PROCESSES)
    commands = arm(sites)
    for name, site in sites.items():
        os.kill(site.pid_of(name), signal.SIGKILL)
        assert finish(commands[name])[0] == 1
        assert (site.root / "process/LOCKED.json").exists() and site.promotions() == site.before
    recover(service, sites)


def test_a_disk_that_fills_at_any_point_is_the_machines_fault(service, sites):
    sites = only(sites, "journal", "seal", "rename", "log", "latest", "report", "lock")
    for name, command in arm(sites, "full").items():
        status, answer = finish(command)
        assert status == 3 and "No space left" in answer["error"], name
    recover(service, sites)


def test_a_write_that_stops_halfway_is_never_promoted(service, sites):
    sites = only(sites, "seal")
    (command,) = arm(sites).values()
    worker = psutil.Process(service.json("service", "status")["worker_pid"])
    limits = worker.rlimit(resource.RLIMIT_FSIZE)
    worker.rlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        release(sites)
        status, answer = finish(command)
    finally:
        worker.rlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 3 and "File too large" in answer["error"]
    assert not recover(service, sites)["seal"]["unchanged"]


def test_a_folder_that_may_not_be_written_is_named(service, sites):
    folders = {
        "shell": ".chelate/cache/objects",
        "kernel": "process",
        "skill": ".chelate",
        "seal": ".",
        "rename": "results",
        "log": "_broadcast",
    }
    sites = only(sites, *folders)
    commands = arm(sites)
    for name, site in sites.items():
        (site.root / folders[name]).chmod(0o555)
    release(sites)
    answers = {name: finish(command) for name, command in commands.items()}
    answers["seal"] = finish(sites["seal"].start())  # Only a new run writes in the root itself.
    for name, site in sites.items():
        (site.root / folders[name]).chmod(0o755)
    for name, (status, answer) in answers.items():
        assert status == 3 and "Permission denied" in answer["error"], (name, answer)
    recover(service, sites)


@pytest.mark.parametrize("fate", ["deleted", "damaged"])
def test_a_lost_prefect_database_costs_only_the_history(service, sites, fate):
    site, database = sites["end"], service.home / "service/prefect/prefect.db"
    finish(site.start())
    for file in database.parent.glob("prefect.db*") if fate == "deleted" else ():
        file.unlink()
    service("service", "stop")
    if fate == "damaged":
        with closing(sqlite3.connect(database)) as connection:
            query = "SELECT rootpage FROM sqlite_master WHERE name = 'flow_run'"
            (page,) = connection.execute(query).fetchone()
        with database.open("r+b") as stream:
            stream.seek((page - 1) * 4096)
            stream.write(b"?" * 4096)
    status, report = finish(site.start())
    assert (status, report["unchanged"]) == (0, True)
    assert all(gate["cached"] for gate in report["decisions"])


def test_a_few_random_kills_break_nothing():
    script = Path(__file__).parents[2] / "benchmarks/stress.py"
    done = subprocess.run([sys.executable, script, "--kills", "5"], capture_output=True, text=True)
    assert "5 survived" in done.stdout, done.stderr
