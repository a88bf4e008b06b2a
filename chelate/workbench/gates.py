"""The pipeline as a person steers it: its progress, its findings, waivers and approval."""

import os
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from chelate.agent.client import Client
from chelate.engine import waiving
from chelate.engine.judge import is_negotiable
from chelate.errors import ChelateError, UsageError
from chelate.gates.report import Report
from chelate.reports.excerpts import findings_in_context
from chelate.reports.page import is_vacant, page_of
from chelate.runner.environment import Secrets
from chelate.workspace.layout import Workspace
from chelate.workspace.toml_file import TomlFile
from chelate.workspace.waivers import Waivers

_MOST_FINDINGS = 500
_SUMMARY = {"run", "flow_run_id", "finished", "status", "outcome", "intent", "skipped", "weaker"}


@dataclass
class _Progress:
    flow_run_id: str
    done: bool = False
    problem: str | None = None
    """Why it ended without a report."""
    turns: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The latest event of each skill and step."""

    def hear(self, event: dict[str, Any]) -> None:
        if "skill" in event:
            # Replaced and not changed, since another thread reads it.
            self.turns = self.turns | {event["skill"]: event}


class Gates:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._workspace = Workspace(client.root)
        self._progress: _Progress | None = None

    def pulse(self, follow: bool) -> dict[str, Any]:
        """The run under way, whoever started it, and a stamp that changes when `findings` does."""
        workspace = self._workspace
        if follow and (begun := _read(workspace.journal)):
            self._follow(begun.flow_run_id)
        watched = (workspace.results, workspace.proposals, workspace.held, workspace.waivers)
        return {"progress": self._progress, "stamp": " ".join(map(_changed, watched))}

    def start(self, force: bool = False) -> None:
        parameters = {"root": self._client.root, "keep_going": True, "force": force}
        self._follow(self._client.ask("start_pipeline", parameters)["flow_run_id"])

    def cancel(self, flow_run_id: str) -> None:
        self._client.ask("cancel_run", {"flow_run_id": flow_run_id})

    def findings(self) -> dict[str, Any]:
        workspace = self._workspace
        held, report = _read(workspace.held), _read(workspace.last_report())
        waivers = TomlFile.read(workspace.waivers).as_model(Waivers).waiver
        return {
            "held": held and held.model_dump(include={"run", "blocked_by", "weaker"}),
            "proposals": waiving.proposals(workspace),
            "waived": [waiver.fingerprint for waiver in waivers],
            "report": report and _report_view(report),
        }

    def report_page(self) -> str:
        if report := _read(self._workspace.last_report()):
            return page_of(report, Secrets(os.environ).hide)
        raise UsageError("This workspace has had no run.")

    def prefect(self) -> dict[str, str | None]:
        access = self._client.ask("credentials", {})
        return {"url": access["ui_url"], "password": access["auth"]}

    def waive(self, fingerprint: str, reason: str) -> None:
        self._decide("waive", fingerprint=fingerprint, reason=reason)

    def refuse(self, fingerprint: str) -> None:
        self._decide("refuse_waiver", fingerprint=fingerprint)

    def approve(self, run: str) -> None:
        """`run` is the one that the person was shown. A later one is not approved in its place."""
        if problem := self._decide("approve", run=run)["error"]:
            raise UsageError(problem)

    def _decide(self, operation: str, **parameters: str) -> Any:
        return self._client.ask(operation, {"root": self._client.root, **parameters})

    def _follow(self, flow_run_id: str) -> None:
        def follow(progress: _Progress) -> None:
            try:
                state = self._client.ask("await_run", {"flow_run_id": flow_run_id}, progress.hear)
                progress.problem = None if state["report"] else state["message"] or state["state"]
            except ChelateError as problem:
                progress.problem = str(problem)
            progress.done = True

        if not (self._progress and self._progress.flow_run_id == flow_run_id):
            self._progress = _Progress(flow_run_id)
            threading.Thread(target=follow, args=(self._progress,), daemon=True).start()


def _report_view(report: Report) -> dict[str, Any]:
    found, more = findings_in_context(report, _MOST_FINDINGS)
    gates = [*report.decisions, *report.reused]
    return report.model_dump(include=_SUMMARY) | {
        "unverified": report.unverified[:_MOST_FINDINGS],
        "gates": [
            gate.model_dump(include={"skill", "status", "reason"}) | {"vacant": is_vacant(gate)}
            for gate in gates
        ],
        "findings": [
            item.finding.model_dump()
            | {"gate": item.gate, "place": str(item.finding.place), "lines": item.lines}
            | {"negotiable": is_negotiable(item.finding)}
            for item in found
        ],
        "more": more,
    }


def _read(file: Path | None) -> Report | None:
    with suppress(OSError, ValidationError):
        return Report.model_validate_json(file.read_bytes()) if file else None
    return None


def _changed(file: Path) -> str:
    with suppress(OSError):
        return str(file.stat().st_mtime_ns)
    return "absent"
