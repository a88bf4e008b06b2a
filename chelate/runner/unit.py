"""One call of a skill's function, in the process that is given it."""

import hashlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

from chelate.plan.catalog import Skill
from chelate.skill import Job, Result, SkillOptions


@dataclass(frozen=True)
class Code:
    function: Callable[[Job[Any]], Result]
    options: type[SkillOptions]


def load(skill: Skill) -> Code:
    """Import a skill's folder as a package of its own, whatever the folder is called."""
    package = f"chelate_skill_{hashlib.sha256(bytes(skill.folder)).hexdigest()[:12]}"
    if package not in sys.modules:
        spec = ModuleSpec(package, None, is_package=True)
        spec.submodule_search_locations = [str(skill.folder)]
        sys.modules[package] = module_from_spec(spec)
    module_name, function = skill.manifest.entrypoint.split(":")
    module = import_module(f"{package}.{module_name.removesuffix('.py')}")
    return Code(getattr(module, function), getattr(module, "Options", SkillOptions))


def call(code: Code, job: Job[Any]) -> Result:
    """The skill's result, as it will read once it has been stored."""
    result = Result()
    with result.reading(job.inputs[0].path if len(job.inputs) == 1 else None):
        result = code.function(job)
    if not isinstance(result, Result):
        raise TypeError(f"the skill returned {type(result).__name__}, not a Result")
    return Result.model_validate_json(result.model_dump_json())


def artifacts_in(output: Path) -> list[str]:
    return sorted(f.relative_to(output).as_posix() for f in output.rglob("*") if f.is_file())
