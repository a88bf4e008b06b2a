"""Drives the installed `chelate` command, and asks its Prefect server."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import httpx

PROGRAM = str(Path(sys.executable).with_name("chelate"))


@dataclass(frozen=True)
class Command:
    home: Path
    cwd: Path | None = None

    @property
    def env(self):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PREFECT_")}
        inherited.pop("VIRTUAL_ENV", None)
        inherited.pop("CONDA_PREFIX", None)
        return inherited | {"CHELATE_HOME": str(self.home), "CHELATE_OFFLINE": "1"}

    def start(self, *arguments, env=None):
        return subprocess.Popen(
            [PROGRAM, *map(str, arguments)],
            cwd=self.cwd or self.home,
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def __call__(self, *arguments, env=None):
        process = self.start(*arguments, env=env)
        stdout, stderr = process.communicate()
        assert "Traceback" not in stderr, stderr
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def json(self, *arguments, status=0, env=None):
        """What the command prints with `--json`, once its exit status is as expected."""
        done = self(*arguments, "--json", env=env)
        assert done.returncode == status, done.stderr or done.stdout
        return json.loads(done.stdout)

    def prefect(self):
        """An HTTP client for the server's API."""
        settings = self.json("env")
        auth = tuple(settings["PREFECT_API_AUTH_STRING"].split(":"))
        return httpx.Client(base_url=settings["PREFECT_API_URL"], auth=auth, timeout=60)


def eventually(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return value


def gates(report):
    return {gate["skill"]: gate for gate in report["decisions"]}
