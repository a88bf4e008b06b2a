"""One task for each cell, command and edit of an agent's session."""

from collections.abc import Callable
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed, Failed, State


def _activity(name: str, work: Callable[[], tuple[str, bool]]) -> State[Any]:
    """`work` gives what to show of it, and whether it failed."""
    message, failed = work()
    return Failed(message=message) if failed else Completed(message=message)


ACTIVITIES = {
    kind: task(name=kind, task_run_name="{name}", cache_policy=NO_CACHE, persist_result=False)(
        _activity
    )
    for kind in ("cell", "command", "edit")
}
