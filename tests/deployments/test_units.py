import plistlib
import shutil
import subprocess
from importlib.resources import files
from pathlib import Path

import pytest

from chelate.service.address import Address
from chelate.service.unit import launchd_unit


def assert_systemd_accepts(unit):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd-analyze is not installed")
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (done.returncode, [s for s in done.stderr.splitlines() if unit.name in s]) == (0, [])


def test_the_installed_unit_is_valid_wherever_home_is(chelate, tmp_path):
    env = {"XDG_CONFIG_HOME": str(tmp_path), "CHELATE_HOME": str(tmp_path / '100% "my" $home')}
    unit = Path(chelate.json("service", "install", env=env | {"MY_TOKEN": "hush"})["unit"])
    if unit.suffix == ".service":
        assert unit.parent == tmp_path / "systemd/user"
        assert "hush" not in unit.read_text()
        assert_systemd_accepts(unit)


def test_the_teams_unit_is_valid():
    assert_systemd_accepts(Path(str(files("chelate.deployments") / "team/prefect-server.service")))


def test_the_launchd_unit_starts_the_service_at_login(tmp_path):
    env = {"CHELATE_HOME": str(tmp_path / "a <b> & c")}
    unit = plistlib.loads(launchd_unit("chelate-service", Address(env), env))
    assert unit["RunAtLoad"] and unit["EnvironmentVariables"] == env
    assert unit["ProgramArguments"][-1] == "chelate.service.main"
