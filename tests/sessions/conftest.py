import os
import time

import psutil
import pytest

from chelate.sessions.interpreters import find_interpreter
from chelate.sessions.operations import OPERATIONS
from chelate.sessions.pool import Pool
from chelate.sessions.record import Record
from chelate.sessions.session import Session


@pytest.fixture(scope="session")
def env():
    # Under PYTEST_CURRENT_TEST, ipykernel leaves the output of child processes uncaptured.
    leave = ("PYTEST_CURRENT_TEST", "VIRTUAL_ENV", "CONDA_PREFIX")
    return {name: value for name, value in os.environ.items() if name not in leave}


@pytest.fixture(scope="session")
def pool():
    with Pool() as pool:
        yield pool


@pytest.fixture
def root(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir(exist_ok=True)
    return folder


@pytest.fixture
def kernel(pool, root, env):
    with pool.kernel(find_interpreter(root, env), root, env) as kernel:
        yield kernel


@pytest.fixture
def eventually():
    def eventually(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "it never came true"
            time.sleep(0.01)

    return eventually


@pytest.fixture
def gone():
    def gone(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return gone


class Tools:
    """Calls a session's operations by name, as a front end does."""

    def __init__(self, session, by="agent"):
        self.session, self.by = session, by

    def __getattr__(self, name):
        return lambda **arguments: OPERATIONS[name].perform(self.session, arguments, self.by)

    def add(self, *sources):
        return [self.nb_add_cell(source=source).cell.id for source in sources]

    def run(self, source, **arguments):
        return self.nb_run_cell(cellId=self.add(source)[0], **arguments)


@pytest.fixture
def agent(pool, root, env):
    session = Session("test", root, env, pool, Record())
    yield Tools(session)
    session.close("The test is over.")


@pytest.fixture
def person(agent):
    return Tools(agent.session, "person")
