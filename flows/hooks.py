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

from chelate.engine.run import Run
from chelate.errors import ChelateError, EngineError
from chelate.promotion.conclusion import recover
from chelate.workspace.layout import Workspace
from chelate.workspace.lock import if_free

open_runs: dict[UUID, Run] = {}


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


def settle(run: Run, flow_run_id: UUID) -> None:
    """Conclude a run, correct Prefect's state where it now misleads, and answer the caller."""
    with closing(run):
        try:
            try:
                run.conclude()
            except (OSError, ChelateError) as problem:
                if run.report.status == "FAIL" or Path(run.report.promoted_to or "/-").exists():
                    raise
                # A hook that raises leaves the run Completed, and `on_failure` does not fire.
                force(flow_run_id, Failed(name="Locked", message=f"Not promoted: {problem}"))
                run.abandon(problem)
                run.conclude()
            if run.report.terminated_by == "cancellation":
                force(flow_run_id, Cancelled(message=run.report.outcome))
        except Exception as problem:
            logging.getLogger(__name__).exception("A run could not be recorded")
            cause = run.report.error or ""
            advice = "Mend that, and the next command will finish the record."
            run.caller.report.set_exception(
                EngineError(f"{cause} The run could not be recorded: {problem}. {advice}".strip())
            )
        else:
            run.caller.report.set_result(run.report)


def force(flow_run_id: UUID, state: State[Any]) -> None:
    """Prefect's history is for people to read, so nothing fails for want of it."""
    with suppress(Exception), SyncClientContext.get_or_create() as context:
        context.client.set_flow_run_state(flow_run_id, state, force=True)
