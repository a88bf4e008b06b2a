"""Where each file should go. Nothing here changes a file."""

import os
import re
import tomllib
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path, PurePosixPath

from wcmatch import glob

from chelate.readers.kinds import kinds_of
from chelate.skill import CorruptInput, Place
from chelate.skill.screening.text import strings_in

from .survey import files_in, mentions, source_of

ZONES = ("material", "process", "results", "_broadcast", "_sweeps", "skills")
_OWN, _DOWNLOADED = "material/initial", "material/downloaded"
_SHELVES = {
    "manuscripts": {"document", "bibliography", "pdf"},
    "data": {"table", "json", "dataset", "lab-capture", "reactions"},
    "figures": {"image"},
    "videos": {"video"},
    "models": {"mesh"},
}
_READ_IN_PLACE = re.compile(
    r"(readme|licen[cs]e|changelog|citation|agents|claude|gemini)(\..*)?", re.I
)
_RUN_IN_PLACE = re.compile(
    r"(Makefile|Snakefile|Dockerfile|setup\.py|conftest\.py|requirements.*\.txt|tests?/.*)"
    r"|[^/]*\.(toml|ya?ml|lock|cfg|ini|Rproj)"
)
_PUBLISHED = re.compile(
    r"\d{4}\.\d{4,5}(v\d+)?|10\.\d{4,}.*|1-s2\.0-.*|s\d{5}-\d{3}-.*|journal\.p[a-z]{3}\..*"
    r"|.*et[ _.-]?al\b.*|[A-Z][a-z]+[ _-]*\(?(19|20)\d\d[a-z]?\)?([ _-].*)?"
)
_OTHERS_FOLDERS = {"downloads", "downloaded", "literature", "papers", "reading", "文献"}


@dataclass
class Plan:
    moves: dict[str, str] = field(default_factory=dict)
    kept: dict[str, str] = field(default_factory=dict)
    """Files that stay, each with the reason."""


def make_plan(root: Path, folder: str) -> Plan:
    everywhere = files_in(root, ".", ZONES)
    paths = [
        path
        for path in everywhere
        if PurePosixPath(path).is_relative_to(folder)
        and not (_RUN_IN_PLACE.fullmatch(path) or _READ_IN_PLACE.fullmatch(path))
    ]
    moving = set(paths)
    beside = [p for p in everywhere if p not in moving and not _READ_IN_PLACE.fullmatch(p)]
    configured = _configured(root, paths)
    plan, taken = Plan(), set[str]()
    for group in _groups(paths, mentions(root, [*paths, *beside], files_in(root, _OWN))):
        own = [path for path in group if path in moving]
        below = {path: PurePosixPath(path).relative_to(folder) for path in own}
        together = {path: f"{_OWN}/{below[path]}" for path in own}
        if len(own) < len(group):
            reason = f"it goes with {min(set(group) - moving)}, which stays"
        elif not configured.isdisjoint(own):
            reason = "chelate.toml depends on it"
        elif any(re.search(r"\bmaterial/", source_of(root / path)) for path in own):
            reason = "it goes with a file that finds material/ from where it is"
        elif len(own) == 1:
            target = f"{_shelf(root / own[0], below[own[0]])}/{below[own[0]]}"
            plan.moves[own[0]] = _free_name(root, target, taken)
            continue
        elif all(_is_free(root, target, taken) for target in together.values()):
            plan.moves |= together
            taken.update(target.casefold() for target in together.values())
            continue
        else:
            reason = f"it goes with other files, and one of their names is taken in {_OWN}"
        plan.kept |= dict.fromkeys(own, reason)
    plan.moves = dict(sorted(plan.moves.items()))
    return plan


def _configured(root: Path, paths: list[str]) -> set[str]:
    """Those that a path, folder or pattern in chelate.toml covers."""
    file = root / "chelate.toml"
    try:
        settings = tomllib.loads(file.read_text("utf-8-sig")) if file.exists() else {}
    except ValueError as problem:
        raise CorruptInput(f"this is not valid TOML: {problem}", Place(file.name)) from None
    settings.pop("exclude", None)
    settings.get("skill", {}).pop("task-organizer", None)
    patterns = [f"{text.rstrip('/')}{end}" for text in strings_in(settings) for end in ("", "/**")]
    return set(glob.globfilter(paths, patterns, flags=glob.GLOBSTAR, limit=0))


def _groups(paths: list[str], named: dict[str, set[str]]) -> list[list[str]]:
    """Files that reach each other by name. Groups come before lone files, to get their names."""
    linked = defaultdict(set)
    for path, others in named.items():
        for other in others:
            linked[path].add(other)
            linked[other].add(path)
    groups, seen = [], set()
    for path in paths:
        if path not in seen:
            seen.add(path)
            group = [path]
            for member in group:
                group += linked[member] - seen
                seen |= linked[member]
            groups.append(sorted(group))
    return sorted(groups, key=lambda group: len(group) == 1)


def _shelf(file: Path, below: PurePosixPath) -> str:
    kinds = kinds_of(file)
    if _OTHERS_FOLDERS.intersection(part.lower() for part in below.parent.parts):
        return _DOWNLOADED
    if "pdf" in kinds and _PUBLISHED.fullmatch(file.stem):
        return _DOWNLOADED
    if "script" in kinds and file.suffix.lower() not in (".qmd", ".rmd"):
        shelf = "code"
    elif is_final(file.stem):
        shelf = "final"
    else:
        shelf = next((name for name, held in _SHELVES.items() if kinds & held), "other")
    return _OWN if below.parts[0] == shelf and len(below.parts) > 1 else f"{_OWN}/{shelf}"


def is_final(stem: str) -> bool:
    """By a whole word, so that neither `semifinal` nor `not_final` is."""
    words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[一-鿿]+", stem)).lower()
    unsettled = re.search(r"\b(semi|quarter|pre|not|non|almost) final|非最终", words)
    return bool(re.search(r"\bfinal\b|最终|终稿|定稿", words)) and not unsettled


def _is_free(root: Path, target: str, taken: set[str]) -> bool:
    # Some file systems ignore case.
    return target.casefold() not in taken and not os.path.lexists(root / target)


def _free_name(root: Path, target: str, taken: set[str]) -> str:
    wanted = PurePosixPath(target)
    numbered = (str(wanted.with_stem(f"{wanted.stem}-{n}")) if n > 1 else target for n in count(1))
    name = next(name for name in numbered if _is_free(root, name, taken))
    taken.add(name.casefold())
    return name
