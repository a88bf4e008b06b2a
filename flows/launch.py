"""Runs a gated flow in this process for a caller, who always gets a report or an error."""

from typing import Any

from prefect import Flow
from prefect.client.schemas.objects import FlowRun
from prefect.states import Cancelled, Crashed

from chelate.engine.caller import Caller, current_caller
from chelate.errors import EngineError
from chelate.flows import direct
from chelate.flows.hooks import force, open_runs, settle
from chelate.tasks.holding import run_under_way


def launch(flow: Flow[Any, Any], flow_run: FlowRun, caller: Caller) -> None:
    token = current_caller.set(caller)
    problem: Exception = EngineError("The flow run ended without a report.")
    try:
        with run_under_way():
            direct.run(flow, flow_run)
    except Exception as raised:
        problem = raised
    except BaseException as signal:  # Prefect aborts and pauses a run with these.
        problem = EngineError(f"Prefect stopped the run: {signal}")
    finally:
        current_caller.reset(token)
    # No hook fires if the server is out of reach, or refuses the final state.
    if run := open_runs.pop(flow_run.id, None):
        if run.report.finished is None or run.report.promoted:
            run.abandon(problem)
        if not caller.cancellation.requested:
            force(flow_run.id, Crashed(message=str(problem)))
        settle(run, flow_run.id)
    if not caller.report.done():
        if caller.cancellation.requested:
            force(flow_run.id, Cancelled())
        caller.report.set_exception(problem)
