"""Finds skills: Chelate's own, installed ones and a workspace's, all as folders."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

from pydantic import ValidationError

from chelate.errors import UsageError
from chelate.skill.manifest import Manifest

ENTRY_POINT_GROUP = "chelate.skills"
BUILT_IN = "chelate.skills"


@dataclass(frozen=True)
class Skill:
    folder: Path
    manifest: Manifest

    @classmethod
    def at(cls, folder: Path) -> Skill:
        file = folder / "manifest.json"
        try:
            text = file.read_text(encoding="utf-8-sig", errors="replace")
            return cls(folder, Manifest.model_validate_json(text))
        except OSError as problem:
            raise UsageError(f"{file}: {problem.strerror}") from None
        except ValidationError as problem:
            faults = (": ".join([*map(str, e["loc"]), e["msg"]]) for e in problem.errors())
            raise UsageError(f"{file}: {'; '.join(faults)}") from None

    @property
    def name(self) -> str:
        return self.manifest.name


class Catalog:
    """The skills on offer, in name order. Without `root`, no workspace's code is among them."""

    def __init__(self, root: Path | None = None) -> None:
        found: dict[str, Skill] = {}
        for folder in [*_installed_folders(), *([root / "skills"] if root else [])]:
            for skill in _skills_in(folder):
                first = found.setdefault(skill.name, skill)
                if first.folder.resolve() != skill.folder.resolve():
                    raise UsageError(
                        f"{skill.folder} and {first.folder} are both named {skill.name}. "
                        "Rename one in its manifest.json."
                    )
        self._skills = dict(sorted(found.items()))

    def __iter__(self) -> Iterator[Skill]:
        return iter(self._skills.values())

    def __contains__(self, name: str) -> bool:
        return name in self._skills

    def __getitem__(self, name: str) -> Skill:
        if name not in self._skills:
            near = get_close_matches(name, self._skills, n=1)
            advice = f"Did you mean {near[0]}?" if near else "`chelate list` names them all."
            raise UsageError(f"There is no skill named {name}. {advice}")
        return self._skills[name]


def _skills_in(folder: Path) -> list[Skill]:
    manifests = [*folder.glob("manifest.json"), *sorted(folder.glob("*/manifest.json"))]
    return [Skill.at(manifest.parent) for manifest in manifests]


@cache
def _installed_folders() -> list[Path]:
    """An entry point names a package that is a skill, or that holds skills."""
    packages = [BUILT_IN, *(point.module for point in entry_points(group=ENTRY_POINT_GROUP))]
    specs = [find_spec(package) for package in packages]
    return [Path(p) for spec in specs if spec for p in spec.submodule_search_locations or []]
