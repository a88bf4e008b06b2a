"""From a sweep's table to its trials: the points, and before them the steps that points share."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from chelate.errors import UsageError
from chelate.plan.request import Project
from chelate.plan.steps import PlannedStep
from chelate.runner.context import Context
from chelate.runner.steps import program_of
from chelate.workspace.config import Step
from chelate.workspace.hashes import digest
from chelate.workspace.sweep import Sweep, SweepName
from chelate.workspace.toml_file import faults_of

UNNAMED = "grid"
ByStep = dict[str, dict[str, Any]]
_Points = dict[str, tuple[dict[str, Any], ByStep]]


@dataclass(frozen=True)
class Trial:
    """One gated run of some steps: a point, or a step that several points have in common."""

    id: str
    title: str
    parameters: ByStep
    only: list[str]
    """The labels of its steps."""
    shared: dict[str, str]
    """By label, the earlier trial that has run each of those steps for it."""
    values: dict[str, Any] | None = None
    """A point's parameters, as the sweep names them."""


@dataclass(frozen=True)
class Design:
    waves: list[list[Trial]]
    """The shared trials. Each wave needs only those before it."""
    points: list[Trial]
    varied: list[str]
    """The labels of the steps whose outputs may differ from point to point."""


def choose(project: Project, name: str | None, changes: Mapping[str, Any]) -> tuple[str, Sweep]:
    """The sweep that a command names, with the command's settings over the table's."""
    tables = project.config.sweep
    given = {key: value for key, value in changes.items() if value not in (None, [], {})}
    if name is None:
        name = next(iter(tables)) if len(tables) == 1 and "grid" not in given else UNNAMED
    if name not in tables and "grid" not in given:
        known = (
            f"Name one of: {', '.join(tables)}" if tables else "Add [sweep.NAME] to chelate.toml"
        )
        raise UsageError(f"Which sweep? {known}, or give --grid PARAMETER=1,2,3.")
    table = tables[name].model_dump() if name in tables else {"grid": {}}
    given["grid"] = table["grid"] | given.get("grid", {})
    try:
        return TypeAdapter(SweepName).validate_python(name), Sweep.model_validate(table | given)
    except ValidationError as problem:
        faults = "; ".join(text for _, text in faults_of(problem, Sweep))
        raise UsageError(f"The sweep {name}: {faults}") from None


def design(context: Context, sweep: Sweep) -> Design:
    owners = cache(lambda name: _owners(context, name))
    points: _Points = {}
    for combination in sweep.combinations():
        values = dict(_by_full_name(context.project, combination))
        parameters: ByStep = defaultdict(dict)
        for name, value in values.items():
            for step in owners(name):
                if (key := name.rpartition(".")[2]) in parameters[step.name]:
                    raise UsageError(f"The sweep sets {step.name}.{key} twice, once as {name}.")
                parameters[step.name][key] = value
        # A spreadsheet would take some runs of hexadecimal digits for a number.
        points.setdefault(f"p{digest(parameters)[:11]}", (values, dict(parameters)))
    swept = {f"step:{name}" for _, parameters in points.values() for name in parameters}
    lineage = lineages(context.plan.steps)
    varied = [label for label, line in lineage.items() if not swept.isdisjoint(line)]
    taken = [label for label in lineage if any(label in lineage[each] for each in varied)]
    waves, shared = _shared_trials(points, {label: lineage[label] for label in taken})
    trials = [
        Trial(point, _spelled(values), parameters, taken, shared[point], values)
        for point, (values, parameters) in points.items()
    ]
    return Design(waves, trials, varied)


def _shared_trials(
    points: _Points, lineage: Mapping[str, list[str]]
) -> tuple[list[list[Trial]], dict[str, dict[str, str]]]:
    """The waves, and for each point the trials that it shares.

    Points share a step if they agree on its parameters and on those of all that it needs.
    """
    shared: dict[str, dict[str, str]] = {point: {} for point in points}
    waves: dict[int, list[Trial]] = defaultdict(list)
    for label, line in lineage.items():
        alike = defaultdict(list)
        for point, (_, parameters) in points.items():
            alike[digest(label, _within(parameters, line))[:12]].append(point)
        for key, group in alike.items():
            if len(group) > 1:
                parameters = _within(points[group[0]][1], line)
                own = {name: value for each in parameters.values() for name, value in each.items()}
                before = {step: by for step, by in shared[group[0]].items() if step in line}
                title = f"{label} {_spelled(own)}".strip()
                waves[len(line)].append(Trial(key, title, parameters, line, before))
                for point in group:
                    shared[point][label] = key
    return [waves[depth] for depth in sorted(waves)], shared


def lineages(steps: Sequence[PlannedStep]) -> dict[str, list[str]]:
    """By label, each step with all that it needs, however far back."""
    found: dict[str, list[str]] = {}
    for step in steps:
        earlier = (label for need in step.needs for label in found[need])
        found[step.name] = [*dict.fromkeys(earlier), step.name]
    return found


def _within(parameters: ByStep, labels: Sequence[str]) -> ByStep:
    return {name: own for name, own in parameters.items() if f"step:{name}" in labels}


def _spelled(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())[:200]


def _by_full_name(project: Project, values: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """TOML reads `fit.rate = 1` as a table, which a parameter's value may also be."""
    for name, value in values.items():
        if isinstance(value, dict) and any(step.name == name for step in project.config.step):
            yield from ((f"{name}.{key}", each) for key, each in value.items())
        else:
            yield name, value


def _owners(context: Context, name: str) -> list[Step]:
    """A misspelt parameter would give a table of equal rows, so a step has to know the name."""
    step_name, _, parameter = name.rpartition(".")
    named = [planned for planned in context.plan.steps if step_name in ("", planned.step.name)]
    steps = [planned.step for planned in named]
    if not steps:
        raise UsageError(f"The sweep sets {name}, but chelate.toml has no such [[step]].")
    if declaring := [step for step in steps if parameter in step.parameters]:
        return declaring
    using = [planned.step for planned in named if _mentions(context, planned, parameter)]
    if len(using) == 1 and parameter.isidentifier():
        return using
    known = sorted({declared for step in steps for declared in step.parameters})
    near = get_close_matches(parameter, known, n=1)
    advice = f"Did you mean {near[0]}?" if near else "Give it a default in a step's `parameters`."
    raise UsageError(f"The sweep sets {name}, which is not a parameter of any step. {advice}")


def _mentions(context: Context, planned: PlannedStep, parameter: str) -> bool:
    word = re.escape(parameter)
    if planned.step.bash:
        return bool(re.search(rf"\$\{{?{word}\b", planned.step.bash))
    # In the JSON of its cells, a line starts after a quote or an escaped line break.
    code = json.dumps(program_of(context, planned).code, ensure_ascii=False)
    return bool(re.search(rf'(?:"|\\n){word} *(?::[^="]{{0,99}})?(?:=(?!=)|<-)', code))
