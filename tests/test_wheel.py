"""The wheel, in an environment of its own that borrows this one's libraries."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
from command import Command

CHECKOUT = Path(__file__).parents[1]
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    build = ["uv", "build", "--offline", "--no-build-isolation", "--out-dir", folder, CHECKOUT]
    subprocess.run([sys.executable, "-m", *build, "--python", sys.executable], check=True)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_of_the_package_and_no_other(wheel):
    files = {
        Path(parent, name).relative_to(CHECKOUT).as_posix()
        for parent, _, names in os.walk(CHECKOUT / "chelate", followlinks=True)
        for name in names
        if "__pycache__" not in parent
    }
    assert "chelate/examples/pendulum/material/initial/swing.mp4" in files
    assert {
        name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name
    } == files


def test_it_works_beside_a_projects_own_flows_in_an_awkward_path(wheel, tmp_path):
    prefix, root = tmp_path / "我的 env", tmp_path / "我的 project"
    venv.create(prefix, symlinks=True)
    install = ["uv", "pip", "install", "--offline", "--no-deps", "--python", prefix, wheel]
    subprocess.run([sys.executable, "-m", *install], check=True)
    (site,) = prefix.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (root / "flows").mkdir(parents=True)
    for name in ("flows/__init__.py", "tasks.py"):
        (root / name).write_text("raise RuntimeError('this is the user\\'s own')")
    where = {"cwd": root, "env": Command(tmp_path / "home").env, "text": True}

    def chelate(*arguments):
        return json.loads(
            subprocess.check_output([prefix / "bin/chelate", *arguments, "--json"], **where)
        )

    try:
        chelate("init", "--example", "kinetics")
        report = chelate("pipeline", "--selected", "step:fit")
        assert {gate["status"] for gate in report["decisions"]} == {"PASS"}
        assert (root / "process/fit/analysis/fit.json").is_file()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([prefix / "bin/chelate", "mcp"], **pipes, **where) as server:
            print(json.dumps(HELLO), file=server.stdin, flush=True)
            assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "chelate"
    finally:
        chelate("service", "stop")
