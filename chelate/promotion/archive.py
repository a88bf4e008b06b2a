"""The last run's `process/`, set aside. If all of it is in `results/`, the next run reuses it."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress

from pydantic import BaseModel

from chelate.workspace.atomic import remove_tree
from chelate.workspace.cache import Cache
from chelate.workspace.layout import Workspace


class _Gate(BaseModel):
    skill: str
    artifacts: list[str]


class _Made(BaseModel):
    """The part of a report that names its files."""

    decisions: list[_Gate]
    reused: list[_Gate]


class Archive:
    """Making one moves `process/` away. It needs the workspace's lock."""

    def __init__(self, workspace: Workspace, run: str) -> None:
        self._workspace = workspace
        self._folder = workspace.archive / f"process_before_{run}"
        self._last = workspace.last_run()
        self._promoted = False
        if workspace.process.is_dir() and any(workspace.process.iterdir()):
            workspace.archive.mkdir(exist_ok=True)
            workspace.process.rename(self._folder)
            with suppress(OSError, ValueError, KeyError):
                self._promoted = json.loads(workspace.index_of(self._last).read_bytes())["promoted"]

    def bring_back(self, files: Mapping[str, str], cache: Cache) -> set[str]:
        """Move back those of `files`, given as name and hash, that are still links into the cache.

        It takes one rename for each gate, where laying them out takes a folder for each input.
        """
        process, back = self._workspace.process, set[str]()
        if not self._promoted or self._folder.is_symlink():
            return back
        folders = set()
        for name in files:
            while (name := name.rpartition("/")[0]) and name not in folders:
                folders.add(name)
        for top in (name for name in folders if "/" not in name):
            if (self._folder / top).is_symlink() or (process / top).exists():
                continue
            try:
                wanted, others = self._sorted_out(top, folders, files, cache)
                (self._folder / top).rename(process / top)
            except OSError:
                continue
            for name in others:
                (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
                (process / name).rename(self._folder / name)
            back |= wanted
        return back

    def drop_if_promoted(self) -> None:
        """It goes only if all of it is in `results/`, and nobody has touched it."""
        if not self._promoted:
            return
        with suppress(OSError, ValueError):
            report = self._workspace.report_of(self._last)
            made = _Made.model_validate_json(report.read_bytes())
            gates = [*made.decisions, *made.reused]
            known = {"report.html", *(name for gate in gates for name in gate.artifacts)}
            known |= {f"gates/{gate.skill}_{self._last}.json" for gate in gates}
            recorded, start = report.stat().st_mtime_ns, len(str(self._folder)) + 1
            files = (f"{up}/{name}" for up, _, names in os.walk(self._folder) for name in names)
            if all(f[start:] in known and os.stat(f).st_mtime_ns <= recorded for f in files):
                remove_tree(self._folder)

    def _sorted_out(
        self, top: str, folders: set[str], files: Mapping[str, str], cache: Cache
    ) -> tuple[set[str], list[str]]:
        wanted, others, pending = set(), [], [top]
        while pending:
            parent = pending.pop()
            with os.scandir(f"{self._folder}/{parent}") as entries:
                for entry in entries:
                    name = f"{parent}/{entry.name}"
                    if name in folders and entry.is_dir(follow_symlinks=False):
                        pending.append(name)
                    elif name in files and entry.inode() == os.stat(cache.file(files[name])).st_ino:
                        wanted.add(name)
                    else:
                        others.append(name)
        return wanted, others
