"""What goes into a cache key, and the reason why a key has changed."""

import json
import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import requires
from importlib.util import find_spec
from pathlib import Path

import chelate
from chelate.errors import UsageError
from chelate.plan.catalog import Skill
from chelate.sessions.interpreters import Interpreter
from chelate.skill.brevity import some_of
from chelate.workspace.cache import Cache
from chelate.workspace.hashes import Hashes, digest
from chelate.workspace.patterns import walk

_source_hashes = Hashes()


@dataclass(frozen=True)
class Facts:
    """`settings` maps a phrase, such as "its options", to a hash. `files` maps paths to hashes."""

    settings: dict[str, str]
    files: dict[str, str]

    @classmethod
    def last(cls, cache: Cache, name: str) -> "Facts | None":
        stored = cache.get([f"last {name}"]).get(f"last {name}")
        return cls(**json.loads(stored)) if stored else None

    def remember(self, cache: Cache, name: str) -> None:
        entry = {f"last {name}": json.dumps(vars(self)).encode()}
        if cache.get(list(entry)) != entry:
            cache.put(entry)

    def changes_since(self, last: "Facts | None") -> str:
        if last is None:
            return "it has not run before"
        changes = [
            f"{name} changed"
            for name in {**last.settings, **self.settings}
            if last.settings.get(name) != self.settings.get(name)
        ]
        for path, sha256 in self.files.items():
            if last.files.get(path) != sha256:
                how = "changed" if path in last.files else "is new"
                changes.append(f"{path} {how if sha256 else 'is yet to be made'}")
        return some_of([*changes, *(f"{p} is gone" for p in last.files if p not in self.files)], 3)


def source_of(folder: Path) -> str:
    files = sorted(path for path, is_file in walk(folder) if is_file)
    return digest([(path, _source_hashes.see(f"{folder}/{path}").sha256) for path in files])


def installed_packages() -> dict[str, str]:
    return Interpreter(sys.executable).packages(_own_environment())


def version_of(distribution: str, packages: Mapping[str, str]) -> str | None:
    name = re.split(r"[^\w.-]", distribution, maxsplit=1)[0]
    return packages.get(re.sub(r"[_.]+", "-", name).lower())


def lacking(skill: Skill, env: Mapping[str, str]) -> dict[str, str]:
    """What a skill needs and is not installed, with the command that installs each."""
    packages, manifest = installed_packages(), skill.manifest
    return {
        name: f'{sys.executable} -m pip install "{name}"'
        for name in manifest.dependencies
        if not (version_of(name, packages) or (name.isidentifier() and find_spec(name)))
    } | {
        name: command
        for name, command in manifest.programs.items()
        if not shutil.which(name, path=env.get("PATH"))
    }


def skill_settings(skill: Skill, env: Mapping[str, str]) -> dict[str, str]:
    """All that a skill's process fixes when it starts."""
    manifest, packages = skill.manifest, installed_packages()
    libraries = [version_of(name, packages) for name in (*_requirements(), *manifest.dependencies)]
    libraries += _r_versions(manifest.r_packages, env)
    programs = [shutil.which(name, path=env.get("PATH")) for name in manifest.programs]
    return {
        "the skill's code": source_of(skill.folder),
        "Chelate": engine_source(),
        "its dependencies": digest(
            sys.version, libraries, [(p, os.stat(p).st_mtime_ns) for p in programs if p]
        ),
    }


def _r_versions(names: Sequence[str], env: Mapping[str, str]) -> list[str | None]:
    if names and (program := shutil.which("R", path=env.get("PATH"))):
        r = Interpreter(program, language="R")
        with suppress(UsageError):  # The skill reports an R that does not start.
            return [r.version(env), *map(r.packages(env).get, names)]
    return []


@cache
def engine_source() -> str:
    """The code that skills and steps run on. A process that outlives it is replaced."""
    package = Path(chelate.__file__).parent
    return digest([source_of(package / name) for name in ("gates", "readers", "runner", "skill")])


@cache
def _requirements() -> list[str]:
    return [name for name in requires("chelate") or [] if "extra ==" not in name]


@cache
def _own_environment() -> dict[str, str]:
    return dict(os.environ)
