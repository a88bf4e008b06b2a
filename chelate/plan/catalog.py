"""The skills on offer, by name."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from pydantic import ValidationError

from chelate.errors import UsageError
from chelate.plan.discovery import skill_folders
from chelate.skill.manifest import Manifest


@dataclass(frozen=True)
class Skill:
    folder: Path
    manifest: Manifest
    installed: bool = False

    @classmethod
    def at(cls, folder: Path, installed: bool = False) -> Skill:
        file = folder / "manifest.json"
        try:
            text = file.read_text(encoding="utf-8-sig", errors="replace")
            return cls(folder, Manifest.model_validate_json(text), installed)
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
        for folder, installed in skill_folders(root).items():
            skill = Skill.at(folder, installed)
            first = found.setdefault(skill.name, skill)
            if first is not skill:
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
            raise UsageError(self.unknown(name))
        return self._skills[name]

    def unknown(self, name: str) -> str:
        near = get_close_matches(name, self._skills, n=1)
        advice = f"Did you mean {near[0]}?" if near else "`chelate list` names them all."
        return f"There is no skill named {name}. {advice}"
