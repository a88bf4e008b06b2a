"""Sending a session's work through the gates. Replies are short, with errors first."""

import json
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field
from pydantic_core import to_json

from chelate.errors import UsageError
from chelate.gates.finding import Severity
from chelate.gates.report import Report
from chelate.plan.discovery import listing
from chelate.plan.request import Mode
from chelate.sessions.operations.operation import LISTED, Reply, Seconds, operation
from chelate.sessions.session import Session
from chelate.sessions.transcript import clip
from chelate.workspace.atomic import write_atomically

ENGINE: ContextVar[Callable[[str, dict[str, Any]], Any]] = ContextVar("engine")
"""Calls one of the service's own operations, by name, and gives its answer as JSON."""

Paths = Annotated[list[str], Field(description="Files or folders, relative to the workspace.")]
FlowRunId = Annotated[str, Field(pattern=r"^[0-9a-f-]{36}$")]
_WORST_FIRST = ("error", "unchecked", "warning")
_REPORTS_KEPT = 20


class SkillsReply(Reply):
    skills: dict[str, str]
    """Each skill's stage and purpose."""
    manual: str | None = None

    def body(self) -> str:
        return self.manual or "\n".join(f"{name}: {what}" for name, what in self.skills.items())


class FindingView(BaseModel):
    gate: str
    severity: Severity
    rule: str
    place: str
    message: str
    hint: str | None
    fingerprint: str


class RunReply(Reply):
    flow_run_id: str
    status: str
    """PASS, UNVERIFIED, FAIL or `running`."""
    outcome: str = ""
    promoted_to: str | None = None
    gates: dict[str, str] = Field(default_factory=dict)
    findings: list[FindingView] = Field(default_factory=list)
    finding_count: int = 0
    unverified: list[str] = Field(default_factory=list)
    report_path: str | None = None
    """The whole report, with each skill's data."""
    artifacts_path: str | None = None

    def body(self) -> str:
        lines = [f"{self.status}. {self.outcome}".strip()]
        for f in self.findings:
            hint = f" Fix: {f.hint}" if f.hint else ""
            lines.append(f"{f.severity} {f.place}: {f.message} [{f.gate} {f.rule}]{hint}")
        if self.finding_count > len(self.findings):
            lines.append(f"There are {self.finding_count} findings. pipeline_findings pages them.")
        lines += [f"{gate}: {verdict}" for gate, verdict in self.gates.items()]
        lines += [f"Not verified: {what}" for what in self.unverified]
        lines += [f"The whole report: {self.report_path}"] if self.report_path else []
        return "\n".join([*lines, f"flow_run_id: {self.flow_run_id}"])


class DoneReply(Reply):
    message: str


@operation(read_only=True)
def list_skills(
    session: Session,
    name: Annotated[str | None, Field(description="Give this skill's manual too.")] = None,
) -> SkillsReply:
    """The gates and other skills. A skill's manual says when to use it, and gives its options."""
    skills = [skill for skill in listing(session.root) if name in (None, skill["name"])]
    reply = SkillsReply(skills={s["name"]: f"({s['stage']}) {s['description']}" for s in skills})
    if name and not skills:
        raise UsageError(f"There is no skill {name[:80]}. list_skills, with no name, gives them.")
    if name and (manual := Path(skills[0]["folder"], "SKILL.md")).is_file():
        reply.manual = clip(manual.read_text(errors="replace"), 20_000)
    return reply


@operation()
def run_skill(
    session: Session, skill: str, inputs: Paths | None = None, options: dict[str, Any] | None = None
) -> RunReply:
    """Run one skill on some files. It promotes nothing."""
    return _summary(
        session, _ask(session, "run", skill=skill, inputs=inputs or [], options=options)
    )


@operation()
def check_files(session: Session, paths: Paths) -> RunReply:
    """Pass files through every gate that applies. It runs and changes none of them."""
    return _summary(session, _ask(session, "check", paths=paths))


@operation()
def pipeline_start(
    session: Session,
    mode: Annotated[Mode, Field(description="a: everything; b: ingest; c: gates.")] = "a",
    inputs: Paths | None = None,
    selected: Annotated[list[str] | None, Field(description="Only these skills.")] = None,
    intent: Annotated[str, Field(description="What the run is for.")] = "",
    keep_going: bool = False,
    force: Annotated[bool, Field(description="Use no cached result.")] = False,
    timeout: Seconds = 300,
) -> RunReply:
    """Run the workspace's steps and gates, then promote the results or lock them. With a timeout
    of 0 it does not wait, and pipeline_findings collects the run."""
    started = _ask(
        session,
        "start_pipeline",
        root=str(session.root),
        mode=mode,
        inputs=inputs or [],
        selected=selected or [],
        intent=intent,
        keep_going=keep_going,
        force=force,
    )
    return pipeline_findings(session, started["flow_run_id"], timeout=timeout)


@operation(read_only=True)
def pipeline_findings(
    session: Session,
    flow_run_id: Annotated[FlowRunId | None, Field(description="By default, the latest.")] = None,
    gate: Annotated[str | None, Field(description="Only this gate's findings.")] = None,
    start: Annotated[int, Field(ge=0, description="How many findings to skip.")] = 0,
    timeout: Seconds = 0,
) -> RunReply:
    """A run's verdict and findings, errors first, or its state if it has not ended."""
    flow_run_id = flow_run_id or session.latest_run
    if flow_run_id is None:
        reports = sorted(session.workspace.results.glob("pipeline_report_*.json"))
        if not reports:
            raise UsageError("This workspace has had no run. pipeline_start starts one.")
        return _summary(session, json.loads(reports[-1].read_bytes()), gate, start)
    if (kept := _report_file(session, flow_run_id)).is_file():
        return _summary(session, json.loads(kept.read_bytes()), gate, start)
    session.latest_run = flow_run_id
    answer = _ask(session, "await_run", flow_run_id=flow_run_id, timeout=timeout)
    if answer["report"]:
        return _summary(session, answer["report"], gate, start)
    if answer["done"]:
        raise UsageError(f"The run ended without a report: {answer['message'] or answer['state']}")
    waiting = "It goes on. pipeline_findings, with a timeout, waits for it."
    return RunReply(flow_run_id=flow_run_id, status="running", outcome=waiting)


@operation()
def pipeline_cancel(session: Session, flow_run_id: FlowRunId) -> RunReply:
    """Stop a run and its steps. Nothing of it is promoted."""
    _ask(session, "cancel_run", flow_run_id=flow_run_id)
    return pipeline_findings(session, flow_run_id)


@operation()
def propose_waiver(session: Session, fingerprint: str, reason: str) -> DoneReply:
    """Ask a person to accept a finding that you believe is wrong. Until then, it stands."""
    _ask(session, "propose_waiver", root=str(session.root), fingerprint=fingerprint, reason=reason)
    return DoneReply(message="Proposed. A person can accept it with `chelate waive`.")


def _ask(session: Session, name: str, **parameters: Any) -> Any:
    session.document.flush()
    return ENGINE.get()(name, parameters)


def _report_file(session: Session, flow_run_id: str) -> Path:
    return session.folder / "reports" / f"{flow_run_id}.json"


def _summary(
    session: Session, whole: dict[str, Any], gate: str | None = None, start: int = 0
) -> RunReply:
    report = Report.model_validate(whole)
    session.latest_run = report.flow_run_id
    file = _report_file(session, report.flow_run_id)
    if not file.exists():
        session.workspace.make_state()
        write_atomically(file, to_json(whole, indent=1))
        for old in sorted(file.parent.glob("*.json"), key=_age)[:-_REPORTS_KEPT]:
            old.unlink(missing_ok=True)
    decisions = [d for d in report.decisions if gate in (None, d.skill)]
    if gate and not decisions:  # An empty list would read as a gate that found nothing wrong.
        names = clip(", ".join(d.skill for d in report.decisions), 1_000)
        raise UsageError(f"This run has no result of {gate[:80]}. It has those of: {names}.")
    found = [(d.skill, f) for d in decisions for f in d.findings if not f.waived]
    found.sort(key=lambda pair: _WORST_FIRST.index(pair[1].severity))
    decisions.sort(key=lambda d: ("FAIL", "UNVERIFIED", "PASS").index(d.status))
    return RunReply(
        flow_run_id=report.flow_run_id,
        status=report.status,
        outcome=clip(report.outcome, 1_000),
        promoted_to=report.promoted_to,
        gates={d.skill: f"{d.status}: {clip(d.reason, 200)}" for d in decisions[: 2 * LISTED]},
        findings=[
            FindingView(
                gate=skill,
                severity=f.severity,
                rule=f.rule,
                place=str(f.place),
                message=clip(f.message, 500),
                hint=f.hint and clip(f.hint, 300),
                fingerprint=f.fingerprint,
            )
            for skill, f in found[start : start + LISTED]
        ],
        finding_count=len(found),
        unverified=[clip(what, 200) for what in report.unverified[:LISTED]],
        report_path=str(file),
        artifacts_path=report.process,
    )


def _age(file: Path) -> int:
    return file.stat().st_mtime_ns
