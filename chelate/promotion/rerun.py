"""Runs a bundle's own inputs and configuration again, in a fresh folder with an empty cache."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import BaseModel

from chelate.errors import EngineError, UsageError
from chelate.gates.report import Report
from chelate.promotion.bundle import INPUTS
from chelate.promotion.diff import Diff, between
from chelate.promotion.stored import Stored, place
from chelate.workspace.atomic import remove_tree
from chelate.workspace.hashes import sha256_of
from chelate.workspace.layout import CONFIG, WAIVERS, Workspace


class Rerun(BaseModel):
    promotion: str
    reproduced: bool
    differences: Diff
    folder: str | None
    """Where it ran. That is kept only if something differs."""


def rerun(
    bundle: Stored, workspace: Workspace | None, pipeline: Callable[[dict[str, Any]], Any]
) -> Rerun:
    """`workspace` lends what a bundle does not hold: large inputs, and the interpreter."""
    root = Path(tempfile.mkdtemp(prefix="chelate-rerun-")).resolve()
    try:
        _lay_inputs(bundle, workspace, root)
        _lay_settings(bundle, workspace, root)
        report = Report.model_validate(pipeline(_request(bundle, root)))
        if report.error:
            raise EngineError(f"The rerun did not finish: {report.error}")
        found = _differences(bundle, report)
    except BaseException:
        remove_tree(root)
        raise
    # A log may hold times, so it counts only where it is all that a step leaves.
    silent = {gate.skill for gate in bundle.steps.values() if not gate.provenance.get("outputs")}
    reproduced = found.same and silent.isdisjoint(found.printed)
    if reproduced:
        remove_tree(root)
    return Rerun(
        promotion=bundle.manifest.name,
        reproduced=reproduced,
        differences=found,
        folder=None if reproduced else str(root),
    )


def _lay_inputs(bundle: Stored, workspace: Workspace | None, root: Path) -> None:
    for path in bundle.outputs:
        place(root, path).parent.mkdir(parents=True, exist_ok=True)
    for file in bundle.manifest.inputs:
        target = place(root, file.path)
        target.parent.mkdir(parents=True, exist_ok=True)
        original = workspace.root / file.path if workspace else None
        if INPUTS + file.path in bundle.manifest.files:
            shutil.copyfile(bundle.file(INPUTS + file.path), target)
        elif original and original.is_file() and sha256_of(original) == file.sha256:
            shutil.copyfile(original, target)
        else:
            raise UsageError(
                f"The bundle has only the hash of {file.path}, for its size. Run this in a "
                f"workspace that has the file at that path, with the SHA-256 {file.sha256}."
            )
    for path in bundle.manifest.executable:
        place(root, path).chmod(0o755)


def _lay_settings(bundle: Stored, workspace: Workspace | None, root: Path) -> None:
    if WAIVERS in bundle.manifest.files:
        shutil.copyfile(bundle.file(WAIVERS), root / WAIVERS)
    config = tomlkit.parse(bundle.file(CONFIG).read_bytes())
    config.pop("approval", None)
    python = str(config.get("python", ".venv"))
    own = (workspace.root if workspace else root) / os.path.expanduser(python)
    if own.exists():
        config["python"] = str(own)
    elif "/" in python or python.startswith("."):  # A bare name is looked up, here as there.
        config.pop("python", None)
    if not bundle.manifest.full and "step" in config:
        config["step"] = [s for s in config.unwrap()["step"] if s["name"] in bundle.steps]
    (root / CONFIG).write_text(tomlkit.dumps(config))


def _request(bundle: Stored, root: Path) -> dict[str, Any]:
    """A narrowed run gets the gates that it had, on the files that they had."""
    request: dict[str, Any] = {
        "root": str(root),
        "intent": bundle.report.intent,
        "keep_going": True,
    }
    if not bundle.manifest.full:
        gates = [g for g in (*bundle.report.decisions, *bundle.report.reused) if g.stage != "seal"]
        request["selected"] = [gate.skill for gate in gates if gate.stage != "scan"]
        # With steps, the folder itself narrows the run, and their code must not become an input.
        if not bundle.steps:
            gated = {file.path for gate in gates for file in gate.inputs}
            request["inputs"] = [root / f.path for f in bundle.manifest.inputs if f.path in gated]
    return request


def _differences(bundle: Stored, report: Report) -> Diff:
    """Leaves out what is owed to the fresh folder: its settings, and that it has no old outputs."""
    original = bundle.report.model_copy(deep=True)
    for gate in (*original.decisions, *original.reused):
        gate.findings = [f for f in gate.findings if f.rule != "stale-working-copy"]
    report.settings = original.settings
    packages = Stored.at(Path(report.promoted_to)).manifest.packages if report.promoted_to else {}
    before = Stored(bundle.folder, bundle.manifest, original)
    return between(before, report, Path(report.process).joinpath, packages)
