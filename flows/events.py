"""Prefect events, for automations to act on."""

from pathlib import Path
from typing import Any

from prefect.events import emit_event

from chelate.gates.report import Report


def announce(report: Report) -> None:
    if report.command != "pipeline":
        return
    for gate in report.decisions:
        if gate.status == "FAIL":
            text = f"{gate.skill} failed: {gate.reason}"
            _emit("chelate.gate.failed", report, text, skill=gate.skill, reason=gate.reason)
    text = f"{report.status}. {report.outcome}"
    if report.status == "FAIL":
        _emit("chelate.run.locked", report, text, terminated_by=report.terminated_by)
    elif report.blocked == "approval":
        _emit("chelate.run.held", report, text)
    elif report.promoted and not report.unchanged:
        _emit("chelate.run.promoted", report, text, promoted_to=report.promoted_to)


def _emit(event: str, report: Report, text: str, **details: Any) -> None:
    name = Path(report.root).name
    facts = report.model_dump(include={"root", "run", "status", "outcome"})
    emit_event(
        event,
        resource={
            "prefect.resource.id": f"chelate.workspace.{name}",
            "prefect.resource.name": name,
        },
        related=[
            {
                "prefect.resource.id": f"prefect.flow-run.{report.flow_run_id}",
                "prefect.resource.role": "flow-run",
            }
        ],
        payload=facts | details | {"text": f"{name}: {text}"},
    )
