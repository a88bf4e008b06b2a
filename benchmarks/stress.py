"""Kills parts of a running service at random, or soaks it, and checks what must hold.

python benchmarks/stress.py --kills 200 --seed 1
python benchmarks/stress.py --kills 0 --runs 1000 --cells 10000
"""

import argparse
import random
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
from harness import REPOSITORY, bench

from chelate.agent import Client

sys.path.append(str(REPOSITORY / "tests" / "support"))
from command import Command, eventually
from wreckage import Site, alive, check_history, family, finish, usage, working_in

VICTIMS = ("command", "skill", "kernel", "worker", "server")
_SITES = 3
_SAMPLES = 10


def kill_at_random(chelate: Command, folder: Path, kills: int, seed: int) -> None:
    """Several workspaces have runs under way, and a kill may hit the recovery from the last."""
    choose, hits = random.Random(seed), Counter[str]()
    sites = [Site(chelate, folder, str(number)) for number in range(_SITES)]
    _run_all(sites)
    length = _run_all(sites)
    while hits.total() < kills:
        victim = VICTIMS[hits.total() % len(VICTIMS)]
        earlier = [site.promotions() for site in sites]
        for site in sites:
            site.edit(sound=choose.random() < 0.7)
        hits[victim] += _kill_during_runs(chelate, sites, victim, choose, length)
        for site, promotions in zip(sites, earlier, strict=True):
            site.check_results(promotions)
        if choose.random() < 0.5 or hits.total() == kills:
            taken = _run_all(sites)
            length = min(taken, 1.5 * length)  # A restart says nothing of a run's length.
            assert working_in(sites) == []
            check_history(chelate, sites)
        print(f"{hits.total()} of {kills}: {victim}", file=sys.stderr)
    time.sleep(3)  # The last runs' tasks are yet to be recorded.
    check_history(chelate, sites)
    print(f"| Random kills, seed {seed} | {kills} survived | {dict(hits)} |")


def _kill_during_runs(
    chelate: Command, sites: list[Site], victim: str, choose: random.Random, length: float
) -> bool:
    """False if the victim had ended by itself."""
    running = chelate.json("service", "status")["running"]
    commands = [site.start() for site in sites]
    status = chelate.json("service", "status" if running else "start")
    worker = psutil.Process(status["worker_pid"])
    if victim in ("skill", "kernel"):
        site, command = choose.choice(list(zip(sites, commands, strict=True)))
        eventually(lambda: site.pid_of(victim) or command.poll() is not None, 240)
        time.sleep(choose.uniform(0, 0.1))
        pid = site.pid_of(victim)
    else:
        time.sleep(choose.uniform(0, length))
        pid = choose.choice(commands).pid if victim == "command" else status[f"{victim}_pid"]
    members = family(worker.pid)
    ours = [*members, *psutil.Process().children()]
    targets = [process for process in alive(ours) if process.pid == pid]
    for process in targets:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    for command in commands:
        exit_status, answer = finish(command)
        assert exit_status in (0, 1, 3, -9), answer
    if victim == "worker":
        eventually(lambda: not alive(members))
    return bool(targets)


def _run_all(sites: list[Site]) -> float:
    """An undisturbed run in each workspace. Returns the seconds that they took together."""
    start = time.monotonic()
    for site in sites:
        site.edit()
        site.env["CHELATE_PAUSE"] = "0.1"
    for exit_status, answer in map(finish, [site.start() for site in sites]):
        assert exit_status == 0, answer
    taken = time.monotonic() - start
    for site in sites:
        site.check_results()
        site.check_recovered()
    return taken


def soak(chelate: Command, folder: Path, runs: int, cells: int) -> None:
    """One run in ten has an edit, and one in fifty fails. The cells are an agent's session's."""
    site = Site(chelate, folder, "soak")
    status = chelate.json("service", "start")
    print("| Runs | Cells | Worker: MB, threads, descriptors | Server | All its processes |")
    print("|---|---|---|---|---|")
    with Client(site.root, "soak") as session:
        cell = session.nb_add_cell(source="x = globals().get('x', 0) + 1; print(x)").cell
        for sample in range(1, _SAMPLES + 1):
            for number in range(runs * (sample - 1) // _SAMPLES, runs * sample // _SAMPLES):
                if number % 10 == 0:
                    sound = number % 50 != 40
                    site.edit(sound)
                exit_status, answer = finish(site.start())
                assert exit_status == (0 if sound else 1), answer
            for _ in range(cells // _SAMPLES):
                session.nb_run_cell(cell.id)
            members = alive(family(status["worker_pid"]))
            groups = members[:1], [psutil.Process(status["server_pid"])], members
            counts = f"{runs * sample // _SAMPLES} | {cells // _SAMPLES * sample}"
            print(
                f"| {counts} | {' | '.join(', '.join(map(str, usage(g))) for g in groups)} |",
                flush=True,
            )
    site.check_results()
    with chelate.prefect() as api:
        eventually(lambda: api.post("/task_runs/count", json={}).json() >= cells + 3 * runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"kills": 200, "seed": 1, "runs": 0, "cells": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args()
    with bench() as folder:
        chelate = Command(folder / "home", folder)
        if arguments.kills:
            kill_at_random(chelate, folder, arguments.kills, arguments.seed)
        if arguments.runs or arguments.cells:
            soak(chelate, folder, arguments.runs, arguments.cells)


if __name__ == "__main__":
    main()
