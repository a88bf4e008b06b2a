"""A dry run: what would run, what the cache would answer, and why."""

from contextlib import closing

from pydantic import BaseModel

from chelate.engine.caller import Caller
from chelate.engine.run import Run
from chelate.engine.turns import gate_of
from chelate.errors import InputError
from chelate.plan.plan import STAGES
from chelate.plan.request import Request
from chelate.plan.skills import PlannedSkill
from chelate.plan.steps import PlannedStep
from chelate.runner.skills import SkillWork
from chelate.runner.steps import StepWork


class Planned(BaseModel):
    stage: str
    skill: str
    inputs: list[str]
    cached: bool
    why: str


class Preview(BaseModel):
    plan: list[Planned]


def preview(request: Request, caller: Caller) -> Preview:
    rows: list[Planned] = []
    with closing(Run(request, caller)) as run:
        for stage in STAGES:
            if stage == "analysis":
                for step in run.context.plan.steps:
                    rows += _step(run, step)
            items = run.context.inventory.items() if stage == "scan" else run.turns.expected_items()
            for planned, units in run.turns.units(stage, items):
                inputs = list(dict.fromkeys(item.path for unit in units for item in unit))
                waits = [
                    r.skill for r in rows if not r.cached and planned.skill.manifest.reads_gates
                ]
                rows += _row(run, planned, inputs, run.turns.skill_work(planned, units), waits)
    return Preview(plan=rows)


def _step(run: Run, planned: PlannedStep) -> list[Planned]:
    step = planned.step
    inputs = [*filter(None, [step.notebook]), *planned.reads]
    waits = [name for name in planned.needs if name not in run.ledger.entries]
    try:
        return _row(run, planned, inputs, run.turns.step_work(planned, {}), waits)
    except InputError as problem:
        return [
            Planned(
                stage="analysis", skill=planned.name, inputs=inputs, cached=False, why=str(problem)
            )
        ]


def _row(
    run: Run,
    planned: PlannedSkill | PlannedStep,
    inputs: list[str],
    work: SkillWork | StepWork,
    waits: list[str],
) -> list[Planned]:
    gate = gate_of(planned)
    product = None if waits else work.from_cache()
    if product:
        run.ledger.enter(run.ledger.judge(gate, product))
        why = "nothing that it depends on has changed"
    else:
        why = f"it depends on {waits[0]}, which has to run" if waits else work.why()
    row = Planned(stage=gate.stage, skill=gate.name, inputs=inputs, cached=bool(product), why=why)
    return [row] if gate.name in run.context.plan.scheduled else []
