"""Bounds the embedded server's history. A server of the user's own is theirs to keep."""

from datetime import UTC, datetime, timedelta
from typing import Any

from prefect.client.schemas.objects import TERMINAL_STATES

from chelate.service.operations import Call, operation

# The server has this route, and the client's list of routes does not.
_BULK_DELETE: Any = "/flow_runs/bulk_delete"


@operation
def forget_history(call: Call, days: float) -> int:
    """Delete the flow runs that ended more than `days` ago, and count them.

    Their tasks and logs go with them, and the server's daily sweep takes their artifacts.
    """
    if call.service.server is None:
        return 0
    old = {
        "state": {"type": {"any_": [state.value for state in TERMINAL_STATES]}},
        "end_time": {"before_": (datetime.now(UTC) - timedelta(days)).isoformat()},
    }
    client, count = call.service.flow_runs.client, 0
    while True:
        call.cancellation.check()
        answer = client.request("POST", _BULK_DELETE, json={"flow_runs": old})
        if not (deleted := answer.json()["deleted"]):
            return count
        count += len(deleted)
