"""The flow runs that this worker has under way, and those that a killed one left behind."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import cached_property
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect import Flow, states
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.context import SyncClientContext
from prefect.exceptions import ObjectNotFound
from prefect.states import Completed, Crashed, Pending

from chelate.cancellation import Cancellation
from chelate.engine.caller import Caller
from chelate.errors import Cancelled, ChelateError
from chelate.flows import direct
from chelate.flows.hooks import force
from chelate.flows.launch import launch
from chelate.promotion.conclusion import recorded, recover
from chelate.service.orphans import DIED, will_go_on
from chelate.service.task_runs import crash_unfinished
from chelate.workspace.layout import Workspace
from chelate.workspace.lock import if_free

_CALLERS_KEPT = 2


class FlowRuns:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self._left_behind = list(folder.iterdir())
        self._active: dict[UUID, Cancellation] = {}
        self.callers: dict[UUID, Caller] = {}
        """Those of the latest gated runs."""
        self._queues: dict[str, list[object]] = {}
        self._changed = threading.Condition()
        self._recovered = threading.Event()

    @cached_property
    def _shared(self) -> SyncClientContext:
        """A new client costs 20 ms, for its certificates alone."""
        context = SyncClientContext()
        context.client.__enter__()
        return context

    @property
    def client(self) -> SyncPrefectClient:
        return self._shared.client

    def create(
        self,
        flow: Flow[Any, Any],
        name: str,
        parameters: dict[str, Any],
        deployment_id: UUID | None = None,
    ) -> FlowRun:
        """A run for this worker alone: it is never Scheduled, so no other takes it."""
        self._recovered.wait()
        if deployment_id:
            create = self.client.create_flow_run_from_deployment
            return create(deployment_id, name=name, parameters=parameters, state=Pending())
        return direct.create(self.client, flow, name, parameters)

    def start(self, flow: Flow[Any, Any], flow_run: FlowRun, caller: Caller) -> None:
        """Run a gated flow on a thread. Runs of one workspace queue, and stay Pending meanwhile."""
        root = flow_run.parameters.get("root")
        self.forget_finished(keep=_CALLERS_KEPT)
        self.callers[flow_run.id] = caller

        def work() -> None:
            try:
                with (
                    self.running(flow_run.id, caller.cancellation, Path(root) if root else None),
                    self._turn(root, caller),
                ):
                    launch(flow, flow_run, caller)
            except (OSError, Cancelled) as problem:
                ended = states.Cancelled if isinstance(problem, Cancelled) else Crashed
                force(flow_run.id, ended(message=str(problem)))
                caller.report.set_exception(problem)

        threading.Thread(target=copy_context().run, args=[work], name="flow", daemon=True).start()

    @contextmanager
    def _turn(self, root: str | None, caller: Caller) -> Iterator[None]:
        place = object()
        with self._changed:
            queue = self._queues.setdefault(root, []) if root else []
            queue.append(place)
        try:
            while not self._await_turn(queue, place):
                caller.waiting()
            yield
        finally:
            with self._changed:
                queue.remove(place)
                if root and not queue:
                    del self._queues[root]
                self._changed.notify_all()

    def _await_turn(self, queue: list[object], place: object) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: queue[0] is place, 0.3)

    @contextmanager
    def running(
        self, flow_run_id: UUID, cancellation: Cancellation, root: Path | None = None
    ) -> Iterator[None]:
        """Run a flow inside this. Give `root` if the run writes that workspace's `process/`."""
        note = self._folder / str(flow_run_id)
        note.write_bytes(bytes(root) if root else b"")
        with self._changed:
            self._active[flow_run_id] = cancellation
        token = SyncClientContext.__var__.set(self._shared)
        try:
            yield
        finally:
            SyncClientContext.__var__.reset(token)
            note.unlink(missing_ok=True)
            with self._changed:
                del self._active[flow_run_id]
                self._changed.notify_all()

    def forget_finished(self, keep: int = 0) -> bool:
        """Whether there were any. A pipeline's report is on disk too."""
        finished = [key for key, caller in list(self.callers.items()) if caller.report.done()]
        for key in finished[::-1][keep:]:
            self.callers.pop(key, None)
        return bool(finished)

    def active(self) -> list[UUID]:
        return list(self._active)

    def any_active(self) -> bool:
        return bool(self._active)

    def cancel(self, flow_run_id: UUID) -> bool:
        if cancellation := self._active.get(flow_run_id):
            cancellation.cancel()
        return cancellation is not None

    def cancel_all(self) -> None:
        for flow_run_id in self.active():
            self.cancel(flow_run_id)
        with self._changed:
            self._changed.wait_for(lambda: not self._active, 30)

    def recover_in_background(self) -> None:
        threading.Thread(target=self._recover, name="recovery", daemon=True).start()

    def _recover(self) -> None:
        for note in self._left_behind:
            try:
                promoted = _finish_on_disk(note)
                self._end(UUID(note.name), promoted)
                note.unlink()
            except Exception:
                logging.getLogger(__name__).exception("The run %s was not recovered", note.name)
        self._recovered.set()

    def _end(self, flow_run_id: UUID, promoted: bool | None) -> None:
        """`promoted` is None where the run's own last state can be believed."""
        client = self.client
        with suppress(ObjectNotFound):
            flow_run = client.read_flow_run(flow_run_id)
            if will_go_on(flow_run):
                return
            state = flow_run.state
            settled = state and (state.is_final() or state.is_paused())
            if promoted and not (state and state.is_completed()):
                client.set_flow_run_state(flow_run_id, Completed(name="Promoted"), force=True)
            elif not settled or (promoted is False and state and state.is_completed()):
                client.set_flow_run_state(flow_run_id, Crashed(message=DIED), force=True)
        family = {"parent_flow_run_id": {"any_": [flow_run_id]}}
        subflows = client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(family))
        for subflow in subflows:
            if subflow.state and not subflow.state.is_final():
                client.set_flow_run_state(subflow.id, Crashed(message=DIED), force=True)
        owners = [flow_run_id, *(subflow.id for subflow in subflows)]
        crash_unfinished(client, {"id": {"any_": owners}}, DIED)


def _finish_on_disk(note: Path) -> bool | None:
    """Whether the run was promoted. Another run, or a recovery that died, may have finished it."""
    if not (root := os.fsdecode(note.read_bytes())):
        return None
    workspace = Workspace(Path(root))
    # A full disk must not leave the run Running. The next run finishes the record.
    with suppress(OSError, ChelateError), if_free(workspace) as free:
        if free:
            recover(workspace)
    report = recorded(workspace, note.name)
    return None if report and report.blocked == "partial" else bool(report and report.promoted)
