"""One task for each skill or step, and inside a step one for each cell or command."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed, Failed, State

from chelate.engine.stage import Stage
from chelate.runner.context import Outcome
from chelate.tasks.artifacts import publish_gate
from chelate.workspace.cache import Cache

current_stage: ContextVar[tuple[Stage, Cache]] = ContextVar("current_stage")

_LOG_TAIL = 8000
_STATES = {"PASS": "Passed", "UNVERIFIED": "Unverified"}
# Chelate has its own cache, and Prefect is never given users' data to store.
_PLAIN: dict[str, Any] = {"cache_policy": NO_CACHE, "persist_result": False}


@task(name="gate", task_run_name="{name}", **_PLAIN)
def gate(name: str) -> State[Any]:
    stage, cache = current_stage.get()
    entry = stage.perform(name, _record)
    if entry is None:
        return Completed(name="Skipped", message="The run stopped before its turn.")
    result = entry.result
    _log(entry.product.log)
    publish_gate(entry, cache)
    if result.status == "FAIL":
        return Failed(message=result.reason)
    if result.cached:
        return Completed(name="Cached", message=f"{result.status}: {result.reason}")
    return Completed(
        name=_STATES[result.status], message=f"{result.reason}. Why: {entry.product.why}"
    )


def _part(name: str, work: Callable[[], Outcome]) -> State[Any]:
    outcome = work()
    _log(outcome.log)
    return Failed(message=outcome.failure) if outcome.failure else Completed()


_PARTS = {
    kind: task(name=kind, task_run_name="{name}", **_PLAIN)(_part) for kind in ("cell", "command")
}


def _record(kind: str, name: str, work: Callable[[], Outcome]) -> Outcome:
    outcomes: list[Outcome] = []

    def remembered() -> Outcome:
        outcomes.append(work())
        return outcomes[0]

    _PARTS[kind](name, remembered)
    return outcomes[0]


def _log(text: str) -> None:
    if text.strip():
        get_run_logger().info("%s", text[-_LOG_TAIL:].encode(errors="replace").decode())
