"""What a notebook or script does with files, as far as its text shows."""

import posixpath
from dataclasses import dataclass, field

UNKNOWN = "*"
"""Stands for a value, or for the part of a path, that only running the code would give."""
ROOT = "\0"
"""Starts a path that the code builds from its own place, such as from `__file__`."""


@dataclass
class Usage:
    """Paths are relative to the workspace. One that is True is used whenever the code runs."""

    folder: str
    """The working folder."""
    reads: dict[str, bool] = field(default_factory=dict)
    writes: dict[str, bool] = field(default_factory=dict)
    imports: set[str] = field(default_factory=set)
    """The project's own source files that it loads."""
    reads_more: bool = False
    writes_more: bool = False
    reads_outside: bool = False
    obstacle: str = ""
    """Why it cannot run unattended in a copy of the project."""

    def read(self, name: str, *, sure: bool) -> None:
        path = self.locate(name)
        if "://" in name:
            self.reads_outside |= sure
        elif is_vague(path):
            self.reads_more = True
        elif path not in self.writes:
            self.reads[path] = sure or self.reads.get(path, False)

    def write(self, name: str, *, sure: bool) -> None:
        path = self.locate(name)
        if is_outside(path) or "://" in name or "\\" in name:
            self.obstacle = f"it writes to {name.lstrip(ROOT)}, which is not a path in the project"
        elif is_vague(path):
            self.writes_more = True
        else:
            self.writes[path] = sure or self.writes.get(path, False)

    def locate(self, name: str) -> str:
        if ROOT in name:
            return posixpath.normpath(name.rpartition(ROOT)[2].lstrip("/"))
        if name.startswith(UNKNOWN + "/") or name == UNKNOWN or is_absolute(name):
            return name
        return posixpath.normpath(posixpath.join(self.folder, name))


def is_absolute(path: str) -> bool:
    return path.startswith(("/", "~")) or path[1:2] == ":"


def is_outside(path: str) -> bool:
    return is_absolute(path) or path.split("/")[0] == ".."


def is_vague(path: str) -> bool:
    """A pattern such as `figures/*.png` is worth declaring, and `*/table.csv` is not."""
    return path.startswith(UNKNOWN) or path.endswith(UNKNOWN) or path == "."
