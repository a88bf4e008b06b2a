"""What `chelate init` lays down."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

import chelate
from chelate.errors import UsageError
from chelate.workspace.layout import CONFIG
from chelate.workspace.patterns import find

_TEMPLATE = Path(chelate.__file__).parent / "workspace_template"
_EXAMPLES = Path(chelate.__file__).parent / "examples"
_FOLDERS = ("material/initial", "material/downloaded", "process", "results", "_broadcast", "skills")


def lay_down(root: Path, python: str | None = None) -> list[str]:
    """Create what an empty workspace lacks, and return the names of that."""
    config = (_TEMPLATE / CONFIG).read_text()
    if python:
        line = f"python = {json.dumps(python, ensure_ascii=False)}"
        config = re.sub(r"(?m)^# python = .*", lambda _: line, config)
    return create(root, {f"{name}/": b"" for name in _FOLDERS} | {CONFIG: config.encode()})


def lay_down_example(root: Path, name: str) -> list[str]:
    names = sorted(config.parent.name for config in _EXAMPLES.glob(f"*/{CONFIG}"))
    if name not in names:
        raise UsageError(f"There is no example named {name!r}. There are: {', '.join(names)}.")
    folder = _EXAMPLES / name
    files = {path: (folder / path).read_bytes() for path in find(folder, ["."])}
    if taken := [path for path in files if os.path.lexists(root / path)]:
        raise UsageError(f"{root / taken[0]} exists already. Give the example a new folder.")
    return create(root, files)


def create(root: Path, contents: Mapping[str, bytes]) -> list[str]:
    """Write each file, or folder if it ends in a slash, that is missing. Returns their names."""
    created = [name for name in contents if not os.path.lexists(root / name)]
    try:
        for name in created:
            if name.endswith("/"):
                (root / name).mkdir(parents=True)
            else:
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_bytes(contents[name])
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
