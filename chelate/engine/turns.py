"""What each stage has to do, given the files that exist by then."""

import os
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path

from chelate.engine.judge import Gate
from chelate.engine.ledger import Ledger
from chelate.engine.stage import Turn
from chelate.plan.inventory import Item
from chelate.plan.skills import PlannedSkill, Unit
from chelate.plan.steps import PlannedStep
from chelate.readers.kinds import kinds_of
from chelate.runner.context import Context, Controls, Product
from chelate.runner.skills import SkillWork
from chelate.runner.steps import StepWork
from chelate.skill import Place, Result
from chelate.workspace.patterns import matcher


class Turns:
    def __init__(self, context: Context, ledger: Ledger) -> None:
        self._context = context
        self._ledger = ledger
        self._plan = context.plan
        self._screened: set[Item] | None = None
        self._passes = 0
        self._step_slots = threading.Semaphore(max(4, os.cpu_count() or 1))
        self.uncovered: list[str] = []
        """Gates that apply, were not scheduled, and have no current result without a FAIL."""

    def of(self, stage: str) -> list[Turn]:
        """The stage's scheduled work. What is not scheduled is reused now, if it is current."""
        if stage == "analysis":
            return self._steps()
        turns = []
        for planned, units in self.units(stage, self.items_for(stage)):
            gate = gate_of(planned)
            if planned.name in self._plan.scheduled:
                work = partial(self._run_skill, planned, units)
                turns.append(Turn(gate, work, after=planned.skill.manifest.after))
            elif stage in ("ingest", "gates"):
                reused = self._reuse(gate, self.skill_work(planned, units).from_cache())
                self.uncovered += [] if reused or stage == "ingest" else [planned.name]
        return turns

    def units(self, stage: str, items: list[Item]) -> list[tuple[PlannedSkill, list[Unit]]]:
        again = stage == "scan" and self._passes > 1
        code = (
            []
            if again or (stage == "gates" and self._context.request.point)
            else list(self._context.inventory.code.values())
        )
        found = []
        for planned in map(self._with_claims_at_hand, self._plan.of_stage(stage)):
            units = [unit for unit in planned.units(items, code) if unit or not again]
            if units or (self._is_expected(planned) and not again):
                found.append((planned, units))
        return found

    def expected_items(self) -> list[Item]:
        """The files so far, and those that ingest and the steps have yet to make."""
        inventory, done = self._context.inventory, self._ledger.entries
        items = inventory.items()
        coming = []
        for planned, units in self.units("ingest", items):
            kind = planned.skill.manifest.output_type
            if planned.name in self._plan.scheduled and planned.name not in done:
                for item in (item for unit in units for item in unit):
                    own = kind == "document" and inventory.is_own(item.path)
                    kinds = frozenset([kind, "manuscript"] if own else [kind])
                    coming.append(Item(item.path, "", "", kinds, converted=True))
        for planned_step in self._plan.steps:
            if planned_step.name in self._plan.scheduled and planned_step.name not in done:
                for path in planned_step.step.outputs:
                    kinds = _kinds_by_name(path)
                    kinds |= {"manuscript"} if "document" in kinds else set()
                    coming.append(Item(path, "", "", kinds, planned_step.step.name))
        return items + coming

    def skill_work(self, planned: PlannedSkill, units: list[Unit]) -> SkillWork:
        gates = [
            result
            for result in self._ledger.results
            if result.stage != planned.stage or result.skill in planned.skill.manifest.after
        ]
        again = planned.stage == "scan" and self._passes > 1
        name = f"{planned.name} {self._passes}" if again else planned.name
        return SkillWork(self._context, planned, units, gates, name)

    def step_work(self, planned: PlannedStep, needed: dict[str, Product]) -> StepWork:
        earlier = {
            name: entry.product
            for name, entry in list(self._ledger.entries.items())
            if entry.result.stage == "ingest" or name in planned.needs
        }
        return StepWork(self._context, planned, earlier | needed)

    def items_for(self, stage: str) -> list[Item]:
        inventory = self._context.inventory
        if stage == "gates" and self._context.request.point:
            return [item for item in inventory.items() if item.step]
        if stage != "scan":
            return inventory.items()
        self._passes += 1
        if self._screened is None:
            self._screened = set()
            return inventory.items()
        made = {*inventory.outputs.values(), *inventory.conversions.values()}
        new, self._screened = made - self._screened, made
        return sorted(new, key=lambda item: item.path)

    def _is_expected(self, planned: PlannedSkill) -> bool:
        """Whether its having nothing to check is worth saying."""
        table, context = planned.table, self._context
        aimed = bool(table.inputs or table.options) and context.request.command == "pipeline"
        return planned.name in context.request.selected or (aimed and self._plan.full)

    def _with_claims_at_hand(self, planned: PlannedSkill) -> PlannedSkill:
        """A claim on the output of a step that this run leaves out is unverified, not wrong."""
        context = self._context
        idle = [s for s in context.project.config.step if s.label not in self._plan.scheduled]
        if not (idle and planned.options.get("claims")):
            return planned
        is_output = matcher(output for step in idle for output in step.outputs).match
        kept = []
        for claim in planned.options["claims"]:
            path = claim["value"].partition("#")[0]
            at_hand = path in context.inventory.outputs or (context.project.root / path).is_file()
            if at_hand or not is_output(path):
                kept.append(claim)
            else:
                self._plan.omissions[f"the claim on {claim['value']}"] = "its step has not run"
        return replace(planned, options=planned.options | {"claims": kept})

    def _run_skill(
        self, planned: PlannedSkill, units: list[Unit], controls: Controls, _: object
    ) -> Product:
        if units:
            return self.skill_work(planned, units).run(controls)
        types = ", ".join(planned.skill.manifest.input_types)
        result = Result()
        hint = f"It reads: {types}. Look at its `inputs`, or name a file with --input."
        result.unchecked("no-input", f"no input is of {planned.name}'s kind", Place(), hint=hint)
        return Product(result, "", {}, why="it has no input")

    def _steps(self) -> list[Turn]:
        turns = []
        for planned in self._plan.steps:
            if planned.name in self._plan.scheduled:
                turns.append(
                    Turn(gate_of(planned), partial(self._run_step, planned), planned.needs)
                )
            elif all(name in self._ledger.entries for name in planned.needs):
                with Result().reading(None):  # A broken notebook has no current result.
                    self._reuse(gate_of(planned), self.step_work(planned, {}).from_cache())
        return turns

    def _run_step(
        self, planned: PlannedStep, controls: Controls, needed: dict[str, Product]
    ) -> Product:
        result = Result()
        with self._step_slots, result.reading(planned.step.notebook):
            return self.step_work(planned, needed).run(controls)
        return Product(result, "", {}, why="its notebook cannot be read")

    def _reuse(self, gate: Gate, product: Product | None) -> bool:
        entry = self._ledger.judge(gate, product) if product else None
        if entry is None or entry.result.status == "FAIL":
            return False
        entry.reused = True
        self._ledger.enter(entry)
        return True


def gate_of(planned: PlannedSkill | PlannedStep) -> Gate:
    if isinstance(planned, PlannedStep):
        return Gate(
            planned.name, "analysis", "cells" if planned.step.notebook else "commands", "EMPIRICAL"
        )
    manifest = planned.skill.manifest
    return Gate(
        planned.name, planned.stage, manifest.checks, manifest.evidence, planned.table.rules
    )


def _kinds_by_name(path: str) -> frozenset[str]:
    return kinds_of(Path(os.devnull, path))
