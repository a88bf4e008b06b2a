import os
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest
from command import Command
from hypothesis import settings

from chelate.testing import try_skill

os.environ["CHELATE_OFFLINE"] = "1"
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def corpus():
    """Real research files, whose licences keep them out of this repository."""
    folder = os.environ.get("CHELATE_CORPUS")
    if not folder:
        pytest.skip("CHELATE_CORPUS does not name a folder of real research files")
    return Path(folder).resolve()


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes to a path in the test's project folder, and returns the file."""

    def write(name, content):
        file = tmp_path / "project" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    return write


@pytest.fixture
def trial(tmp_path):
    """Runs a skill in this process: `trial("data-profiler", file, sheet="B")`."""
    numbers = count()

    def trial(skill, *inputs, root=None, **options):
        return try_skill(skill, inputs, tmp_path / f"output-{next(numbers)}", options, root=root)

    return trial


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """The command line on a real service, which all tests of this process share."""
    command = Command(tmp_path_factory.mktemp("home"))
    yield command
    command("service", "stop")


@pytest.fixture
def chelate(service, tmp_path):
    """The command line in the test's project folder, which `write` fills."""
    (tmp_path / "project").mkdir(exist_ok=True)
    return replace(service, cwd=tmp_path / "project")


@pytest.fixture
def own_service(chelate, tmp_path_factory):
    """Like `chelate`, for a test that stops or kills its service. A start takes seconds."""
    command = replace(chelate, home=tmp_path_factory.mktemp("home"))
    yield command
    command("service", "stop")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _unless_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _unless_skipped((yield))


def _unless_skipped(report):
    """CI installs every system package, so a skip there is a hole in the tests."""
    if report.skipped and os.environ.get("CHELATE_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"It may not skip: {report.longrepr}"
    return report
