"""The gated pipeline, and its two relatives that never promote."""

from contextlib import closing
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext
from prefect.flow_runs import suspend_flow_run
from prefect.states import Completed, Failed, State

from chelate.engine.caller import Caller, current_caller
from chelate.engine.release import Release
from chelate.engine.run import Run
from chelate.errors import ChelateError
from chelate.flows.direct import UNSTORED
from chelate.flows.hooks import conclude, lock_down, open_runs, promote
from chelate.flows.progress import showing_progress
from chelate.flows.stages import take_stage
from chelate.gates.report import Report
from chelate.plan.request import Mode, Request, SingleStage
from chelate.promotion.conclusion import held_run
from chelate.tasks import artifacts
from chelate.workspace.layout import Workspace

# A skill's options may hold a password, and Prefect stores parameters.
current_request: ContextVar[Request] = ContextVar("current_request")


def run_name() -> str:
    return Path(current_flow_run().parameters["root"]).name


GATED: dict[str, Any] = {
    **UNSTORED,
    "on_completion": [promote],
    "on_failure": [lock_down],
    "on_crashed": [lock_down],
    "on_cancellation": [lock_down],
}


@flow(name="chelate-pipeline", flow_run_name=run_name, **GATED)
def pipeline(
    root: str,
    mode: Mode = "a",
    inputs: list[str] | None = None,
    selected: list[str] | None = None,
    stage: SingleStage | None = None,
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
        stage: One stage to run in place of the mode's.
        intent: What the run is for. It is scanned and recorded.
        keep_going: Finish the stage in which a gate fails.
        force: Take nothing from the cache.
    """
    if released := _released(Workspace(Path(root))):
        return _state_of(released.report)
    request = Request.pipeline(
        root,
        inputs=inputs or [],
        mode=mode,
        selected=selected or [],
        stage=stage,
        intent=intent,
        keep_going=keep_going,
        force=force,
    )
    return gated(request)


@flow(name="chelate-check", **GATED)
def check() -> State[Any]:
    """Pass files through every gate that applies."""
    return gated(current_request.get())


@flow(name="chelate-skill", **GATED)
def skill() -> State[Any]:
    """Run one skill."""
    return gated(current_request.get())


def gated(request: Request) -> State[Any]:
    flow_run = current_flow_run()
    run = open_runs[flow_run.id] = Run(request, current_caller.get() or Caller(), str(flow_run.id))
    try:
        with showing_progress(flow_run.id, run.caller):
            for stage in run.stages():
                take_stage(run, stage)
        run.finish()
    except (ChelateError, OSError) as problem:
        run.abandon(problem)
    artifacts.publish_summary(run.report)
    if run.report.blocked == "approval" and flow_run.deployment_id:
        _hold(run)
    return _state_of(run.report)


def _hold(run: Run) -> None:
    """A suspended run frees its thread and the workspace. On resuming, its body runs again."""
    with closing(open_runs.pop(current_flow_run().id)):
        recorded = conclude(run, current_flow_run().id)
    if recorded:
        try:
            if run.report.blocked == "approval":
                suspend_flow_run(key=run.report.run)
        finally:
            run.caller.report.set_result(run.report)


def _released(workspace: Workspace) -> Release | None:
    """A person has approved this run, by command or by resuming it in the UI."""
    flow_run, caller = current_flow_run(), current_caller.get() or Caller()
    held = held_run(workspace)
    resumed = held and held.run in (flow_run.empirical_policy.pause_keys or ())
    if run := caller.approves or (held.run if held and resumed else None):
        open_runs[flow_run.id] = release = Release(workspace, run, caller)
        return release
    return None


def current_flow_run() -> FlowRun:
    context = FlowRunContext.get()
    assert context and context.flow_run
    return context.flow_run


def _state_of(report: Report) -> State[Any]:
    message = report.outcome or report.status
    if report.status == "FAIL":
        return Failed(name="Locked" if report.command == "pipeline" else "Failed", message=message)
    if report.blocked == "partial":
        return Completed(name="Partial", message=message)
    if report.blocked:
        return Failed(name="Blocked", message=message)
    if report.unchanged:
        return Completed(name="Unchanged", message=message)
    passed = "Promoted" if report.promoted else "Passed"
    return Completed(
        name="Unverified" if report.status == "UNVERIFIED" else passed, message=message
    )
