import pytest
from deployed import Server


@pytest.fixture(scope="session")
def server(service, tmp_path_factory):
    return Server(service.json("env"), tmp_path_factory.mktemp("stock"))


@pytest.fixture
def deploy(chelate, write):
    """Deploys the test's project. At the end, its schedules are taken away again."""
    yield lambda: chelate.json("deploy")["deployments"]
    if any("[schedule]" in file.read_text() for file in chelate.cwd.glob("chelate.toml")):
        write("chelate.toml", "")
        chelate.json("deploy")
