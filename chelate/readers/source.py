"""The files that a skill may read, and the record of which ones it did read."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from chelate.readers.kinds import kinds_of


@dataclass(frozen=True)
class Input:
    """One file of the project.

    `path` is its name in the workspace, which findings use. `file` is where its bytes are:
    elsewhere for a step's output, and for the text or table that ingest `converted` it to.
    """

    path: str
    file: Path
    files: Files = field(repr=False, compare=False)
    step: str | None = None
    converted: bool = False

    @classmethod
    def of(cls, file: Path | str, root: Path | str | None = None) -> Input:
        """A file on disk, in a project that is `root` or else the file's own folder."""
        file = Path(file).absolute()
        files = Files(Path(root).absolute() if root else file.parent)
        return cls(file.relative_to(files.root).as_posix(), file, files)

    @property
    def suffix(self) -> str:
        """The extension, in lower case, of the format that `file` is in."""
        return self.file.suffix.lower()

    @cached_property
    def kinds(self) -> frozenset[str]:
        return kinds_of(self.file)

    def beside(self, name: str) -> Input | None:
        """The file that this one refers to as `name`; see `Files.locate`."""
        return self.files.locate(posixpath.join(posixpath.dirname(self.path), name))


class Files:
    """The project as a skill sees it: the workspace, with steps' outputs laid over it."""

    def __init__(
        self,
        root: Path,
        outputs: Mapping[str, Sequence[str]] | None = None,
        *,
        follow_links: bool = False,
    ) -> None:
        """`outputs` gives the step and the file for a path.

        `follow_links` is for the user's own workspace, whose data may be on another disk.
        """
        self.root = root
        self._outputs = outputs or {}
        self._follow_links = follow_links
        self.reads: dict[str, Path | None] = {}

    def locate(self, path: str) -> Input | None:
        """The file at a workspace path, or None if it is absent or lies outside the project.

        Hits and misses are both recorded, so a cached result lapses when either changes.
        """
        path = posixpath.normpath(path)
        if posixpath.isabs(path) and Path(path).is_relative_to(self.root):
            path = Path(path).relative_to(self.root).as_posix()
        found = self._find(path)
        self.reads[path] = found.file if found else None
        return found

    def _find(self, path: str) -> Input | None:
        if path in self._outputs:
            step, file = self._outputs[path]
            return Input(path, Path(file), self, step=step)
        target = self.root / path
        if posixpath.isabs(path) or path.split("/")[0] == "..":
            return None
        try:
            inside = target.is_file() and (
                self._follow_links or target.resolve().is_relative_to(self.root.resolve())
            )
        except (OSError, ValueError):  # Too long for a file's name, or it holds a NUL.
            return None
        return Input(path, target, self) if inside else None
