"""What is in a folder: its files, which ones name each other, and which are copies."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from chelate.readers.kinds import kinds_of
from chelate.skill import Unverifiable

MOST_FILES = 100_000
_LONGEST_SOURCE = 50 << 20
_TOOLS = {"node_modules", "__pycache__", "renv", "site-packages"}
_ANOTHER_PROJECT = (".git", "pyvenv.cfg", "conda-meta", "chelate.toml")
_WORD = re.compile(r"[\w.*+-]+/?")
# LaTeX and Python name a file without its extension.
_BY_STEM = re.compile(r"(?:\{|\bimport |\bfrom \.*|/)([\w, -]+)")
_STRING = re.compile(r"""["'(<{/]([^"'(){}<>/\\\n]{1,200})(?=[\\"')>}/])""")


def files_in(root: Path, folder: str, skipped: Iterable[str] = ()) -> list[str]:
    """Workspace paths, without hidden files, links, environments and other repositories."""
    left_out = {root / name for name in skipped}
    found: list[str] = []
    for name, folders, files in os.walk(root / folder):
        here = Path(name)
        folders[:] = [f for f in folders if here / f not in left_out and _is_ours(here / f)]
        for file in (here / f for f in files if not f.startswith((".", "~$"))):
            if file.is_file() and not file.is_symlink() and str(file).isprintable():
                found.append(file.relative_to(root).as_posix())
        if len(found) > MOST_FILES:
            message = f"{folder} holds more than {MOST_FILES:,} files"
            raise Unverifiable(message, hint="Set `folder` to a part of it.", rule="limit")
    return sorted(found)


def _is_ours(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in _TOOLS:
        return False
    return not any(os.path.lexists(folder / mark) for mark in _ANOTHER_PROJECT)


def mentions(root: Path, paths: list[str], others: list[str]) -> dict[str, set[str]]:
    """For each script or document among `paths` and `others`, the `paths` that it seems to name.

    It errs towards too many, which only keeps more files together.
    """
    known: defaultdict[str, set[str]] = defaultdict(set)
    by_stem: defaultdict[str, set[str]] = defaultdict(set)
    for path in paths:
        file = PurePosixPath(path)
        for name in (file.name, f"*{file.suffix}", *(f"{part}/" for part in file.parent.parts)):
            known[name].add(path)
        by_stem[file.stem].add(path)
        if file.suffix == ".py":
            by_stem[file.parent.name].add(path)
    found = {}
    for path in [*paths, *others]:
        if text := source_of(root / path):
            names = {word.rstrip(".") for word in _WORD.findall(text)}
            names |= {f"{name}{end}" for name in _STRING.findall(text) for end in ("", "/")}
            # A pattern such as run_*.csv or f"run_{n}.csv".
            names |= {f"*{suffix}" for suffix in re.findall(r"(?:\*|\}|%\w|[\"'])(\.\w+)", text)}
            stems = {s.strip() for listed in _BY_STEM.findall(text) for s in listed.split(",")}
            stems |= {stem.partition(" ")[0] for stem in stems}
            named = [*(known.get(name, ()) for name in names), *(by_stem.get(s, ()) for s in stems)]
            found[path] = set().union(*named) - {path}
    return found


def source_of(file: Path) -> str:
    """Its text, if it is of a kind that refers to other files."""
    refers = file.name == "Makefile" or file.suffix in (".obj", ".html")
    with suppress(OSError):
        refers = refers or not kinds_of(file).isdisjoint({"script", "document", "settings"})
        if refers and file.suffix != ".docx" and file.stat().st_size <= _LONGEST_SOURCE:
            return file.read_text(encoding="utf-8", errors="replace")
    return ""


def duplicates(root: Path, paths: list[str], progress: Callable[[str], None]) -> list[list[str]]:
    """Groups of files with the same bytes. Only files of the same size are read."""

    def digest(path: str) -> object:
        progress(f"comparing {path}")
        with (root / path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()

    sized = _alike(paths, lambda path: (root / path).stat().st_size or path)
    return [group for same_size in sized for group in _alike(same_size, digest)]


def _alike(paths: list[str], key: Callable[[str], object]) -> Iterator[list[str]]:
    groups = defaultdict(list)
    for path in paths:
        with suppress(OSError):
            groups[key(path)].append(path)
    return (group for group in groups.values() if len(group) > 1)
