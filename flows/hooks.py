"""Promotion and lockdown. Prefect calls a hook once the flow run's state is final."""

import logging
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect import Flow
from prefect.client.schemas.objects import FlowRun
from prefect.context import SyncClientContext
from prefect.states import Cancelled, Failed, State

from chelate.engine.release import Release
from chelate.engine.run import Run
from chelate.errors import ChelateError, EngineError
from chelate.flows.events import announce
from chelate.promotion.conclusion import recover
from chelate.workspace.layout import Workspace
from chelate.workspace.lock import if_free

open_runs: dict[UUID, Run | Release] = {}


def promote(flow: Flow[Any, Any], flow_run: FlowRun, state: State[Any]) -> None:
    """The bundle is sealed by now, so this only renames and records it."""
    if run := open_runs.pop(flow_run.id, None):
        settle(run, flow_run.id)


def lock_down(flow: Flow[Any, Any], flow_run: FlowRun, state: State[Any]) -> None:
    if run := open_runs.pop(flow_run.id, None):
        if run.report.finished is None or run.report.promoted:
            run.abandon(EngineError(state.message or "The run crashed"))
        settle(run, flow_run.id)
    elif root := flow_run.parameters.get("root"):
        # A stock worker calls this in its own process, once the flow's has ended.
        with if_free(workspace := Workspace(Path(root))) as free:
            if free:
                recover(workspace, cancelled=state.is_cancelling())


def settle(run: Run | Release, flow_run_id: UUID) -> None:
    """Conclude a run, answer its caller, and free the workspace."""
    with closing(run):
        if conclude(run, flow_run_id):
            run.caller.report.set_result(run.report)


def conclude(run: Run | Release, flow_run_id: UUID) -> bool:
    """Also corrects Prefect's states where they now mislead. False if the caller got an error."""
    try:
        _promote_or_lock(run, flow_run_id)
    except Exception as problem:
        logging.getLogger(__name__).exception("A run could not be recorded")
        message = (
            f"{run.report.error or ''} The run could not be recorded: {problem}. "
            "Mend that, and the next run will finish the record."
        )
        run.caller.report.set_exception(EngineError(message.strip()))
        return False
    report, earlier = run.report, run.held_before
    if report.terminated_by == "cancellation":
        force(flow_run_id, Cancelled(message=report.outcome))
    if earlier and (report.promoted or report.blocked == "approval"):
        superseded: State[Any] = Cancelled(name="Superseded", message=f"By the run {report.run}.")
        if earlier.flow_run_id != report.flow_run_id:
            force(UUID(earlier.flow_run_id), superseded)
    announce(report)
    return True


def _promote_or_lock(run: Run | Release, flow_run_id: UUID) -> None:
    try:
        run.conclude()
    except (OSError, ChelateError) as problem:
        renamed = run.report.promoted_to and Path(run.report.promoted_to).is_dir()
        if run.report.status == "FAIL" or renamed:
            raise
        # A hook that raises leaves the run Completed, and `on_failure` does not fire.
        force(flow_run_id, Failed(name="Locked", message=f"Not promoted: {problem}"))
        run.abandon(problem)
        run.conclude()


def force(flow_run_id: UUID, state: State[Any]) -> None:
    """Prefect's history is for people to read, so nothing fails for want of it."""
    with suppress(Exception), SyncClientContext.get_or_create() as context:
        context.client.set_flow_run_state(flow_run_id, state, force=True)
