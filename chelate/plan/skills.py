"""Which files each skill gets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from chelate.plan.catalog import Skill
from chelate.plan.inventory import Item
from chelate.workspace.config import SkillTable
from chelate.workspace.patterns import matcher

Unit = tuple[Item, ...]


@dataclass(frozen=True)
class PlannedSkill:
    skill: Skill
    table: SkillTable
    options: dict[str, Any]
    asked: bool
    """It is configured, required or selected, so it takes every type of input that it can."""

    @property
    def name(self) -> str:
        return self.skill.name

    @property
    def stage(self) -> str:
        return "scan" if self.skill.manifest.screen else self.skill.manifest.stage

    def narrowed_to(self, paths: list[str]) -> "PlannedSkill":
        return replace(self, table=self.table.model_copy(update={"inputs": paths}))

    def takes(self, item: Item, types: Sequence[str] | None = None) -> bool:
        types = self.skill.manifest.input_types if types is None else types
        return bool(self._among([item], types))

    def units(self, items: Sequence[Item], code: Sequence[Item]) -> list[Unit]:
        """The calls of its function: none, if it has nothing to go on."""
        manifest = self.skill.manifest
        offered = self._offered(items, code)
        unasked = manifest.input_types if manifest.auto_types is None else manifest.auto_types
        wanted = offered if self.asked else self._among(offered, unasked)
        alone = any(self.options.get(name) for name in manifest.standalone) or (
            self.asked and not manifest.input_types
        )
        if manifest.scope == "project":
            return [tuple(offered)] if wanted or alone else []
        return [*([()] if alone else []), *((item,) for item in wanted)]

    @staticmethod
    def _among(items: Sequence[Item], types: Sequence[str]) -> list[Item]:
        if "any" in types:
            return list(items)
        kinds, suffixes = frozenset(types), [name for name in types if name[0] == "."]
        return [i for i in items if i.kinds & kinds or (suffixes and i.suffix in suffixes)]

    def _offered(self, items: Sequence[Item], code: Sequence[Item]) -> list[Item]:
        screen = self.skill.manifest.screen
        wanted = matcher(self.table.inputs or ["."]).match
        offered: dict[tuple[str, bool], Item] = {}
        for item in self._among(items, self.skill.manifest.input_types):
            # A conversion stands in only for a file that the skill cannot read as it is.
            if wanted(item.path):
                offered.setdefault((item.path, screen and item.converted), item)
        if screen or "step-notebook" in self.skill.manifest.input_types:
            types = None if screen else ["step-notebook"]
            offered |= {(i.path, False): i for i in code if self.takes(i, types) and wanted(i.path)}
        return [offered[key] for key in sorted(offered)]
