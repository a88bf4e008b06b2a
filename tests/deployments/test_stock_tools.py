import json
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from unittest.mock import Mock
from uuid import uuid4

import pytest
from command import eventually
from deployed import PYTHON, has_ended, waiting_cell, waiting_project
from projects import notebook

from chelate.engine.caller import Caller
from chelate.flows import progress

COUNTING = PYTHON + '[[step]]\nname = "count"\nparameters = {n = 2}\nbash = "echo $n > n.txt"\n'


def last_report(root):
    return json.loads(max(root.glob("results/pipeline_report_*.json")).read_text())


def test_deploying_twice_gives_the_same_typed_and_described_deployments(deploy, server, write):
    write("chelate.toml", COUNTING)
    names = deploy()
    first = {key: server.deployment(name) for key, name in names.items()}
    assert deploy() == names
    stages = {"ingest", "analysis", "gates", "processors"}
    assert set(names) == {"pipeline", "notebook", "sweep", *stages}
    for key, name in names.items():
        assert server.deployment(name)["id"] == first[key]["id"]
        for schema in first[key]["parameter_openapi_schema"]["properties"].values():
            assert schema["description"] and {"type", "anyOf"} & schema.keys()
    path = f"/deployments/{first['pipeline']['id']}/create_flow_run"
    assert server.http.post(path, json={"parameters": {"mode": "z"}}).is_client_error


def test_the_stock_command_runs_a_deployment_with_parameters(deploy, server, write):
    root = write("chelate.toml", COUNTING).parent
    command = ["prefect", "deployment", "run", deploy()["pipeline"], "--param", "intent=a test"]
    assert "Promoted" in server.run(*command, "--watch", "--watch-interval", "1")
    assert eventually((root / "results/latest/count/n.txt").exists)
    assert eventually(lambda: not (root / ".chelate/journal.json").exists())
    assert last_report(root)["intent"] == "a test"


def test_run_deployment_runs_a_notebook_and_a_sweep_and_neither_promotes(deploy, server, write):
    root = write("chelate.toml", COUNTING).parent
    write("a.ipynb", notebook(("x = 1", "parameters"), "open('x.txt', 'w').write(str(x * 2))"))
    names = deploy()
    jobs = {
        names["notebook"]: {"path": "a.ipynb", "parameters": {"x": 21}},
        names["sweep"]: {"grid": {"n": [3, 4]}},
    }
    script = (
        "from prefect.deployments import run_deployment\n"
        f"for name, parameters in {jobs!r}.items():\n"
        "    print(run_deployment(name, parameters=parameters, poll_interval=0.2).state.name)"
    )
    assert server.run(sys.executable, "-c", script).split() == ["Passed", "Passed"]
    assert next(root.glob(".chelate/runs/*/one-notebook/x.txt")).read_text() == "42"
    assert (root / "_sweeps/grid/table.csv").read_text().count("PASS") == 2
    assert not (root / "results").exists()


def assert_cancel_kills_and_locks(server, name, root, signals):
    run = server.start(name)
    cell = waiting_cell(signals)
    server.cancel(run)
    eventually(lambda: has_ended(cell))
    eventually(lambda: server.state(run)["type"] == "CANCELLED")
    eventually((root / "process/LOCKED.json").exists)
    assert json.loads((root / "process/LOCKED.json").read_text())["terminated_by"] == "cancellation"
    assert not list(root.glob("results/promoted_*"))


def test_cancel_kills_the_cell_and_locks_process(deploy, server, write, tmp_path):
    root = waiting_project(write, tmp_path)
    assert_cancel_kills_and_locks(server, deploy()["pipeline"], root, tmp_path)


def test_suspending_a_run_halfway_cancels_it(deploy, server, write, tmp_path, monkeypatch):
    def suspend(run):
        script = f"import prefect; prefect.suspend_flow_run(flow_run_id='{run}')"
        server.run(sys.executable, "-c", script)

    monkeypatch.setattr(server, "cancel", suspend)
    root = waiting_project(write, tmp_path)
    assert_cancel_kills_and_locks(server, deploy()["pipeline"], root, tmp_path)


def test_a_long_run_gets_a_progress_bar(deploy, server, write, tmp_path):
    def bars(run):
        return [each["data"] for each in server.artifacts_of(run) if each["type"] == "progress"]

    waiting_project(write, tmp_path)
    run = server.start(deploy()["pipeline"])
    assert eventually(lambda: bars(run))[0] < 100
    (tmp_path / "go").touch()
    assert server.final_state(run)["name"] == "Promoted"
    eventually(lambda: bars(run) == [100])


def test_a_short_run_sends_no_progress(monkeypatch):
    monkeypatch.setattr(progress, "_EVERY_SECONDS", 3600)
    monkeypatch.setattr(progress, "SyncClientContext", contacts := Mock())
    with progress.showing_progress(uuid4(), Caller()):
        (thread,) = (each for each in threading.enumerate() if each.name == "progress")
    thread.join()
    assert not contacts.mock_calls


@pytest.fixture(scope="module")
def stock_pool(server):
    """A pool that only a stock worker serves."""
    command = ["prefect", "worker", "start", "--type", "process", "--pool", "stock"]
    with server.running(*command, env={"PREFECT_WORKER_QUERY_SECONDS": "1"}):
        eventually(lambda: server.http.get("/work_pools/stock").is_success, 120)
        yield "stock"


def test_a_stock_worker_runs_and_cancels_our_deployment(
    deploy, server, stock_pool, write, tmp_path
):
    root, name = waiting_project(write, tmp_path), deploy()["pipeline"]
    move = {"work_pool_name": stock_pool, "work_queue_name": "default"}
    server.http.patch(f"/deployments/{server.deployment(name)['id']}", json=move).raise_for_status()
    assert_cancel_kills_and_locks(server, name, root, tmp_path)
    (tmp_path / "go").touch()
    run = server.start(name)
    assert server.final_state(run)["name"] == "Promoted"
    assert server.get(f"/flow_runs/{run}")["work_pool_name"] == stock_pool
    eventually((root / "results/latest").exists)


def test_stock_deploy_registers_what_chelate_deploy_does(deploy, server, stock_pool, write):
    root = write("chelate.toml", COUNTING).parent
    file = str(files("chelate.deployments") / "prefect.yaml")
    env = {"CHELATE_NAME": "study", "CHELATE_POOL": stock_pool, "PWD": str(root)}
    command = ["prefect", "--no-prompt", "deploy", "--all", "--prefect-file", file]
    server.run(*command, cwd=root, env=env)
    for key, name in deploy().items():
        suffix = "" if key == "pipeline" else f"-{key}"
        theirs = server.deployment(f"{name.partition('/')[0]}/study{suffix}")
        ours, schema = server.deployment(name), "parameter_openapi_schema"
        assert theirs["parameters"] == ours["parameters"]
        assert theirs[schema]["properties"] == ours[schema]["properties"]
    run = server.start("chelate-sweep/study-sweep", grid={"n": [5, 6]})
    assert server.final_state(run)["name"] == "Passed"


@pytest.fixture
def receiver():
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            received.append(body)
            time.sleep(1 if body["event"] == "chelate.run.locked" else 0.3)  # The calls overlap.
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_port}/hook", received
        listener.shutdown()


def test_the_webhook_hears_of_a_promotion_a_failed_gate_and_a_lock(
    chelate, server, receiver, write
):
    url, received = receiver
    server.run(sys.executable, "-m", "chelate.deployments.webhook", url)
    root = write("chelate.toml", COUNTING).parent
    chelate.json("pipeline")
    write("chelate.toml", """[[step]]\nname = "bad"\nbash = '''echo '"<a> {{ 1 }}'; exit 3'''""")
    chelate.json("pipeline", status=1)

    def heard():
        return {each["event"]: each for each in received if each["details"]["root"] == str(root)}

    eventually(lambda: len(heard()) == 3)
    actions = {
        "event": {"name": [f"prefect.automation.action.{end}" for end in ("executed", "failed")]}
    }
    eventually(lambda: server.post("/events/filter", filter=actions)["total"] >= 3)
    ends = {each["event"] for each in server.post("/events/filter", filter=actions)["events"]}
    assert ends == {"prefect.automation.action.executed"}
    for automation in server.post("/automations/filter"):
        server.http.delete(f"/automations/{automation['id']}")
    assert heard()["chelate.run.promoted"]["text"].startswith("project: PASS. Promoted to results/")
    assert heard()["chelate.gate.failed"]["text"].endswith('status 3: "<a> {{ 1 }}')
    assert heard()["chelate.run.locked"]["details"]["terminated_by"] == "step:bad"
