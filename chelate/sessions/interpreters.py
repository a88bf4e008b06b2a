"""Which interpreter runs a project's code, and what is installed in it."""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from jupyter_core.paths import jupyter_path

from chelate.errors import UsageError

Env = Mapping[str, str]
_Pairs = tuple[tuple[str, str], ...]

_STOCK_ARGUMENTS = re.compile(r"(-Xfrozen_modules=off )?-m ipykernel(_launcher)? -f \S+")
_SEARCH_VARIABLES = ("HOME", "PYTHON", "PYENV_", "R_LIBS", "R_HOME")
_ASK_PYTHON = (
    "import site, sys; user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else [];"
    "print(sys.version.split()[0], *filter(None, sys.path + user), sep='\\n')"
)
_ASK_R = "cat(as.character(getRversion()), .libPaths(), sep='\\n')"


@dataclass(frozen=True)
class Interpreter:
    executable: str
    """Never resolved through links: a virtual environment's Python is one."""
    name: str = "python3"
    display_name: str = "Python 3"
    language: str = "python"
    argv: tuple[str, ...] = ()
    """A kernelspec's command. Empty for a stock ipykernel, which is forked from a template."""
    variables: _Pairs = ()
    interrupt_by_message: bool = False

    @property
    def prefix(self) -> Path:
        return Path(self.executable).parent.parent

    @property
    def is_conda(self) -> bool:
        return (self.prefix / "conda-meta").is_dir()

    @property
    def kernelspec(self) -> dict[str, str]:
        """What a notebook's metadata says of this kernel."""
        return {"name": self.name, "display_name": self.display_name, "language": self.language}

    def activate(self, env: Env) -> dict[str, str]:
        """`env` as it would be in a shell where this interpreter's environment is active."""
        active = dict(env)
        folder = str(Path(self.executable).parent)
        if self.is_conda or (self.prefix / "pyvenv.cfg").is_file():
            path = active.get("PATH", os.defpath).split(os.pathsep)
            active["PATH"] = os.pathsep.join(dict.fromkeys([folder, *path]))
            active.pop("VIRTUAL_ENV", None)
            if not self.is_conda:
                active["VIRTUAL_ENV"] = str(self.prefix)
            elif env.get("CONDA_PREFIX") != str(self.prefix):
                changed = _modified(self.prefix / "conda-meta")
                active = dict(_activate_conda(self.prefix, tuple(active.items()), changed))
        elif Path(self.executable).is_absolute():
            active.pop("VIRTUAL_ENV", None)  # IPython would add its packages to another Python.
        return active | dict(self.variables)

    def version(self, env: Env) -> str:
        return self._layout(env)[0]

    def packages(self, env: Env) -> dict[str, str]:
        """Installed packages and their versions, for Python and R."""
        folders = tuple((folder, _modified(folder)) for folder in self._layout(env)[1:])
        return dict(_packages(folders, self.language))

    def fingerprint(self, env: Env) -> str:
        """Changes with the interpreter's version or packages, but not with where it is."""
        version = self.version(env)
        facts = [self.language, version, self.variables, self.packages(env)]
        if not version:
            facts.append(self.argv)
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()

    def install_hint(self, env: Env) -> str | None:
        """The command that installs ipykernel, if that is missing."""
        if self.argv or any(Path(p, "ipykernel").is_dir() for p in self._layout(env)[1:]):
            return None
        if self.is_conda:
            return shlex.join(["conda", "install", "--prefix", str(self.prefix), "ipykernel"])
        if "pip" in self.packages(env):
            return shlex.join([self.executable, "-m", "pip", "install", "ipykernel"])
        return shlex.join(["uv", "pip", "install", "--python", self.executable, "ipykernel"])

    def require_kernel(self, env: Env) -> None:
        if hint := self.install_hint(env):
            raise UsageError(f"{self.executable} has no ipykernel. Install it with: {hint}")

    def _layout(self, env: Env) -> tuple[str, ...]:
        """The version, then the folders that packages are looked for in."""
        program = Path(self.executable).name
        question: tuple[str, ...]
        if program == "R":
            question = ("--slave", "-e", _ASK_R)
        elif not self.argv or program.startswith("python"):
            question = ("-c", _ASK_PYTHON)
        else:
            return ("",)
        active = self.activate(env)
        search = {k: v for k, v in active.items() if k.startswith(_SEARCH_VARIABLES) or k == "PATH"}
        changed = _modified(self.executable), _modified(self.prefix / "pyvenv.cfg")
        return _ask((self.executable, *question), tuple(sorted(search.items())), changed)


def find_interpreter(
    root: Path,
    env: Env,
    *,
    kernel: str | None = None,
    python: str | None = None,
    notebook: Mapping[str, Any] | None = None,
) -> Interpreter:
    """The first of: the kernelspec `kernel`, `python`, `root/.venv`, the active environment, ours.

    `python` is a program, an environment's folder or a conda environment's name. `notebook` is a
    notebook's metadata, which chooses the kernel only if its language is not Python.
    """
    project = _project_python(root, env, python)
    declared = (notebook or {}).get("kernelspec") or {}
    language = str(declared.get("language") or "python").lower()
    if not kernel and language.startswith(("python", "ipython")):
        return project
    specs = kernelspecs(project, env)
    name = kernel or str(declared.get("name"))
    if name.lower() in specs:
        return specs[name.lower()]
    for spec in specs.values():
        if not kernel and spec.language.lower() == language:
            return spec
    raise UsageError(f"No kernel named {name!r} is installed. There are: {', '.join(specs)}.")


def kernelspecs(project: Interpreter, env: Env) -> dict[str, Interpreter]:
    """Installed kernels by name. One that says just `python` means the project's."""
    folders = [*env.get("JUPYTER_PATH", "").split(os.pathsep), env.get("JUPYTER_DATA_DIR")]
    folders += [str(project.prefix / "share/jupyter"), *jupyter_path()]
    found: dict[str, Interpreter] = {}
    for folder in filter(None, folders):
        for file in sorted(Path(folder).glob("kernels/*/kernel.json")):
            # Jupyter, too, passes over a kernelspec that it cannot read.
            with suppress(OSError, ValueError, KeyError, TypeError):
                found.setdefault(file.parent.name.lower(), _read_kernelspec(file, project, env))
    return found | {"python3": project}


def environments(root: Path, env: Env) -> list[Interpreter]:
    """The virtual and conda environments that a project might want."""
    prefixes = [config.parent for config in sorted(root.glob("*/pyvenv.cfg"))]
    prefixes += [Path(env[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if env.get(name)]
    pythons = [prefix / "bin/python" for prefix in [*prefixes, *_conda_prefixes(env)]]
    found = dict.fromkeys([*(str(p) for p in pythons if p.is_file()), sys.executable])
    return [Interpreter(executable) for executable in found]


def _project_python(root: Path, env: Env, python: str | None) -> Interpreter:
    if python:
        path = root / os.path.expanduser(python)
        named = [p / "bin/python" for p in _conda_prefixes(env) if p.name == python]
        # Otherwise a missing conda environment named `test` would be /usr/bin/test.
        is_command = re.fullmatch(r"(python|pypy)[^/]*", python)
        on_path = shutil.which(python, path=env.get("PATH")) if is_command else None
        for candidate in [path, path / "bin/python", *named, *([Path(on_path)] if on_path else [])]:
            if os.path.isfile(candidate) and os.access(candidate, os.X_OK):
                return Interpreter(os.path.normpath(candidate))
        raise UsageError(f"{python!r} is neither a Python program nor an environment that has one.")
    for prefix in (root / ".venv", env.get("VIRTUAL_ENV"), env.get("CONDA_PREFIX")):
        if prefix and (candidate := Path(prefix, "bin/python")).is_file():
            return Interpreter(str(candidate))
        if prefix and Path(prefix, "pyvenv.cfg").is_file():
            raise UsageError(f"The Python of {prefix} is gone. Make that environment again.")
    return Interpreter(sys.executable)


def _read_kernelspec(file: Path, project: Interpreter, env: Env) -> Interpreter:
    spec = json.loads(file.read_bytes())
    program, *arguments = (a.replace("{resource_dir}", str(file.parent)) for a in spec["argv"])
    if re.fullmatch(r"python[\d.]*", program):
        program = project.executable
    program = shutil.which(program, path=project.activate(env).get("PATH")) or program
    found = Interpreter(
        executable=program,
        name=file.parent.name,
        display_name=spec.get("display_name", file.parent.name),
        language=spec.get("language", ""),
        variables=tuple(
            (name, re.sub(r"\$\{(\w+)\}", lambda m: env.get(m[1], m[0]), value))
            for name, value in spec.get("env", {}).items()
        ),
        interrupt_by_message=spec.get("interrupt_mode") == "message",
    )
    stock = _STOCK_ARGUMENTS.fullmatch(" ".join(arguments))
    return found if stock else replace(found, argv=(program, *arguments))


def _conda_prefixes(env: Env) -> list[Path]:
    home = Path(env.get("HOME") or Path.home())
    prefixes: list[Path] = []
    with suppress(OSError):
        prefixes += map(Path, (home / ".conda/environments.txt").read_text().splitlines())
    for base in (env.get("MAMBA_ROOT_PREFIX"), env.get("CONDA_ROOT"), home / ".conda"):
        prefixes += sorted(Path(base).glob("envs/*")) if base else []
    return prefixes


@lru_cache(maxsize=16)
def _activate_conda(prefix: Path, env: _Pairs, _changed: int) -> _Pairs:
    """What `conda activate` does, without needing conda: set variables, source scripts."""
    active = dict(env) | {"CONDA_PREFIX": str(prefix), "CONDA_DEFAULT_ENV": prefix.name}
    for file in sorted(prefix.glob("etc/conda/env_vars.d/*.json")):
        active |= json.loads(file.read_bytes())
    if (state := prefix / "conda-meta/state").is_file():
        active |= json.loads(state.read_bytes()).get("env_vars", {})
    if scripts := sorted(prefix.glob("etc/conda/activate.d/*.sh")):
        source = 'for script; do . "$script" >&2; done; env -0'
        listing = _output(["bash", "-c", source, "bash", *map(str, scripts)], active)
        active = {k: v for k, _, v in (p.partition("=") for p in listing.split("\0") if p)}
    return tuple(active.items())


@lru_cache(maxsize=64)
def _ask(command: tuple[str, ...], env: _Pairs, _changed: tuple[int, int]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_output(command, dict(env)).splitlines()))


def _output(command: Sequence[str], env: Env) -> str:
    try:
        done = subprocess.run(
            command, env=env, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=60
        )
    except (OSError, subprocess.TimeoutExpired) as problem:
        raise UsageError(f"{command[0]} does not start: {problem}") from None
    if done.returncode or not done.stdout:
        raise UsageError(f"{command[0]} does not start: {os.fsdecode(done.stderr)[-500:]}")
    return os.fsdecode(done.stdout)


@lru_cache(maxsize=64)
def _packages(folders: tuple[tuple[str, int], ...], language: str) -> dict[str, str]:
    """Each folder comes with the time of its last change."""
    found: dict[str, str] = {}
    for folder, _ in reversed(folders):
        found |= _packages_in(folder, language)
    return dict(sorted(found.items()))


def _packages_in(folder: str, language: str) -> dict[str, str]:
    if language == "R":
        return {
            file.parent.name: version[1].decode()
            for file in Path(folder).glob("*/DESCRIPTION")
            if (version := re.search(rb"^Version: *(\S+)", file.read_bytes(), re.MULTILINE))
        }
    return {
        re.sub(r"[_.]+", "-", match[1]).lower(): match[2]
        for entry in Path(folder).glob("*-info")
        if (match := re.fullmatch(r"([^-]+)-([^-]+).*\.(dist|egg)-info", entry.name))
    }


def _modified(path: Path | str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0
