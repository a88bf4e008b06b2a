"""What `chelate init` lays down."""

from pathlib import Path

import chelate
from chelate.errors import UsageError

_TEMPLATE = Path(chelate.__file__).parent / "workspace_template"
_FOLDERS = ("material/initial", "material/downloaded", "process", "results", "_broadcast", "skills")


def lay_down(root: Path) -> list[str]:
    """Create what is missing, and return the names of that."""
    created = []
    try:
        for name in _FOLDERS:
            if not (root / name).is_dir():
                (root / name).mkdir(parents=True)
                created.append(f"{name}/")
        for file in sorted(_TEMPLATE.glob("*.toml")):
            if not (root / file.name).exists():
                (root / file.name).write_bytes(file.read_bytes())
                created.append(file.name)
    except (FileExistsError, NotADirectoryError) as problem:
        raise UsageError(
            f"{problem.filename} is needed as a folder, but a file is in the way."
        ) from None
    return created


def lay_down_skill(root: Path, name: str) -> Path:
    """A small working gate in the workspace's `skills/`, to be changed into the user's own."""
    folder = root / "skills" / name.replace("-", "_")
    if folder.exists():
        raise UsageError(f"{folder} exists already.")
    folder.mkdir(parents=True)
    for file in filter(Path.is_file, (_TEMPLATE / "skill").iterdir()):
        (folder / file.name).write_text(file.read_text().replace("NAME", name))
    return folder
