"""Workspace paths and glob patterns, and the walk that finds their files."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from chelate.errors import UsageError
from chelate.workspace.layout import CONFIG, ENGINE_FOLDERS

_MAGIC = re.compile(r"[*?\[]")
_CLUTTER = re.compile(r"\.|~\$|__pycache__$|__MACOSX$|node_modules$|.*(\.egg-info|~)$|Thumbs\.db$")
_ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})


def is_glob(pattern: str) -> bool:
    return _MAGIC.search(pattern) is not None


def base_of(pattern: str) -> str:
    """The folder, or file, that a pattern's matches are all inside."""
    magic = _MAGIC.search(pattern)
    return posixpath.dirname(pattern[: magic.start()]) if magic else pattern.rstrip("/")


def matcher(patterns: Iterable[str]) -> re.Pattern[str]:
    """Matches each path that a pattern names, and everything inside a folder that it names."""
    return _compiled(tuple(patterns))


@lru_cache(maxsize=256)
def _compiled(patterns: tuple[str, ...]) -> re.Pattern[str]:
    names = [pattern.rstrip("/") for pattern in patterns]
    # A name such as `run[1].csv` also stands for itself.
    choices = ["" if name == "." else rf"{re.escape(name)}(?:/|\Z)" for name in names]
    # So do the brackets of `Data [raw]/*.csv`.
    spellings = [*names, *(name.replace("[", "[[]") for name in names if "[" in name)]
    if globs := [f"{name}{end}" for name in spellings if is_glob(name) for end in ("", "/**")]:
        from wcmatch import glob

        choices += glob.translate(globs, flags=glob.GLOBSTAR | glob.DOTGLOB, limit=0)[0]
    return re.compile("|".join(choices) if choices else r"(?!)")


def find(root: Path, patterns: Sequence[str], exclude: Sequence[str] = ()) -> list[str]:
    """The files that the patterns name, as sorted workspace paths."""
    wanted, unwanted = matcher(patterns).match, matcher(exclude).match
    found: set[str] = set()
    bases = {p if os.path.exists(root / p) else base_of(p) for p in patterns}
    for base in {posixpath.normpath(base) for base in bases}:
        if os.path.isfile(root / base):
            found.add(base)
        elif os.path.isdir(root / base):
            found.update(path for path, is_file in walk(root, base, exclude) if is_file)
    return sorted(path for path in found if wanted(path) and not unwanted(path))


def walk(
    root: Path, base: str = ".", exclude: Sequence[str] = (), *, links: bool = True
) -> Iterator[tuple[str, bool]]:
    """Each path below `base`, and whether it is a file and not a folder.

    Hidden files, environments and the engine's folders are left out. Links to folders are
    followed if `links` is set, unless they lead back to a folder that holds them.
    """
    unwanted = matcher(exclude).match
    pending: list[tuple[str, frozenset[str]]] = [("" if base == "." else f"{base}/", frozenset())]
    while pending:
        prefix, above = pending.pop()
        real = os.path.realpath(f"{root}/{prefix}")
        if real in above:
            continue
        try:
            with os.scandir(real) as listing:
                entries = {entry.name: entry for entry in listing}
        except PermissionError:
            raise UsageError(f"{prefix} cannot be read. Allow that, or exclude it.") from None
        if prefix and not _ENVIRONMENT_MARKS.isdisjoint(entries):
            continue
        reserved = ENGINE_FOLDERS if CONFIG in entries else ()
        for name, entry in entries.items():
            path = prefix + name
            if _CLUTTER.match(name) or name in reserved or unwanted(path):
                continue
            linked = entry.is_symlink()
            if (links and os.path.isdir(entry)) if linked else entry.is_dir():
                pending.append((f"{path}/", above | {real}))
                yield path, False
            elif linked or entry.is_file():
                yield path, True
