"""The team's server on PostgreSQL, two workers on one pool, and a Dask cluster."""

import csv
import json
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import httpx
import psutil
import pytest
from command import Command, eventually
from deployed import PYTHON, Server, has_ended

POINTS = 10
# A point says who runs it, waits until the test allows its number, and then says that it is done.
CONFIG = """work_pool = "lab"

[[step]]
name = "fetch"
bash = "echo fetched >> {signals}/fetches; echo 100 > base.txt"
outputs = ["base.txt"]
cache = false

[[step]]
name = "add"
inputs = ["base.txt"]
outputs = ["sum.txt"]
parameters = {{ n = 0 }}
cache = false
bash = '''
echo $$ > {signals}/began-$n
until [ -e {signals}/allow-$n ]; do sleep 0.1; done
echo $((n + $(cat base.txt))) > sum.txt
echo $n >> {signals}/done
'''

[sweep.sums]
grid = {{ n = {values} }}
dask = "{dask}"
"""
SERVER_SCRIPT = str(files("chelate.deployments") / "team/server.sh")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture(scope="module")
def postgresql():
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")), shutil.which("pg_ctl")]
    if not found[0]:
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.getuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            command = [found[0], "-D", f"{folder}/data", "--silent", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True)

        port = free_port()
        control("initdb", "-o", "--username=prefect --auth=trust --no-sync --encoding=UTF8")
        options = f"-h 127.0.0.1 -p {port} -k {folder} -c fsync=off"
        control("start", "-l", f"{folder}/log", "-o", options)
        yield f"postgresql+asyncpg://prefect@127.0.0.1:{port}/postgres"
        control("stop", "-m", "immediate")


@pytest.fixture(scope="module")
def lab(postgresql, tmp_path_factory):
    if not find_spec("prefect_dask"):
        pytest.skip("the extra `dask` is not installed")
    port, scheduler = free_port(), f"tcp://127.0.0.1:{free_port()}"
    url, auth = f"http://127.0.0.1:{port}", "lab:a-password-for-this-test"
    settings = {"PREFECT_API_URL": f"{url}/api", "PREFECT_API_AUTH_STRING": auth}
    server = Server(settings, tmp_path_factory.mktemp("lab"))
    asked = {
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": postgresql,
        "PREFECT_SERVER_API_AUTH_STRING": auth,
        "CHELATE_SERVER_URL": url,
        "CHELATE_SERVER_PORT": str(port),
    }
    quiet = ("--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    worker = ("dask", "worker", scheduler, "--host", "127.0.0.1", "--nthreads", 1, "--no-nanny")

    def answers():
        with suppress(httpx.TransportError):
            return server.http.get("/ready").is_success

    with ExitStack() as stack:
        stack.enter_context(server.running(SERVER_SCRIPT, env=asked))
        stack.enter_context(server.running("dask", "scheduler", "--host", scheduler, *quiet))
        dask_workers = [stack.enter_context(server.running(*worker, *quiet)) for _ in range(2)]
        eventually(answers, 180)
        machines = [Command(tmp_path_factory.mktemp("machine")) for _ in range(2)]
        for machine in machines:
            stack.callback(machine, "service", "stop", env=settings)
        yield SimpleNamespace(
            server=server, settings=settings, dask=scheduler, nodes=dask_workers, machines=machines
        )


def test_the_teams_server_does_not_start_without_a_password():
    env = {"PREFECT_SERVER_DATABASE_CONNECTION_URL": "unused", "CHELATE_SERVER_URL": "unused"}
    done = subprocess.run([SERVER_SCRIPT], env=env, capture_output=True, text=True)
    assert done.returncode and "PREFECT_SERVER_API_AUTH_STRING" in done.stderr


def test_the_teams_server_refuses_strangers(lab):
    assert lab.server.http.post("/deployments/filter", auth=None).status_code == 401
    origin = {"Origin": "http://elsewhere.invalid"}
    assert (
        "access-control-allow-origin" not in lab.server.http.get("/health", headers=origin).headers
    )


def deployed_sweep(lab, write, signals):
    config = CONFIG.format(signals=signals, dask=lab.dask, values=list(range(POINTS)))
    root = write("chelate.toml", PYTHON + config).parent
    calls = [m.start("deploy", "--root", root, "--json", env=lab.settings) for m in lab.machines]
    (name,) = {json.loads(call.communicate()[0])["deployments"]["sweep"] for call in calls}
    return root, name


def waiting_points(signals):
    """By number, the process of each point that has begun and is not allowed to end."""
    texts = {int(file.name[6:]): file.read_text() for file in signals.glob("began-*")}
    waiting = {n: text for n, text in texts.items() if not (signals / f"allow-{n}").exists()}
    found = {}
    for number, text in waiting.items():
        with suppress(ValueError, psutil.NoSuchProcess):
            found[number] = psutil.Process(int(text))
    return {number: process for number, process in found.items() if not has_ended(process)}


def test_cancel_stops_the_points_on_the_cluster(lab, write, tmp_path):
    root, name = deployed_sweep(lab, write, tmp_path)
    run = lab.server.start(name)
    eventually(lambda: waiting_points(tmp_path), 120)
    lab.server.cancel(run)
    eventually(lambda: lab.server.state(run)["type"] == "CANCELLED")
    eventually(lambda: not waiting_points(tmp_path))
    assert not (root / "_sweeps").exists()


@pytest.mark.timeout(600)
def test_a_sweep_outlives_workers_of_both_kinds_with_every_point_once(lab, write, tmp_path):
    def let_two_points_end():
        for number in eventually(lambda: len(p := waiting_points(tmp_path)) == 2 and p, 120):
            (tmp_path / f"allow-{number}").touch()
        eventually(lambda: len(waiting_points(tmp_path)) == 2, 120)

    root, name = deployed_sweep(lab, write, tmp_path)
    run = lab.server.start(name)
    let_two_points_end()
    services = [machine.json("service", "status", env=lab.settings) for machine in lab.machines]
    (holder,) = (n for n, service in enumerate(services) if run in service["active_runs"])
    psutil.Process(services[holder]["worker_pid"]).kill()
    eventually(lambda: lab.server.get(f"/flow_runs/{run}")["run_count"] == 2, 120)
    # Its unit brings it back, and it must not declare the run dead.
    lab.machines[holder].json("run", "multi-dim-manager", "--root", root, env=lab.settings)
    assert lab.server.state(run)["type"] == "RUNNING"
    let_two_points_end()
    lab.nodes[0].kill()
    eventually(lambda: len(waiting_points(tmp_path)) == 1)
    for number in range(POINTS):
        (tmp_path / f"allow-{number}").touch()
    assert lab.server.final_state(run, 180)["name"] == "Passed"

    assert sorted(map(int, (tmp_path / "done").read_text().split())) == list(range(POINTS))
    assert (tmp_path / "fetches").read_text() == "fetched\n"
    with (root / "_sweeps/sums/table.csv").open() as table:
        rows = [(row["n"], row["sum.txt"], row["status"]) for row in csv.DictReader(table)]
    assert rows == [(str(n), str(100 + n), "PASS") for n in range(POINTS)]
    assert len((root / "_sweeps/sums/audit.jsonl").read_text().splitlines()) == 1
