"""The notebooks and scripts that could be steps, each with what its code reads and writes."""

import json
import posixpath
import re
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from chelate.adoption.python_code import trace_python
from chelate.adoption.r_code import trace_r
from chelate.adoption.usage import Usage, is_outside
from chelate.errors import InputError, UsageError
from chelate.readers.text import read_text
from chelate.sessions.interpreters import find_interpreter
from chelate.workspace.patterns import base_of

_SCRATCH = re.compile(
    r"^untitled|^未命名|scratch|playground|sandbox|[-_ ](copy ?\d*|old|副本)$|\(\d\)$"
)
_NOT_ANALYSIS = re.compile(
    r"^(tests?|skills)/|(^|/)(test_.*|setup|conftest|conf|noxfile|tasks|manage|__\w+__)\.py$"
)
_LAUNCHERS = {".py": ("python", "python"), ".r": ("r", "Rscript")}


@dataclass
class Draft:
    path: str
    program: dict[str, str]
    """The step's `notebook` or `bash`."""
    usage: Usage
    inputs: list[str] | None = None
    outputs: list[str] = field(default_factory=list)


def drafts_of(root: Path, files: list[str], env: Mapping[str, str]) -> list[Draft]:
    """In the order of their names, in which 2 comes before 10."""
    drafts = []
    for path in sorted(files, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(9), path)):
        suffix = posixpath.splitext(path)[1].lower()
        if suffix == ".ipynb":
            drafts.append(_notebook(root, path, env))
        elif suffix in _LAUNCHERS and not _NOT_ANALYSIS.search(path):
            drafts.append(_script(root, path, *_LAUNCHERS[suffix], env))
    modules = {path for draft in drafts if draft for path in draft.usage.imports}
    programs = [draft for draft in drafts if draft and draft.path not in modules]
    for draft in programs:
        if _SCRATCH.search(Path(draft.path).stem.lower()):
            draft.usage.obstacle = "by its name, it is a scratch copy"
    return programs


def _notebook(root: Path, path: str, env: Mapping[str, str]) -> Draft | None:
    usage = Usage(posixpath.dirname(path))
    try:
        notebook = json.loads(read_text(root / path, path))
        cells = ["".join(c["source"]) for c in notebook["cells"] if c["cell_type"] == "code"]
        if not "".join(cells).strip():
            return None
        metadata = notebook.get("metadata", {})
        language = metadata.get("kernelspec", {}).get("language", "python").lower()
        _trace(root, path, language, cells, usage)
        if language != "python":
            find_interpreter(root, env, notebook=metadata)
    except UsageError:
        usage.obstacle = "its kernel is not installed"
    except (InputError, OSError, ValueError, LookupError, TypeError, AttributeError):
        usage.obstacle = "it could not be read as a notebook"
    return Draft(path, {"notebook": path}, usage)


def _script(
    root: Path, path: str, language: str, launcher: str, env: Mapping[str, str]
) -> Draft | None:
    """Only a script that makes a file is a step. It runs from where its paths lead somewhere."""
    try:
        source = read_text(root / path, path)
    except (InputError, OSError):
        return None
    usages = {folder: Usage(folder) for folder in ("", posixpath.dirname(path))}
    for usage in usages.values():
        _trace(root, path, language, [source], usage)
    folder = max(usages, key=lambda folder: _fit(root, usages[folder]))
    usage = usages[folder]
    if not (any(usage.writes.values()) or (usage.reads and (usage.writes or usage.writes_more))):
        return None
    if language == "r" and not shutil.which(launcher, path=env.get("PATH")):
        usage.obstacle = "R is not installed"
    if usage.reads_outside:
        usage.obstacle = "it downloads, which need not happen in every run"
    command = f"{launcher} {_argument(posixpath.relpath(path, folder or '.'))}"
    command = f"cd {_argument(folder)} && {command}" if folder else command
    return Draft(path, {"bash": command}, usage)


def _argument(path: str) -> str:
    return shlex.quote(f"./{path}" if path.startswith("-") else path)


def _trace(root: Path, path: str, language: str, cells: list[str], usage: Usage) -> None:
    if language == "python":
        trace_python(root, path, cells, usage)
    elif language == "r":
        trace_r(cells, usage)
    else:
        usage.reads_more = usage.writes_more = True


def _fit(root: Path, usage: Usage) -> tuple[bool, int]:
    places = [*map(base_of, usage.reads), *map(posixpath.dirname, usage.writes), *usage.writes]
    inside = [place for place in places if not is_outside(place) and len(place) < 250]
    return not usage.obstacle, sum((root / place).exists() for place in inside)
