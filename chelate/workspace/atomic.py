"""File operations that leave the old state or the new one, whenever they are interrupted."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path


def write_atomically(
    file: Path, content: str | bytes, *, mode: int = 0o666, durable: bool = False
) -> None:
    """`durable` content also survives a loss of power."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft(file)
    try:
        with open(draft, "wb", opener=lambda path, flags: os.open(path, flags, mode)) as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        draft.replace(file)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def link_atomically(link: Path, target: str) -> None:
    draft = _draft(link)
    draft.symlink_to(target)
    draft.replace(link)


def make_parents(folder: Path, names: Iterable[str]) -> None:
    """Make the folders that these files, relative to `folder`, will need."""
    for parent in sorted({name.rpartition("/")[0] for name in names}):
        try:
            os.mkdir(f"{folder}/{parent}")
        except (FileNotFoundError, FileExistsError):
            os.makedirs(f"{folder}/{parent}", exist_ok=True)


def remove_tree(folder: Path) -> None:
    """Remove a folder of the engine's own, read-only parts included. Anything else stays."""
    if folder.is_symlink() or not folder.is_dir():
        return
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        folder.chmod(0o700)
        for parent, names, _ in os.walk(folder):
            for child in (Path(parent, name) for name in names):
                if not child.is_symlink():
                    child.chmod(0o700)
        shutil.rmtree(folder)


def _draft(file: Path) -> Path:
    return file.with_name(f".{file.name[:100]}.{os.urandom(6).hex()}.tmp")
