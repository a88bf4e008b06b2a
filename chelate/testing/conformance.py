"""The conformance kit, which every skill must pass, the user's own too."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from chelate.errors import UsageError
from chelate.plan.catalog import Skill
from chelate.testing.samples import Order, samples_of
from chelate.workspace.config import SkillTable


def check_conformance(
    folder: Path, samples: Sequence[Path] = (), options: Mapping[str, Any] | None = None
) -> list[str]:
    """What is wrong with the skill in `folder`: nothing, if it conforms.

    It is tried on `samples`, else on the files in its `samples/` folder, else on the kit's own.
    """
    samples = samples or sorted(file for file in folder.glob("samples/*") if file.is_file())
    order = Order(folder=folder.absolute(), samples=list(samples), options=dict(options or {}))
    try:
        return list(_problems(Skill.at(order.folder), order))
    except UsageError as problem:
        return [str(problem)]


def _problems(skill: Skill, order: Order) -> Iterator[str]:
    if not (skill.folder / "SKILL.md").is_file():
        yield "It has no SKILL.md, which tells agents and people when to use it."
    kinds = skill.manifest.input_types
    if kinds and not (order.samples or samples_of(kinds)):
        yield f"The kit has no sample of {', '.join(kinds)}. Put one in {skill.folder / 'samples'}."
    first = _probe(skill, order.model_copy(update={"hostile": True}), seed=1)
    for name, required in first["options"].items():
        if required:
            yield f"The option {name} has no default."
        if name in SkillTable.model_fields:
            yield f"The option {name} has the name of one of the engine's keys."
    for name in set(skill.manifest.standalone) - first["options"].keys():
        yield f"The manifest's `standalone` names {name}, which is not an option."
    if refused := first.get("refused"):
        yield from (f"It cannot be tried with these options: {fault}" for fault in refused)
    else:
        yield from _misbehaviour(skill, order, first["cases"])


def _misbehaviour(skill: Skill, order: Order, first: dict[str, Any]) -> Iterator[str]:
    for case, answer in first.items():
        if answer["status"] == "crash":
            yield f"It crashes on {case}: {answer['crash']}"
        elif answer["status"] == "PASS" and case.startswith(("an empty ", "a corrupt ")):
            yield f"It gives PASS for {case}."
    # Another process has another folder and another order of sets.
    for case, answer in _probe(skill, order, seed=2)["cases"].items():
        if differing := [key for key in answer if answer[key] != first[case].get(key)]:
            yield f"A second run on {case} gives other {' and '.join(differing)}."
    if skill.manifest.dependencies:
        bare = _probe(skill, order.model_copy(update={"without_dependencies": True}), seed=1)
        for case, answer in bare["cases"].items():
            if answer["status"] == "crash" or (bare["missed"] and answer["status"] != "UNVERIFIED"):
                yield f"Without its dependencies, {case} gives {answer['status']}, not UNVERIFIED."


def _probe(skill: Skill, order: Order, seed: int) -> dict[str, Any]:
    with tempfile.NamedTemporaryFile() as answers:
        try:
            done = subprocess.run(
                [sys.executable, "-P", "-m", "chelate.testing.probe", answers.name],
                input=order.model_dump_json(),
                env=os.environ | {"PYTHONHASHSEED": str(seed), "CHELATE_OFFLINE": "1"},
                capture_output=True,
                text=True,
                errors="replace",
                timeout=max(skill.manifest.timeout, 120),
            )
        except subprocess.TimeoutExpired as late:
            raise UsageError(f"It was still working after {late.timeout:g} s.") from None
        if done.returncode:
            last_words = done.stderr.strip().rpartition("\n")[2]
            raise UsageError(f"It does not load, or it ends its process: {last_words}")
        return dict(json.load(answers))
