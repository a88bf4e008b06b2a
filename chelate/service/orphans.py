"""A deployed sweep whose worker died goes back to its pool, where any worker takes it up."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound
from prefect.states import AwaitingRetry, Cancelled, Crashed

from chelate.service.task_runs import crash_unfinished
from chelate.sweeps.attempt import Attempt
from chelate.workspace.layout import Workspace

# The sweep itself may be what kills its workers.
_MOST_RUNS = 10
DIED = "The worker that ran it died."


def reschedule(client: SyncPrefectClient, workspaces: Iterable[Workspace]) -> None:
    for attempt in (each for workspace in workspaces for each in Attempt.orphans(workspace)):
        with suppress(ObjectNotFound):
            run = client.read_flow_run(UUID(attempt.flow_run_id))
            assert run.state
            crash_unfinished(client, {"id": {"any_": [run.id]}}, DIED)
            if run.state.is_running() and run.deployment_id and run.run_count < _MOST_RUNS:
                client.set_flow_run_state(run.id, AwaitingRetry(message=DIED), force=True)
                continue
            if run.state.is_scheduled() or run.state.is_pending():
                continue
            if not run.state.is_final():
                ended = Cancelled if run.state.is_cancelling() else Crashed
                client.set_flow_run_state(run.id, ended(message=DIED), force=True)
        attempt.stop()


def will_go_on(run: FlowRun) -> bool:
    """Whether a dead worker's run is such a sweep. Another worker may have it already."""
    if not (run.deployment_id and (root := run.parameters.get("root"))):
        return False
    return any(each.flow_run_id == str(run.id) for each in Attempt.all_in(Workspace(Path(root))))
