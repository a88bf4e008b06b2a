"""A project as it stands, and the commented configuration that describes it."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from chelate.adoption.drafts import Draft, drafts_of
from chelate.adoption.survey import Survey, survey
from chelate.adoption.wiring import wire
from chelate.plan.catalog import Catalog
from chelate.workspace.layout import DEFAULT_INPUTS

_WIDTH = 100
_HEAD = """\
# Every path is relative to this file. `chelate pipeline --dry-run` shows what would run.
# A step runs in a copy of the project that holds its `inputs` and all source files.
"""
_TAIL = """\
# [[claim]]                         # the manuscript's number must be the step's, as rounded
# in = "paper.md"
# text = "a period of {} s"
# value = "analysis/fit.json#period_s"
"""


@dataclass(frozen=True)
class Adoption:
    found: Survey
    python: str | None
    steps: dict[str, Draft]
    """By name. Those with an obstacle come last, and are written as comments."""

    @classmethod
    def of(cls, root: Path, env: Mapping[str, str]) -> "Adoption | None":
        """None for a folder with no research in it yet."""
        found = survey(root)
        drafts = drafts_of(root, found.files, env)
        if not (drafts or set(found.inputs) - set(DEFAULT_INPUTS)):
            return None
        ordered = [*wire(root, drafts, found), *(d for d in drafts if d.usage.obstacle)]
        return cls(found, python_of(root, env), _named(ordered))

    def summary(self) -> Iterator[str]:
        yield f"Inputs: {', '.join(self.found.inputs) or 'those of the steps'}"
        if self.found.exclude:
            yield f"Excluded: {', '.join(self.found.exclude)}"
        if self.python:
            yield f"Python: {self.python}"
        if names := [name for name, draft in self.steps.items() if not draft.usage.obstacle]:
            yield f"Steps: {', '.join(names)}"
        for draft in self.steps.values():
            if draft.usage.obstacle:
                yield f"{draft.path} is not a step, since {draft.usage.obstacle}."

    def config(self) -> str:
        settings = [
            "# What the gates check, beside the steps' inputs and outputs.",
            _assignment("inputs", sorted({*self.found.inputs, *DEFAULT_INPUTS})),
        ]
        if exclude := self.found.exclude:
            lines = (f"    {_toml(pattern)},  # {why}" for pattern, why in exclude.items())
            settings += ["exclude = [", *lines, "]"]
        settings.append('# require = ["all"]  # every gate that found something must PASS')
        if self.python:
            settings.append(_assignment("python", self.python))
        steps = ("\n".join(_step_lines(name, draft)) + "\n" for name, draft in self.steps.items())
        return "\n".join([_HEAD, "\n".join(settings) + "\n", *steps, _TAIL])


def python_of(root: Path, env: Mapping[str, str]) -> str | None:
    """The project's own environment, or else the active one."""
    marks = (file for mark in ("pyvenv.cfg", "conda-meta") for file in root.glob(f"*/{mark}"))
    active = (Path(env[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if env.get(name))
    for prefix in (*sorted(mark.parent for mark in marks), *active):
        if (python := prefix / "bin/python").is_file():
            return str(python.relative_to(root) if python.is_relative_to(root) else python)
    return None


def _named(drafts: list[Draft]) -> dict[str, Draft]:
    taken = {"gates", *(skill.name for skill in Catalog(None))}
    steps = {}
    for draft in drafts:
        stem = unicodedata.normalize("NFC", Path(draft.path).stem.lower())
        name = stem = re.sub(r"\W+", "-", stem).strip("-_")[:60] or "step"
        number = 1
        while name in taken:
            number += 1
            name = f"{stem}-{number}"
        taken.add(name)
        steps[name] = draft
    return steps


def _step_lines(name: str, draft: Draft) -> Iterator[str]:
    usage = draft.usage
    table = ["[[step]]", *(_assignment(*pair) for pair in {"name": name, **draft.program}.items())]
    if usage.obstacle:
        reason = "".join(c if c.isprintable() else "?" for c in usage.obstacle)
        yield f"# Left out, since {reason}."
        yield from (f"# {line}" for line in table)
        return
    yield from table
    if usage.reads_more:
        yield "# Not every path that it reads is spelled out. Fewer inputs mean fewer reruns."
    yield _assignment("inputs", draft.inputs or [])
    if draft.outputs:
        yield _assignment("outputs", draft.outputs)
    elif usage.writes or usage.writes_more:
        yield "# Without `outputs`, every file that it creates is kept, but no step can read them."
    if usage.reads_outside:
        yield "cache = false  # it reads something outside the project"


def _assignment(key: str, value: str | list[str]) -> str:
    line = f"{key} = {_toml(value)}"
    if isinstance(value, str) or len(line) <= _WIDTH:
        return line
    return "\n".join([f"{key} = [", *(f"    {_toml(item)}," for item in value), "]"])


def _toml(value: str | list[str]) -> str:
    return tomlkit.item(value).as_string()
