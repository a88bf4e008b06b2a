"""A document as it was at earlier commits."""

import os
import posixpath
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from chelate.readers.source import Files, Input

# A repository's configuration can name programs to run. These settings outrank it, and the
# commands below use no filter, hook or diff driver.
_SETTINGS = ["core.fsmonitor=false", "log.showSignature=false", "log.mailmap=false"]
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}


@dataclass(frozen=True)
class Commit:
    id: str
    label: str
    path: str
    """The document's path then."""


def commits_of(root: Path, path: str, parts: Sequence[str], most: int) -> list[Commit]:
    """The latest commits that changed the document or its parts, oldest first."""
    log = _git(
        root,
        *("log", f"-{most}", "--first-parent", "--format=%x01%H %as %s", "--name-only", "-z"),
        *("--relative", "--no-ext-diff", "--no-textconv", "--no-color", "--encoding=UTF-8"),
        # Git can follow only one file through renames.
        *(["--no-follow"] if parts else ["--follow"]),
        *("--", path, *parts),
    )
    commits = []
    for entry in (log or b"").decode(errors="replace").split("\1")[1:]:
        heading, *names = (field.lstrip("\n") for field in entry.split("\0"))
        name, _, about = heading.partition(" ")
        then = path if parts else next(filter(None, names), path)
        commits.append(Commit(name, f"{name[:7]} {about[:80]}", then))
    return commits[::-1]


class FilesAt(Files):
    """The project at a commit. A file is copied into `scratch` when a reader asks for it."""

    def __init__(self, repository: Path, commit: str, scratch: Path) -> None:
        super().__init__(scratch / commit)
        self._repository = repository
        self._commit = commit

    def locate(self, path: str) -> Input | None:
        path = posixpath.normpath(path)
        if path not in self.reads and not path.startswith(("/", "../")) and "\0" not in path:
            content = _git(self._repository, "cat-file", "blob", f"{self._commit}:./{path}")
            if content is not None:
                (self.root / path).parent.mkdir(parents=True, exist_ok=True)
                (self.root / path).write_bytes(content)
        return super().locate(path)


def _git(root: Path, *arguments: str) -> bytes | None:
    """What it printed, or None if there is no git, no repository or no such file."""
    if not (git := shutil.which("git")):
        return None
    settings = [part for setting in _SETTINGS for part in ("-c", setting)]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    done = subprocess.run(
        [git, "--no-pager", "--literal-pathspecs", *settings, *arguments],
        cwd=root,
        env=inherited | _ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    return None if done.returncode else done.stdout
