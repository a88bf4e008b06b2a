"""Task runs reach the server as events, later than their flow run's states and less surely."""

import asyncio
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import TERMINAL_STATES
from prefect.events import Event
from prefect.events.clients import PrefectEventsClient
from prefect.states import Crashed

from chelate.tasks.holding import pause_for

_UNFINISHED = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}


def delay_events() -> None:
    """Send each event a little late, so that a short run has the server to itself.

    A subclass would not do: Prefect emits nothing through a client whose class it does not know.
    """
    emit = PrefectEventsClient.emit

    async def late(self: PrefectEventsClient, event: Event) -> None:
        while pause := pause_for((datetime.now(UTC) - event.occurred).total_seconds()):
            await asyncio.sleep(pause)
        await emit(self, event)

    PrefectEventsClient.emit = late  # type: ignore[method-assign,assignment]


def ended_before(moment: datetime) -> dict[str, Any]:
    """A filter for flow runs."""
    return {
        "state": {"type": {"any_": [state.value for state in TERMINAL_STATES]}},
        "end_time": {"before_": moment.isoformat()},
    }


def crash_unfinished(client: SyncPrefectClient, flow_runs: dict[str, Any], message: str) -> None:
    """End the task runs of those flow runs that this filter matches."""
    owners = FlowRunFilter.model_validate(flow_runs)
    unfinished = TaskRunFilter.model_validate({"state": _UNFINISHED})
    ended: set[UUID] = set()
    while True:
        page = client.read_task_runs(flow_run_filter=owners, task_run_filter=unfinished)
        if not (new := {task_run.id for task_run in page} - ended):
            return
        for task_run_id in new:
            client.set_task_run_state(task_run_id, Crashed(message=message), force=True)
        ended |= new
