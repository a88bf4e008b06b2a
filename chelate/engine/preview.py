"""A dry run: what would run, what the cache would answer, and why."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress

from pydantic import BaseModel

from chelate.engine.caller import Caller
from chelate.engine.run import Run
from chelate.engine.turns import gate_of
from chelate.errors import ChelateError, InputError
from chelate.plan.plan import PASSES
from chelate.plan.request import Request
from chelate.plan.skills import PlannedSkill
from chelate.plan.steps import PlannedStep
from chelate.runner.skills import SkillWork
from chelate.runner.steps import StepWork

Work = SkillWork | StepWork


class Planned(BaseModel):
    stage: str
    skill: str
    inputs: list[str]
    cached: bool
    why: str


class Preview(BaseModel):
    plan: list[Planned]


def preview(request: Request, caller: Caller) -> Preview:
    with closing(Run(request, caller)) as run:
        rows: dict[str, Planned] = {}
        for row, _ in _rows(run):
            if row.skill in run.context.plan.scheduled:
                rows.setdefault(row.skill, row)  # A screen has several passes.
        return Preview(plan=list(rows.values()))


def warm_up(request: Request, caller: Caller, in_time: Callable[[], bool]) -> None:
    """Load what a run will need, for as long as it has to wait anyway."""
    with suppress(ChelateError, OSError), closing(Run(request, caller)) as run:
        for row, work in _rows(run):
            if not in_time():
                break
            if work and not row.cached and row.skill in run.context.plan.scheduled:
                work.load(caller.cancellation)


def _rows(run: Run) -> Iterator[tuple[Planned, Work | None]]:
    uncached: list[str] = []
    for stage in PASSES:
        for planned, inputs, work in _steps(run) if stage == "analysis" else _skills(run, stage):
            gate = gate_of(planned)
            if isinstance(planned, PlannedStep):
                waits = [name for name in planned.needs if name in uncached]
            else:
                scheduled = [name for name in uncached if name in run.context.plan.scheduled]
                waits = scheduled if planned.skill.manifest.reads_gates else []
            product = work.from_cache() if work and not waits else None
            if product:
                run.ledger.enter(run.ledger.judge(gate, product))
                why = "nothing that it depends on has changed"
            else:
                uncached.append(gate.name)
                why = (
                    f"it depends on {waits[0]}, which has to run"
                    if waits
                    else work.why()
                    if work
                    else "its notebook cannot be read"
                )
            yield (
                Planned(stage=stage, skill=gate.name, inputs=inputs, cached=bool(product), why=why),
                work,
            )


def _steps(run: Run) -> Iterator[tuple[PlannedStep, list[str], Work | None]]:
    for planned in run.context.plan.steps:
        work = None
        with suppress(InputError):
            work = run.turns.step_work(planned, {})
        yield planned, [*filter(None, [planned.step.notebook]), *planned.reads], work


def _skills(run: Run, stage: str) -> Iterator[tuple[PlannedSkill, list[str], Work | None]]:
    items = run.turns.items_for(stage) if stage == "scan" else run.turns.expected_items()
    for planned, units in run.turns.units(stage, items):
        inputs = list(dict.fromkeys(item.path for unit in units for item in unit))
        yield planned, inputs, run.turns.skill_work(planned, units)
