import shutil
from pathlib import Path

import pytest

from chelate.workspace.layout import Workspace


@pytest.fixture
def stored(tmp_path):
    """A copy of the stored workspace: three promotions, two locked runs and a waiver."""
    original = Path(__file__).parent.parent / "fixtures/format-1"
    shutil.copytree(original, tmp_path / "project", symlinks=True, dirs_exist_ok=True)
    return Workspace(tmp_path / "project")


@pytest.fixture
def bundles(stored):
    return sorted(stored.results.glob("promoted_*"))
