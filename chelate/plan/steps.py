"""The user's steps, in an order that their inputs and outputs allow."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from chelate.plan.request import Project
from chelate.workspace.config import Step
from chelate.workspace.patterns import find, matcher

# A step may read what ingest made, at the path where a person finds it.
INGESTED = "process/"


@dataclass(frozen=True)
class PlannedStep:
    step: Step
    needs: tuple[str, ...]
    """The labels of the steps whose outputs it reads."""
    reads: tuple[str, ...]
    """The workspace's own files among its inputs."""

    @property
    def name(self) -> str:
        return self.step.label


def plan_steps(project: Project, inputs: Sequence[str], taken: set[str]) -> list[PlannedStep]:
    """`inputs` go to a step that declares none. `taken` are names in use under `process/`."""
    steps = project.config.step
    _check_names(project, taken)
    is_output = matcher(output for step in steps for output in step.outputs).match
    written = {step.label: matcher(step.outputs) for step in steps}
    planned = {}
    for number, step in enumerate(steps):
        if step.notebook and not (project.root / step.notebook).is_file():
            raise project.source.error(
                (("step", number, "notebook"), f"the notebook {step.notebook} does not exist")
            )
        needs: dict[str, None] = {}
        reads = {path for path in inputs if not is_output(path)} if step.inputs is None else set()
        for pattern in step.inputs or ():
            feeders = _feeders(steps, written, pattern)
            makers = [label for label in feeders if label != step.label]
            files = [path for path in find(project.root, [pattern]) if not is_output(path)]
            if step.label in feeders and not (makers or files):
                raise project.source.error(
                    (
                        ("step", number, "inputs"),
                        f"a cycle: {step.name} reads its own output {pattern}. Give one a new name",
                    )
                )
            if not (makers or files or pattern.startswith(INGESTED)):
                raise project.source.error(
                    (
                        ("step", number, "inputs"),
                        f"{step.name} reads {pattern}, but no such file exists "
                        "and no step has it among its outputs",
                    )
                )
            needs.update(dict.fromkeys(makers))
            reads.update(files if not pattern.startswith(INGESTED) else ())
        planned[step.label] = PlannedStep(step, tuple(needs), tuple(sorted(reads)))
    return _ordered(project, planned)


def _feeders(
    steps: Sequence[Step], written: Mapping[str, re.Pattern[str]], pattern: str
) -> list[str]:
    """The labels of the steps that make what the pattern names, or a part of it."""
    wanted = matcher([pattern]).match
    return [
        label
        for step, (label, outputs) in zip(steps, written.items(), strict=True)
        if outputs.match(pattern) or any(wanted(output.rstrip("/")) for output in step.outputs)
    ]


def _check_names(project: Project, taken: set[str]) -> None:
    names = set(taken)
    makers: dict[str, str] = {}
    for number, step in enumerate(project.config.step):
        if step.name.lower() in names:
            raise project.source.error(
                (("step", number, "name"), f"the name {step.name} is taken. Choose another")
            )
        names.add(step.name.lower())
        for output in step.outputs:
            other = makers.setdefault(output, step.name)
            is_one_file = "." in output.rpartition("/")[2] and "*" not in output
            if other != step.name and is_one_file:
                raise project.source.error(
                    (("step", number, "outputs"), f"{other} and {step.name} both write {output}")
                )


def _ordered(project: Project, planned: dict[str, PlannedStep]) -> list[PlannedStep]:
    """The file's order, except that a step comes after those that it needs."""
    sorter = TopologicalSorter({label: step.needs for label, step in planned.items()})
    try:
        sorter.prepare()
    except CycleError as problem:
        labels = problem.args[1]
        chain = " -> ".join(planned[label].step.name for label in labels)
        where = ("step", list(planned).index(labels[0]), "inputs")
        raise project.source.error((where, f"these steps form a cycle: {chain}")) from None
    position = {label: number for number, label in enumerate(planned)}
    order, ready = [], list[str]()
    while sorter.is_active():
        ready = sorted([*ready, *sorter.get_ready()], key=position.__getitem__)
        order.append(planned[ready[0]])
        sorter.done(ready.pop(0))
    return order
