"""Operations on deployments and their runs."""

import os
import time
from concurrent.futures import wait
from pathlib import Path
from typing import Any, Unpack
from uuid import UUID

import tomlkit
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelling
from pydantic import BaseModel

from chelate.engine.caller import Caller
from chelate.engine.preview import preview
from chelate.errors import UsageError
from chelate.flows import pipeline as flows
from chelate.gates.report import Report
from chelate.plan.request import Project, Request
from chelate.promotion.conclusion import recorded
from chelate.service.operations import Call, operation
from chelate.service.runs import Pipeline, create_pipeline_run
from chelate.sessions.interpreters import find_interpreter
from chelate.workspace.atomic import write_atomically
from chelate.workspace.layout import Workspace


class RunState(BaseModel):
    state: str
    message: str | None = None
    report: Report | None = None
    """None while the run goes on, or if it ended before it had a plan."""
    done: bool


@operation
def deploy(call: Call, root: str | None = None) -> dict[str, Any]:
    request = Request.pipeline(root, call.cwd)
    python = _record_python(Project.of(request), call)
    project = Project.of(request)
    deployments = call.service.registry.deploy(project)
    cached, problem = [], None
    try:
        plan = preview(request, Caller()).plan
        cached = [row.skill for row in plan if row.cached and row.stage == "analysis"]
    except UsageError as raised:  # The inputs may come later.
        problem = str(raised)
    return {
        "deployments": deployments,
        "schedule": project.config.schedule.model_dump(mode="json", exclude_defaults=True),
        "python_recorded": python,
        "cacheable_steps": [step.label for step in project.config.step if step.cache],
        "cached_steps": cached,
        "problem": problem,
    }


@operation
def start_pipeline(call: Call, **parameters: Unpack[Pipeline]) -> dict[str, UUID]:
    """A deployment run, in the caller's environment, that outlives the call."""
    request = Request.pipeline(cwd=call.cwd, **parameters)
    flow_run = create_pipeline_run(call, request, deployed=True)
    call.service.flow_runs.start(flows.pipeline, flow_run, Caller(call.env))
    return {"flow_run_id": flow_run.id}


@operation
def await_run(call: Call, flow_run_id: UUID, timeout: float | None = None) -> RunState:
    """Streams the run's progress until it has its report, or the time is up."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    while True:
        if caller := call.service.flow_runs.callers.get(flow_run_id):
            _listen(call, caller, deadline)
            if caller.report.done() and not caller.report.exception():
                report = caller.report.result()
                return RunState(state=report.status, report=report, done=True)
        flow_run = _read(call, flow_run_id)
        state = _state_of(flow_run, caller)
        if state.done or time.monotonic() >= deadline or call.cancellation.requested:
            return state
        time.sleep(0.25)  # Another worker has it, and says nothing but its state.


@operation
def cancel_run(call: Call, flow_run_id: UUID) -> RunState:
    flow_runs = call.service.flow_runs
    state = _read(call, flow_run_id).state
    if not flow_runs.cancel(flow_run_id) and state and not state.is_final():
        flow_runs.client.set_flow_run_state(flow_run_id, Cancelling())
    return await_run(call, flow_run_id, 30)


def _listen(call: Call, caller: Caller, deadline: float) -> None:
    with caller.listening(call.notify):
        while not (caller.report.done() or call.cancellation.requested):
            if (left := deadline - time.monotonic()) <= 0:
                break
            wait([caller.report], min(left, 0.5))


def _read(call: Call, flow_run_id: UUID) -> FlowRun:
    try:
        return call.service.flow_runs.client.read_flow_run(flow_run_id)
    except ObjectNotFound:
        raise UsageError(f"There is no run {flow_run_id}.") from None


def _state_of(flow_run: FlowRun, caller: Caller | None) -> RunState:
    state = flow_run.state
    assert state
    known = RunState(state=state.name or "", message=state.message, done=False)
    if caller and caller.report.done():
        problem = caller.report.exception()
        known.message = str(problem) if problem else known.message
        known.report, known.done = None if problem else caller.report.result(), True
    elif not caller and (state.is_final() or state.is_paused()):
        workspace = Workspace(Path(flow_run.parameters.get("root", os.devnull)))
        known.report = recorded(workspace, str(flow_run.id))
        known.done = bool(known.report) or not workspace.journal.exists()
    return known


def _record_python(project: Project, call: Call) -> str | None:
    """A scheduled run has no shell whose active environment could choose it."""
    if project.config.python or not project.config.step:
        return None
    python = Path(find_interpreter(project.root, call.env).executable)
    shown = python.relative_to(project.root) if python.is_relative_to(project.root) else python
    line = tomlkit.dumps({"python": str(shown)})
    file = Workspace(project.root).config.resolve()
    write_atomically(file, line + project.source.text, mode=file.stat().st_mode & 0o777)
    return str(shown)
