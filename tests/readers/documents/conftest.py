import pytest

from chelate.readers.documents import read_document
from chelate.readers.source import Input


@pytest.fixture
def read(write, tmp_path):
    """Writes a file into the project and reads it as a document."""
    return lambda name, content: read_document(Input.of(write(name, content), tmp_path / "project"))
