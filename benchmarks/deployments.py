"""From creating a deployment run to its first task, beside `flow.serve()` on the same server.

Each side's task is a shell command that leaves a mark. Ours has the whole pipeline before it.

Usage: python benchmarks/deployments.py [ROUNDS]
"""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import httpx
from harness import CHELATE, Side, bench, command, compare
from harness_interfaces import prefect_api

SERVED = """
import subprocess
from prefect import flow, task

@task
def mark():
    subprocess.run("touch {mark}", shell=True)

@flow
def served():
    mark()

if __name__ == "__main__":
    served.serve("peer")
"""
POLL_SECONDS = 10


def side(api: httpx.Client, name: str, mark: Path) -> Side:
    while not (found := api.get(f"/deployments/name/{name}")).is_success:
        time.sleep(0.5)
    deployment, pauses = found.json()["id"], random.Random(name)
    unfinished = {"flow_runs": {"state": {"type": {"any_": ["SCHEDULED", "PENDING", "RUNNING"]}}}}

    def prepare() -> None:
        while api.post("/flow_runs/count", json=unfinished).json():
            time.sleep(0.2)
        mark.unlink(missing_ok=True)
        time.sleep(pauses.uniform(2, 2 + POLL_SECONDS))  # A run comes at any moment of a poll.

    def work() -> None:
        api.post(f"/deployments/{deployment}/create_flow_run", json={}).raise_for_status()
        while not mark.exists():
            time.sleep(0.005)

    return Side(work, prepare)


def main(rounds: int = 7) -> None:
    with bench() as folder:
        root, mark = folder / "project", folder / "mark"
        root.mkdir()
        (root / "chelate.toml").write_text(
            f'[[step]]\nname = "mark"\nbash = "touch {mark}"\ncache = false\n'
        )
        (folder / "served.py").write_text(SERVED.format(mark=mark))
        name = json.loads(command(CHELATE, "deploy", "--json", cwd=root))["deployments"]["pipeline"]
        settings = json.loads(command(CHELATE, "env", "--json"))
        api = prefect_api()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        serving = [sys.executable, "served.py"]
        with subprocess.Popen(serving, cwd=folder, env=os.environ | settings, **quiet) as peer:
            try:
                compare(
                    "From creating a deployment run to its first task",
                    side(api, name, mark),
                    {"flow.serve()": side(api, "served/peer", mark)},
                    target=0.1,
                    rounds=rounds,
                )
            finally:
                peer.terminate()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
