"""Which files a session's tools may touch."""

import os
from pathlib import Path

from chelate.errors import UsageError
from chelate.workspace.atomic import write_atomically
from chelate.workspace.layout import ENGINE_FOLDERS, WAIVERS


def readable(root: Path, path: str | Path) -> Path:
    """The real file that a path names, relative to the workspace unless it is absolute."""
    if "\0" in str(path):
        raise UsageError("A path cannot hold a NUL character.")
    file = Path(os.path.realpath(root / path))
    if not file.is_relative_to(root):
        raise UsageError(f"{path} is outside the workspace {root}.")
    return file


def writable(root: Path, path: str | Path) -> Path:
    file = readable(root, path)
    top = "".join(file.relative_to(root).parts[:1]).casefold()
    # Either may be a link to another place in the workspace.
    if top == WAIVERS or file == (root / WAIVERS).resolve():
        raise UsageError(f"Only a person changes {WAIVERS}, with `chelate waive`.")
    if top in ENGINE_FOLDERS or any(
        file.is_relative_to((root / name).resolve()) for name in ENGINE_FOLDERS
    ):
        raise UsageError(f"{path} is written by the pipeline alone. Change its source instead.")
    return file


def shown(root: Path, file: Path) -> str:
    return str(file.relative_to(root) if file.is_relative_to(root) else file)


def rewrite(file: Path, content: bytes) -> None:
    """Write atomically, keeping the mode of a file that is there."""
    if not file.exists():
        write_atomically(file, content)
        return
    mode = file.stat().st_mode & 0o7777
    if not mode & 0o222:
        raise UsageError(f"{file} is read-only.")
    write_atomically(file, content, mode=mode)
    file.chmod(mode)
