"""What is installed, and how to get the rest."""

import os
import platform
import shutil
import sys
from contextlib import suppress

from pydantic import BaseModel

import chelate
from chelate.errors import UsageError
from chelate.plan.catalog import Catalog
from chelate.runner.confinement import landlock_version
from chelate.runner.keys import installed_packages, lacking
from chelate.sessions.interpreters import Interpreter, find_interpreter
from chelate.workspace.config import Config
from chelate.workspace.layout import Workspace
from chelate.workspace.toml_file import TomlFile

_OPTIONAL = {
    "xelatex": "Compiles the exported .tex. Install TeX Live: apt install texlive-xetex",
    "git": "Ties a promotion to a commit. Install it: apt install git",
}


class Check(BaseModel):
    name: str
    ok: bool
    detail: str


def examine(workspace: Workspace | None) -> list[Check]:
    versions = f"{chelate.__version__}, Python {platform.python_version()} at {sys.executable}"
    landlock = landlock_version()
    checks = [
        Check(name="chelate", ok=True, detail=versions),
        Check(name="prefect", ok=True, detail=installed_packages().get("prefect", "")),
        Check(
            name="confinement",
            ok=landlock >= 4,
            detail=f"Landlock {landlock}" if landlock >= 4 else "It needs Linux 6.7 or later.",
        ),
    ]
    for program, advice in _OPTIONAL.items():
        found = shutil.which(program)
        checks.append(Check(name=program, ok=bool(found), detail=found or advice))
    for skill in Catalog(workspace.root if workspace else None):
        absent = lacking(skill, os.environ) | _lacking_for_r(skill.manifest.r_packages)
        advice = "; ".join(f"it needs {name}: {command}" for name, command in absent.items())
        checks.append(
            Check(name=skill.name, ok=not absent, detail=advice or skill.manifest.version)
        )
    return checks + ([_kernel(workspace)] if workspace else [])


def _lacking_for_r(packages: list[str]) -> dict[str, str]:
    if not packages:
        return {}
    absent, installed = {}, {}
    if "rpy2" not in installed_packages():
        absent["rpy2"] = "install Chelate with its extra [r]"
    if not (program := shutil.which("R")):
        return {"R": "apt install r-base"} | absent
    with suppress(UsageError):
        installed = Interpreter(program, language="R").packages(os.environ)
    install = "Rscript -e 'install.packages(\"{}\")'"
    return absent | {name: install.format(name) for name in packages if name not in installed}


def _kernel(workspace: Workspace) -> Check:
    try:
        config = TomlFile.read(workspace.config).as_model(Config)
        interpreter = find_interpreter(workspace.root, os.environ, python=config.python)
        interpreter.require_kernel(os.environ)
    except UsageError as problem:
        return Check(name="workspace", ok=False, detail=str(problem))
    return Check(name="workspace", ok=True, detail=f"Steps run on {interpreter.executable}")
