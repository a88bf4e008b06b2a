"""Mends and bounds the embedded server's history. A server of the user's own is theirs."""

from __future__ import annotations

import logging
import threading
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

from chelate.service.operations import Call, operation
from chelate.service.task_runs import crash_unfinished, ended_before

if TYPE_CHECKING:
    from chelate.service.service import Service

# Longer than Prefect's client takes to resend what a killed server had not confirmed.
_LOST_AFTER_SECONDS = 60
# The server has this route, and the client's list of routes does not.
_BULK_DELETE: Any = "/flow_runs/bulk_delete"


def attach(service: Service) -> None:
    if service.server:
        threading.Thread(target=_mend, args=[service], name="history", daemon=True).start()


def _mend(service: Service) -> None:
    """A killed server loses the events that it had taken but not stored, tasks' ends included."""
    moment, pause = datetime.now(UTC), 5
    while not service.stopped.wait(pause):
        try:
            crash_unfinished(service.flow_runs.client, ended_before(moment), "Its end was lost.")
        except Exception as problem:
            logging.getLogger(__name__).warning("The history was not mended: %r", problem)
        moment, pause = datetime.now(UTC), _LOST_AFTER_SECONDS


@operation
def forget_history(call: Call, days: float) -> int:
    """Delete the flow runs that ended more than `days` ago, and count them.

    Their tasks and logs go with them, and the server's daily sweep takes their artifacts.
    """
    if call.service.server is None:
        return 0
    old = ended_before(datetime.now(UTC) - timedelta(days))
    client, count = call.service.flow_runs.client, 0
    while True:
        call.cancellation.check()
        answer = client.request("POST", _BULK_DELETE, json={"flow_runs": old})
        if not (deleted := answer.json()["deleted"]):
            return count
        count += len(deleted)
