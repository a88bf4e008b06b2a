"""Tries a skill on the conformance kit's cases, in a process of its own, and writes the answers."""

import json
import random
import shutil
import sys
import tempfile
import traceback
from collections.abc import Iterator, Sequence
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from chelate.plan.catalog import Skill
from chelate.runner.unit import load
from chelate.testing.samples import SUFFIXES, Order, samples_of
from chelate.testing.trial import try_skill
from chelate.workspace.hashes import sha256_of
from chelate.workspace.toml_file import faults_of


class _Absent:
    """Makes packages unimportable, and notes whether the skill itself asked for one."""

    def __init__(self, skill: Skill) -> None:
        wanted = {name.lower() for name in skill.manifest.dependencies}
        self._modules = wanted | {
            module
            for module, distributions in packages_distributions().items()
            if wanted.intersection(map(str.lower, distributions))
        }
        self._folder = str(skill.folder)
        self.missed = False

    def find_spec(self, name: str, *_: object) -> None:
        if name in self._modules:
            callers = [f.filename for f in traceback.extract_stack()[:-1] if f.filename[0] != "<"]
            self.missed |= callers[-1].startswith(self._folder)
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def probe(order: Order) -> dict[str, Any]:
    skill = Skill.at(order.folder)
    answers: dict[str, Any] = {"cases": {}}
    absent = _Absent(skill) if order.without_dependencies else None
    if absent:
        sys.meta_path.insert(0, absent)
    else:
        model = load(skill).options
        try:
            model.model_validate(order.options)
        except ValidationError as problem:
            answers["refused"] = [text for _, text in faults_of(problem, model)]
        fields = model.model_fields
        answers["options"] = {name: field.is_required() for name, field in fields.items()}
    with tempfile.TemporaryDirectory() as scratch:
        for number, (name, files) in enumerate(_cases(skill, order)):
            project = Path(scratch, str(number), "project")
            project.mkdir(parents=True)
            for file, content in files.items():
                (project / file).write_bytes(content)
            inputs = [project / file for file in files] if skill.manifest.input_types else []
            answers["cases"][name] = _answer(skill, inputs, project, order)
            shutil.rmtree(project.parent)
    return answers | {"missed": bool(absent and absent.missed)}


def _cases(skill: Skill, order: Order) -> Iterator[tuple[str, dict[str, bytes]]]:
    types = skill.manifest.input_types
    samples = {file.name: file.read_bytes() for file in order.samples} or samples_of(types)
    if skill.manifest.scope == "project" or not types:
        yield "the samples", samples
    else:
        yield from ((name, {name: content}) for name, content in samples.items())
    if order.hostile:
        suffixes = (SUFFIXES.get(kind, [kind] if kind[0] == "." else []) for kind in types)
        for suffix in dict.fromkeys(suffix for each in suffixes for suffix in each):
            yield f"an empty {suffix} file", {f"file{suffix}": b""}
            yield f"a corrupt {suffix} file", {f"file{suffix}": random.Random(0).randbytes(3000)}


def _answer(skill: Skill, inputs: Sequence[Path], project: Path, order: Order) -> dict[str, Any]:
    output = project.with_name("output")
    try:
        trial = try_skill(skill.folder, inputs, output, order.options, root=project)
    except Exception as problem:
        if order.without_dependencies and isinstance(problem, ModuleNotFoundError):
            return {"status": "UNVERIFIED"}
        return {"status": "crash", "crash": f"{type(problem).__name__}: {problem}"}
    return {
        "status": trial.status,
        **trial.result.model_dump(mode="json"),
        "artifacts": {name: sha256_of(trial.output / name) for name in trial.artifacts},
    }


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(probe(Order.model_validate_json(sys.stdin.read()))))
