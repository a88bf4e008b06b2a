"""Creates and runs flow runs in this process, in half the requests that a plain call takes.

The records are the same. A plain call also registers its flow each time, renames its run after
creating it, and for a subflow opens a new client and looks for an earlier attempt.
"""

from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from pathlib import PurePath
from typing import Any
from uuid import UUID, uuid4
from weakref import WeakKeyDictionary

from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import FlowRunCreate, TaskRunCreate
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound, PrefectHTTPStatusError
from prefect.flow_engine import FlowRunEngine
from prefect.settings import get_current_settings
from prefect.states import Pending, to_state_create
from prefect.utilities.callables import get_call_parameters
from pydantic import BaseModel

# Results stay in memory. Naming a place for them spares each run two questions to the server.
UNSTORED: dict[str, Any] = {
    "persist_result": False,
    "result_storage": get_current_settings().results.local_storage_path,
}

_flow_ids: WeakKeyDictionary[SyncPrefectClient, dict[str, UUID]] = WeakKeyDictionary()


def create(
    client: SyncPrefectClient,
    flow: Flow[Any, Any],
    name: str,
    parameters: dict[str, Any],
    parent_task_run_id: UUID | None = None,
) -> FlowRun:
    def attempt() -> FlowRun:
        if flow.name not in known:
            known[flow.name] = client.create_flow(flow)
        wanted = FlowRunCreate(
            flow_id=known[flow.name],
            idempotency_key=uuid4().hex,
            flow_version=flow.version,
            name=name,
            parameters=parameters,
            parent_task_run_id=parent_task_run_id,
            state=to_state_create(Pending()),
        )
        return FlowRun.model_validate(_post(client, "/flow_runs/", wanted))

    known = _flow_ids.setdefault(client, {})
    try:
        return attempt()
    except (PrefectHTTPStatusError, ObjectNotFound):  # The flow may have been deleted since.
        known.clear()
        return attempt()


class _Engine(FlowRunEngine[Any, Any]):
    """For a flow run that exists already."""

    prepared: FlowRun

    def create_flow_run(self, client: SyncPrefectClient) -> FlowRun:
        return self.prepared

    @contextmanager
    def setup_flow_run_suspension_request(self) -> Generator[Any, None, None]:
        """Each deployment run would wait for a websocket of its own. The worker watches for all."""
        with ExitStack() as stack:
            self.flow_run = self.prepared.model_copy(update={"deployment_id": None})
            request = stack.enter_context(super().setup_flow_run_suspension_request())
            self.flow_run = self.prepared
            yield request


def run(flow: Flow[Any, Any], flow_run: FlowRun) -> None:
    """Run a Pending flow run to its end. Raises what the flow raised, but not for its state."""
    parameters = get_call_parameters(flow.fn, (), flow_run.parameters)
    # The server names a deployment's run at random, unless it was given a name.
    root = PurePath(flow_run.parameters.get("root", ""))
    named = flow_run.deployment_id is None or flow_run.name == root.name
    engine = _Engine(flow=flow, parameters=parameters, _flow_run_name_set=named)
    engine.prepared = flow_run
    with engine.start():
        while engine.is_running():
            with engine.run_context():
                engine.call_flow_fn()
    if isinstance(engine._raised, BaseException):
        raise engine._raised


def run_subflow(flow: Flow[Any, Any], name: str) -> None:
    context = FlowRunContext.get()
    assert context and context.flow_run and isinstance(context.client, SyncPrefectClient)
    # Prefect ties a subflow to its parent through a task run that stands for it.
    tie = TaskRunCreate(
        name=name,
        flow_run_id=context.flow_run.id,
        task_key=flow.name,
        dynamic_key=uuid4().hex,
        state=to_state_create(Pending()),
    )
    parent = UUID(_post(context.client, "/task_runs/", tie)["id"])
    run(flow, create(context.client, flow, name, {}, parent))


def _post(client: SyncPrefectClient, path: Any, body: BaseModel) -> Any:
    return client.request(
        "POST", path, json=body.model_dump(mode="json", exclude_unset=True)
    ).json()
