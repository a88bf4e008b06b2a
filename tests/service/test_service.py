"""The resident service, and the facts about Prefect that it rests on."""

import json
import os
import signal
import socket
import stat
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import httpx
import psutil
import pytest
from browser import chromium, laptop
from command import eventually, gates
from playwright.sync_api import expect
from projects import SOUND, TABLE, bash, config, notebook

from chelate.errors import EngineError
from chelate.service.address import Address
from chelate.service.client import Connection


@pytest.fixture
def project(write):
    write("material/data.csv", TABLE)
    write("material/paper.md", SOUND)
    return write("chelate.toml", "").parent


def children_of(api, flow_run_id):
    family = {"flow_runs": {"parent_flow_run_id": {"any_": [flow_run_id]}}}
    return {run["name"]: run for run in api.post("/flow_runs/filter", json=family).json()}


def of_run(api, kind, flow_run):
    return api.post(
        f"/{kind}/filter", json={"flow_runs": {"id": {"any_": [flow_run["id"]]}}}
    ).json()


def test_the_server_is_private(chelate):
    status = chelate.json("service", "start")
    listening = [
        c.laddr.ip
        for c in psutil.Process(status["server_pid"]).net_connections()
        if c.status == "LISTEN"
    ]
    assert listening == ["127.0.0.1"]
    assert httpx.post(f"{status['api_url']}/flow_runs/filter").status_code == 401
    foreign = httpx.get(f"{status['api_url']}/health", headers={"Origin": "http://other.example"})
    assert "access-control-allow-origin" not in foreign.headers
    with chelate.prefect() as api:
        assert api.get("/admin/settings").json()["server"]["analytics_enabled"] is False
    for name in ("", "socket", "server.json"):
        assert not (chelate.home / "service" / name).stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)


def test_the_exports_of_env_still_mean_the_same_service(chelate):
    ours = chelate.json("service", "start")
    assert chelate.json("service", "status", env=chelate.json("env")) == ours


def test_nothing_is_lost_when_the_service_stops_straight_after_a_run(
    own_service, project, write, tmp_path
):
    user = {"HOME": str(tmp_path / "user"), "PREFECT_HOME": str(tmp_path / "user/.prefect")}
    write("many.ipynb", notebook(*(f"x = {n}" for n in range(180))))
    write(
        "chelate.toml",
        config({"name": "many", "notebook": "many.ipynb"}, bash("say", "echo hello")),
    )
    report = own_service.json("pipeline", env=user)
    status = own_service.json("service", "status")
    family = psutil.Process(status["worker_pid"]).children(recursive=True)
    assert own_service.json("service", "stop")["running"] is False
    eventually(lambda: not any(p.is_running() and p.status() != "zombie" for p in family))
    assert not (tmp_path / "user/.prefect").exists()
    assert "503" not in Path(status["log"]).read_text()

    with own_service.prefect() as api:
        assert str(api.base_url).rstrip("/") == status["api_url"]
        stages = children_of(api, report["flow_run_id"])
        assert stages.keys() == {"analysis", "gates", "processors"}
        tasks = {
            task["name"]: task["state_type"]
            for task in of_run(api, "task_runs", stages["analysis"])
        }
        expected = ["step:many", "step:say", "echo hello", *(f"cell {n + 1}" for n in range(180))]
        assert tasks == dict.fromkeys(expected, "COMPLETED")
        artifacts = {a["description"]: a["data"] for a in of_run(api, "artifacts", stages["gates"])}
        gated = [gate for gate in report["decisions"] if gate["stage"] == "gates"]
        assert artifacts.keys() == {f"{gate['status']}: {gate['skill']}" for gate in gated}
        assert "](data:image/png;base64," in artifacts["PASS: data-profiler"]
        logs = api.post("/logs/filter", json={"logs": {"text": {"query": "hello"}}}).json()
        assert "hello\n" in [log["message"] for log in logs]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_ending_the_command_cancels_the_run_and_its_children(chelate, project, write, how):
    pid = project / "pid"
    write("chelate.toml", config(bash("wait", f"sleep 600 & echo $! > {pid}; wait")))
    command = chelate.start("pipeline", "--json")
    sleeper = psutil.Process(int(eventually(lambda: pid.exists() and pid.read_text())))
    command.send_signal(how)
    stdout, _ = command.communicate()
    if how == signal.SIGINT:
        assert (command.returncode, json.loads(stdout)["terminated_by"]) == (130, "cancellation")
    eventually((project / "process/LOCKED.json").exists)
    eventually(lambda: not sleeper.is_running() or sleeper.status() == "zombie")
    flow_run_id = json.loads((project / "process/LOCKED.json").read_text())["flow_run_id"]
    with chelate.prefect() as api:
        eventually(lambda: api.get(f"/flow_runs/{flow_run_id}").json()["state_type"] == "CANCELLED")
        assert children_of(api, flow_run_id)["analysis"]["state_type"] == "CANCELLED"


def test_a_changed_chelate_refuses_while_busy_and_an_idle_service_exits(
    own_service, project, write
):
    unpinned = {"CHELATE_PINNED": ""}
    write("chelate.toml", config(bash("wait", f"touch {project}/began; sleep 600")))
    command = own_service.start("pipeline", env=unpinned)
    eventually((project / "began").exists)
    old = own_service.json("service", "status")["worker_pid"]
    with Connection(str(project), own_service.env) as newer:
        newer._stamp = "of other code"
        with pytest.raises(EngineError, match="has a run"):
            newer.call("ready")
    command.send_signal(signal.SIGINT)
    command.communicate()
    assert command.returncode == 130
    eventually(lambda: not own_service.json("service", "status")["running"])
    new = own_service.json("service", "start", env={"CHELATE_IDLE_SECONDS": "1"})["worker_pid"]
    assert new != old
    eventually(lambda: not psutil.pid_exists(new) or psutil.Process(new).status() == "zombie")


def test_a_request_that_an_ending_service_never_began_goes_to_the_next(own_service):
    address = Address(own_service.env)
    address.folder.mkdir(parents=True, exist_ok=True)
    with socket.create_server(address.socket, family=socket.AF_UNIX) as ending:
        command = own_service.start("service", "start", "--json")
        connection, _ = ending.accept()
    with connection:
        assert b"operation" in connection.recv(1 << 20)
    assert json.loads(command.communicate(timeout=120)[0])["running"]


def test_the_users_own_server_is_used_when_they_name_one(chelate, project, tmp_path_factory):
    """To a service with another home, this one's server is like any user's own."""
    access = chelate.json("env")
    guest = replace(chelate, home=tmp_path_factory.mktemp("guest") / ("long-" * 20))
    try:
        report = guest.json("pipeline", env=access)
        assert guest.json("service", "status", env=access)["server_pid"] is None
    finally:
        guest("service", "stop", env=access)
    assert gates(report)["data-profiler"]["status"] == "PASS"
    with chelate.prefect() as api:
        assert api.get(f"/flow_runs/{report['flow_run_id']}").json()["state_name"] == "Promoted"


def test_the_ui_shows_a_runs_stages_tasks_and_artifacts(chelate, project):
    report, access = chelate.json("pipeline"), chelate.json("ui")
    with chromium() as browser, laptop(browser, base_url=access["url"]) as page:
        page.goto("/")
        page.locator("input[type=password]").fill(access["password"])
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Deployments").first.wait_for()
        page.goto(f"/v2/runs/flow-run/{report['flow_run_id']}")
        page.get_by_role("tab", name="Subflow Runs").click()
        page.get_by_role("link", name="gates", exact=True).click()
        page.get_by_role("tab", name="Task Runs").click()
        expect(page.get_by_role("link", name="quantitative-validator")).to_be_visible()
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("chelate-data-profiler").first.click()
        expect(page.get_by_role("heading", name="data-profiler: PASS").first).to_be_visible()
        expect(page.locator("img[src^='data:image/png']").first).to_be_visible()


def test_a_first_check_prunes_its_own_old_runs_and_nothing_else(own_service, project, tmp_path):
    neighbours = [tmp_path / "temporary" / f"a{number}" for number in range(15)]
    neighbours.append(own_service.home / "scratch/99999999")
    for folder in neighbours:
        folder.mkdir(parents=True)
    env = {"TMPDIR": str(tmp_path / "temporary")}
    runs = Path(own_service.json("check", ".", env=env)["process"]).parent
    neighbours.append(runs / "0-mine")
    neighbours[-1].mkdir()
    for _ in range(12):
        own_service.json("check", "material/data.csv")
    assert all(folder.is_dir() for folder in neighbours)
    assert len(list(runs.glob("2*"))) == 11


def test_the_flow_runs_when_it_is_called_from_python(chelate, project, tmp_path):
    script = f"from chelate.flows.pipeline import pipeline; pipeline({str(project)!r})"
    env = chelate.env | chelate.json("env") | {"PREFECT_HOME": str(tmp_path), "DO_NOT_TRACK": "1"}
    subprocess.run([sys.executable, "-c", script], env=env, check=True, capture_output=True)
    assert os.path.isdir(project / "results/latest")
