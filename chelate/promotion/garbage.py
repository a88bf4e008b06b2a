"""Bounds what runs leave on disk. It never looks into `results/` but to read the last report."""

import os
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from chelate.promotion.conclusion import LOCKED
from chelate.workspace.atomic import remove_tree
from chelate.workspace.cache import Cache
from chelate.workspace.layout import Workspace, home

_SHA256 = re.compile(rb"[0-9a-f]{64}")
# Only what the engine itself named is ever removed.
_RUN = re.compile(r"(process_before_)?\d{8}T\d{6}_\d{6}Z")
_OUTSIDE = re.compile(r"(check|run)-[0-9a-f]{16}")
_OBJECT = re.compile(r"[0-9a-f]{64}|\..*[0-9a-f]{12}\.tmp")
# A check, a skill or a sweep takes no lock, and stores a file before the entry that names it.
_UNDER_WAY_SECONDS = 3600


class Collected(BaseModel):
    """What was removed."""

    cache_entries: int = 0
    cache_files: int = 0
    runs: int = 0
    """Archived runs, and the products of `check` and `run`."""
    outside_folders: int = 0
    """The whole state of folders that have not been checked for long."""
    freed_bytes: int = 0
    flow_runs: int = 0
    """From Prefect's history."""


@dataclass
class Collector:
    cache_mb: float
    """The size of each cache, besides what the last run made."""
    keep: int
    """How many runs of each kind stay."""
    days: float
    collected: Collected

    def workspace(self, workspace: Workspace) -> None:
        """It needs the workspace's lock."""
        # Whatever was in `process/` is archived, even where no run had put it there.
        archived = _named(workspace.archive, _RUN)
        self._runs(f for f in archived if (f / LOCKED).exists() or any(f.glob("gates/*Z.json")))
        self._runs(_named(workspace.state / "runs", _RUN))
        reports = [workspace.last_report(), workspace.results / "latest" / "bundle.json"]
        texts = (file.read_bytes() for file in reports if file and file.is_file())
        self._cache(workspace.state / "cache", {h for text in texts for h in _hashes_in(text)})

    def outside(self) -> None:
        for folder in _named(home() / "outside", _OUTSIDE):
            used = max(part.stat().st_mtime for part in (folder, *folder.iterdir()))
            if time.time() - used > self.days * 86400:
                self._remove(folder)
                self.collected.outside_folders += 1
            else:
                self._runs(_named(folder / "runs", _RUN))
                self._cache(folder / "cache", set())

    def _runs(self, folders: Iterable[Path]) -> None:
        for folder in sorted(folders, reverse=True)[self.keep :]:
            self._remove(folder)
            self.collected.runs += 1

    def _cache(self, folder: Path, current: set[str]) -> None:
        """Keeps each entry whose files the last run made, and then the newest that fit."""
        if not folder.is_dir():
            return
        cache, room = Cache(folder), self.cache_mb * 2**20
        stats = {file.name: file.stat() for file in _named(cache.objects, _OBJECT)}
        named: set[str] = set()
        kept, dropped = current & stats.keys(), []
        for key, content in cache.entries():
            files = _hashes_in(content) & stats.keys()
            named |= files
            size = len(content) + sum(stats[name].st_size for name in files - kept)
            if files and files <= current:
                continue
            if content and size <= room:
                room -= size
                kept |= files
            else:
                dropped.append(key)
        # Files go first, since a full disk has no room for the database's journal.
        for name, stat in stats.items():
            settled = name in named or time.time() - stat.st_ctime > _UNDER_WAY_SECONDS
            if name not in kept and settled:
                self._count(stat)
                (cache.objects / name).unlink(missing_ok=True)
                self.collected.cache_files += 1
        if dropped:
            cache.forget(dropped)
            self.collected.cache_entries += len(dropped)

    def _remove(self, folder: Path) -> None:
        for parent, _, names in os.walk(folder):
            for name in names:
                self._count(os.lstat(f"{parent}/{name}"))
        remove_tree(folder)

    def _count(self, stat: os.stat_result) -> None:
        self.collected.freed_bytes += stat.st_size if stat.st_nlink == 1 else 0


def _named(folder: Path, name: re.Pattern[str]) -> list[Path]:
    return [p for p in folder.glob("*") if name.fullmatch(p.name) and not p.is_symlink()]


def _hashes_in(text: bytes) -> set[str]:
    return {found.decode() for found in _SHA256.findall(text)}
