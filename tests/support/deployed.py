"""Small projects to deploy, and the stock Prefect tools pointed at a server."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
from command import eventually
from projects import notebook

TOOLS = Path(sys.executable).parent
PYTHON = f'python = "{sys.executable}"\n'
# It says which process it is, and then waits for a file that may never come.
WAITING_CELL = """import os, pathlib, time
pathlib.Path({signals!r}, "pid").write_text(str(os.getpid()))
while not pathlib.Path({signals!r}, "go").exists():
    time.sleep(0.05)"""


def waiting_project(write, signals):
    write("wait.ipynb", notebook(WAITING_CELL.format(signals=str(signals))))
    return write("chelate.toml", PYTHON + '[[step]]\nname = "wait"\nnotebook = "wait.ipynb"').parent


def waiting_cell(signals):
    """The process of the cell, once it has begun."""
    file = signals / "pid"
    pid = int(eventually(lambda: file.exists() and file.read_text(), 120))
    file.unlink()
    return psutil.Process(pid)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Server:
    def __init__(self, settings, scratch):
        """`settings` are as `chelate env --json` gives them."""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PREFECT_")}
        self.env = inherited | settings
        self.env |= {
            "PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}",
            "CHELATE_HOME": str(scratch / "chelate"),
            "PREFECT_HOME": str(scratch / "prefect"),
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "DO_NOT_TRACK": "1",
        }
        self._scratch = scratch
        auth = tuple(settings["PREFECT_API_AUTH_STRING"].split(":"))
        self.http = httpx.Client(base_url=settings["PREFECT_API_URL"], auth=auth, timeout=60)

    def run(self, *command, cwd=None, env=None):
        done = subprocess.run(
            command, cwd=cwd or self._scratch, env=self.env | (env or {}), capture_output=True
        )
        assert done.returncode == 0, (done.stdout + done.stderr).decode()
        return done.stdout.decode()

    @contextmanager
    def running(self, *command, env=None):
        """A program in the background. At the end it is killed, with all that it has started."""
        with (self._scratch / "background.log").open("ab") as log:
            process = psutil.Popen(
                list(map(str, command)),
                cwd=self._scratch,
                env=self.env | (env or {}),
                stdout=log,
                stderr=log,
            )
        try:
            yield process
        finally:
            children = [] if has_ended(process) else process.children(recursive=True)
            for each in [process, *children]:
                if not has_ended(each):
                    each.kill()
            process.wait()

    def get(self, path):
        return self.http.get(path).raise_for_status().json()

    def post(self, path, **body):
        return self.http.post(path, json=body).raise_for_status().json()

    def deployment(self, name):
        return self.get(f"/deployments/name/{name}")

    def start(self, name, **parameters):
        path = f"/deployments/{self.deployment(name)['id']}/create_flow_run"
        return self.post(path, parameters=parameters)["id"]

    def cancel(self, run):
        self.post(f"/flow_runs/{run}/set_state", state={"type": "CANCELLING"})

    def state(self, run):
        return self.get(f"/flow_runs/{run}")["state"]

    def final_state(self, run, seconds=120):
        ends = ("COMPLETED", "FAILED", "CANCELLED", "CRASHED")
        return eventually(lambda: (state := self.state(run))["type"] in ends and state, seconds)

    def runs_of(self, name, *types):
        """In order of their times, and in a state of one of these types if any are given."""
        wanted = {"deployment_id": {"any_": [self.deployment(name)["id"]]}}
        wanted |= {"state": {"type": {"any_": types}}} if types else {}
        return self.post("/flow_runs/filter", flow_runs=wanted, sort="EXPECTED_START_TIME_ASC")

    def tasks_of(self, run):
        return self.post("/task_runs/filter", task_runs={"flow_run_id": {"any_": [run]}})

    def artifacts_of(self, run):
        return self.post("/artifacts/filter", artifacts={"flow_run_id": {"any_": [run]}})
