"""The gated pipeline, and its two relatives that never promote."""

from contextvars import ContextVar
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.context import FlowRunContext
from prefect.states import Completed, Failed, State

from chelate.engine.caller import Caller, current_caller
from chelate.engine.run import Run
from chelate.errors import ChelateError
from chelate.flows.hooks import lock_down, open_runs, promote
from chelate.flows.stages import take_stage
from chelate.gates.report import Report
from chelate.plan.request import Mode, Request
from chelate.tasks.artifacts import publish_summary

# A skill's options may hold a password, and Prefect stores parameters.
current_request: ContextVar[Request] = ContextVar("current_request")

_GATED: dict[str, Any] = {
    "persist_result": False,
    "on_completion": [promote],
    "on_failure": [lock_down],
    "on_crashed": [lock_down],
    "on_cancellation": [lock_down],
}


@flow(name="chelate-pipeline", **_GATED)
def pipeline(
    root: str,
    mode: Mode = "a",
    inputs: list[str] | None = None,
    selected: list[str] | None = None,
    intent: str = "",
    keep_going: bool = False,
    force: bool = False,
) -> State[Any]:
    """Run a workspace's steps, pass everything through its gates, and promote or lock.

    Args:
        root: The workspace's folder.
        mode: a is everything, b is ingest only, c is gates only.
        inputs: Files or folders to take in place of the workspace's inputs.
        selected: Skills, or steps as step:NAME, to run in place of the mode's.
        intent: What the run is for. It is scanned and recorded.
        keep_going: Finish the stage in which a gate fails.
        force: Take nothing from the cache.
    """
    request = Request.pipeline(
        root,
        Path.cwd(),
        inputs or [],
        mode=mode,
        selected=selected or [],
        intent=intent,
        keep_going=keep_going,
        force=force,
    )
    return _gated(request)


@flow(name="chelate-check", **_GATED)
def check() -> State[Any]:
    """Pass files through every gate that applies."""
    return _gated(current_request.get())


@flow(name="chelate-skill", **_GATED)
def skill() -> State[Any]:
    """Run one skill."""
    return _gated(current_request.get())


def _gated(request: Request) -> State[Any]:
    context = FlowRunContext.get()
    assert context and context.flow_run
    caller = current_caller.get() or Caller()
    run = open_runs[context.flow_run.id] = Run(request, caller, str(context.flow_run.id))
    try:
        for stage in run.stages():
            take_stage(run, stage)
        run.finish()
    except (ChelateError, OSError) as problem:
        run.abandon(problem)
    publish_summary(run.report)
    return _state_of(run.report)


def _state_of(report: Report) -> State[Any]:
    message = report.outcome or report.status
    if report.status == "FAIL":
        return Failed(name="Locked" if report.command == "pipeline" else "Failed", message=message)
    if report.blocked:
        state = Completed if report.blocked == "partial" else Failed
        return state(name="Partial" if report.blocked == "partial" else "Blocked", message=message)
    if report.unchanged:
        return Completed(name="Unchanged", message=message)
    passed = "Promoted" if report.promoted else "Passed"
    return Completed(
        name="Unverified" if report.status == "UNVERIFIED" else passed, message=message
    )
