"""A fresh copy of the workspace for one step, holding only what the step's cache key covers."""

import os
import posixpath
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from chelate.workspace.atomic import remove_tree
from chelate.workspace.hashes import sha256_of
from chelate.workspace.patterns import base_of, is_glob

LINKED_FROM_BYTES = 16 << 20
_LEFTOVERS = {"__pycache__", ".ipynb_checkpoints", ".pytest_cache", ".cache"}


@dataclass(frozen=True)
class Supply:
    file: str
    sha256: str
    executable: bool = False


class Mirror:
    def __init__(
        self,
        folder: Path,
        supplies: Mapping[str, Supply],
        folders: Iterable[str],
        outputs: Iterable[str],
    ) -> None:
        self.folder = folder
        self.linked: set[str] = set()
        self._supplies = supplies
        self._as_laid: dict[str, tuple[int, int]] = {}
        remove_tree(folder)
        for_outputs = (base_of(o) if is_glob(o) else posixpath.dirname(o) for o in outputs)
        for name in {"", *folders, *for_outputs, *map(posixpath.dirname, supplies)}:
            os.makedirs(folder / name, exist_ok=True)
        for path, supply in supplies.items():
            self._lay(path, supply)
        # The `here` packages of R and Python would otherwise climb to the real workspace.
        (folder / ".here").touch()

    def written(self) -> tuple[list[str], list[str]]:
        """The files that the step created, and the supplied ones that it changed or removed."""
        present: set[str] = set()
        for parent, folders, names in os.walk(self.folder):
            folders[:] = [name for name in folders if name not in _LEFTOVERS]
            prefix = os.path.relpath(parent, self.folder)
            present.update(name if prefix == "." else f"{prefix}/{name}" for name in names)
        created = present - self._supplies.keys() - {".here"}
        changed = [path for path in self._supplies if path not in present or self._differs(path)]
        return sorted(p for p in created if os.path.isfile(f"{self.folder}/{p}")), changed

    def remove(self) -> None:
        remove_tree(self.folder)

    def _lay(self, path: str, supply: Supply) -> None:
        target = f"{self.folder}/{path}"
        stat = os.stat(supply.file)
        if stat.st_size >= LINKED_FROM_BYTES and not supply.executable:
            os.symlink(supply.file, target)
            self.linked.add(path)
        else:
            shutil.copyfile(supply.file, target)
            if supply.executable or stat.st_mode & 0o100:
                os.chmod(target, 0o755)
            os.utime(target, ns=(stat.st_atime_ns, stat.st_mtime_ns))
        self._as_laid[path] = _state(target)

    def _differs(self, path: str) -> bool:
        file = f"{self.folder}/{path}"
        if not os.path.isfile(file):
            return True
        if _state(file) == self._as_laid[path]:
            return False
        return path in self.linked or sha256_of(file) != self._supplies[path].sha256


def _state(file: str) -> tuple[int, int]:
    stat = os.stat(file)
    return stat.st_mtime_ns, stat.st_size
