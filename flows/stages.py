"""Each stage is a subflow, and each of its skills or steps a task."""

from typing import Any

from prefect import flow
from prefect.states import Cancelled, Completed, Failed, State

from chelate.engine.run import Run
from chelate.engine.stage import Stage
from chelate.flows.direct import UNSTORED, run_subflow
from chelate.plan.selection import STAGES
from chelate.tasks.gate import current_stage, gate


def take_stage(run: Run, stage: Stage) -> None:
    token = current_stage.set((stage, run.context.cache))
    try:
        if stage.name == "scan":  # The screens decide whether any subflow is dispatched.
            _take_turns()
        else:
            run_subflow(_SUBFLOWS[stage.name], stage.name)
    finally:
        current_stage.reset(token)


def _take_turns() -> State[Any]:
    stage, _ = current_stage.get()
    try:
        for future in [gate.submit(name) for name in stage.names]:
            future.wait()
    except BaseException:
        # A stock worker cancels by a signal, and Prefect then waits for the tasks to end.
        stage.stop()
        raise
    if stage.cancelled:
        return Cancelled()
    if stage.failed or stage.fault:
        return Failed(message=str(stage.fault or f"FAIL: {', '.join(stage.failed)}"))
    return Completed()


_SUBFLOWS = {
    name: flow(name=f"chelate-{name}", validate_parameters=False, **UNSTORED)(_take_turns)
    for name in STAGES
    if name != "scan"
}
