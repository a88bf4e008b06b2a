"""The start and the end of a pipeline run on disk. All of it needs the workspace's lock.

The journal exists from the start of a run until its report is recorded. Whoever finds one
while holding the lock has found a run that died, and `recover` finishes it from what is on disk.
"""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pydantic import ValidationError

from chelate.gates.gate import GateResult
from chelate.gates.report import Report, now
from chelate.promotion import log
from chelate.promotion.archive import Archive
from chelate.promotion.bundle import MANIFEST, Manifest
from chelate.reports.index import write_index
from chelate.reports.page import write_page
from chelate.workspace.atomic import link_atomically, remove_tree, write_atomically
from chelate.workspace.hashes import sha256_of
from chelate.workspace.layout import RUN_FOLDERS, Workspace

LOCKED = "LOCKED.json"
_DRAFTS = f".*.{'[0-9a-f]' * 12}.tmp"


def begin(workspace: Workspace, report: Report) -> Archive:
    """Archive `process/` and start it afresh."""
    remove_tree(workspace.state / "mirrors")
    archive = Archive(workspace, report.run)
    write_atomically(workspace.journal, report.model_dump_json())
    workspace.process.mkdir(exist_ok=True)
    return archive


def interrupt(report: Report, problem: object, cancelled: bool = False) -> None:
    report.status, report.finished = "FAIL", now()
    report.terminated_by = "cancellation" if cancelled else "crash"
    report.error = f"{str(problem).rstrip('.')}."
    report.promoted = report.unchanged = False
    report.promoted_to = report.blocked = None


def conclude(
    workspace: Workspace, report: Report, hide: Callable[[str], str] | None = None
) -> None:
    """Promote, hold or lock, as the report says, and record it. Doing so twice is harmless."""
    name = f"promoted_{report.run}"
    if (workspace.results / name).is_dir() or (report.promoted and not report.unchanged):
        _promote(workspace, name, report)
    elif report.blocked == "approval":
        write_atomically(workspace.held, report.model_dump_json())
    elif report.status == "FAIL":
        _lock_down(workspace, report)
    if report.promoted:  # It supersedes a run that was held.
        workspace.held.unlink(missing_ok=True)
    if (not report.promoted or report.unchanged) and workspace.last_run() <= report.run:
        write_page(report, hide)
    held = held_run(workspace)
    for folder in workspace.sealed.glob(f"promoted_{RUN_FOLDERS}"):
        if not held or folder.name != f"promoted_{held.run}":
            remove_tree(folder)
    write_atomically(workspace.report_of(report.run), report.model_dump_json(indent=2))
    write_index(workspace, report)
    workspace.journal.unlink(missing_ok=True)


def recover(workspace: Workspace, cancelled: bool = False) -> Report | None:
    """Finish the run that died, if there is one, and return its report."""
    report = _read(workspace.journal)
    if report is None:
        return None
    for folder in (workspace.results, workspace.broadcast):
        for draft in folder.glob(_DRAFTS):
            draft.unlink()
    if written := _read(workspace.report_of(report.run)):
        report = written
    elif promoted := _read(workspace.results / f"promoted_{report.run}" / "report.json"):
        report = promoted
    elif (held := held_run(workspace)) and held.run == report.run:
        report = held
    else:
        gates = sorted(workspace.process.glob("gates/*.json"), key=os.path.getmtime)
        with suppress(OSError, ValidationError):
            report.decisions = [GateResult.model_validate_json(g.read_bytes()) for g in gates]
        cause = "The run was cancelled" if cancelled else "The process that ran it died"
        interrupt(report, cause, cancelled)
    report.root, report.process = str(workspace.root), str(workspace.process)
    conclude(workspace, report)
    return report


def recorded(workspace: Workspace, flow_run_id: str) -> Report | None:
    """A flow run's newest report, if it has one. A report names its flow run at its start."""
    for file in sorted(workspace.results.glob(workspace.report_of("*").name), reverse=True):
        with suppress(OSError), file.open("rb") as stream:
            if flow_run_id.encode() in stream.read(1000):
                return _read(file)
    return None


def held_run(workspace: Workspace) -> Report | None:
    return _read(workspace.held)


def _promote(workspace: Workspace, name: str, report: Report) -> None:
    folder = workspace.results / name
    if not folder.is_dir():
        workspace.results.mkdir(exist_ok=True)
        (workspace.sealed / name).rename(folder)
    report.promoted, report.promoted_to = True, str(folder)
    report.blocked, report.blocked_by = None, []
    folder.chmod(0o555)
    manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    if all(promotion.name != name for promotion in log.read(workspace)):
        log.append(workspace, name, sha256_of(folder / MANIFEST), manifest.identity, manifest.full)
    if manifest.full:
        link_atomically(workspace.results / "latest", name)
        with suppress(FileNotFoundError):
            if (
                workspace.agent_mark.stat().st_mtime
                < datetime.fromisoformat(report.started).timestamp()
            ):
                workspace.agent_mark.unlink()


def _lock_down(workspace: Workspace, report: Report) -> None:
    failed = [gate for gate in report.decisions if gate.status == "FAIL"]
    notice = {
        "format": 1,
        "run": report.run,
        "flow_run_id": report.flow_run_id,
        "terminated_by": report.terminated_by,
        "reason": report.error or "; ".join(f"{gate.skill}: {gate.reason}" for gate in failed),
        "report": f"results/{workspace.report_of(report.run).name}",
    }
    write_atomically(workspace.process / LOCKED, json.dumps(notice, indent=2, ensure_ascii=False))


def _read(file: Path) -> Report | None:
    with suppress(OSError, ValidationError):
        return Report.model_validate_json(file.read_bytes())
    return None
