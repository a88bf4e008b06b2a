"""Our Prefect worker. It runs Chelate's flows on its own threads, and events wake it."""

import asyncio
import logging
import math
import os
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from importlib import import_module
from typing import Any
from uuid import UUID

import anyio.abc
from prefect import Flow
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import WorkerFlowRunResponse
from prefect.events.clients import get_events_subscriber
from prefect.events.filters import EventFilter, EventNameFilter
from prefect.states import Cancelled
from prefect.types._datetime import now
from prefect.workers.base import BaseWorkerResult
from prefect.workers.process import ProcessWorker

from chelate.deployments.definitions import ensure_pool
from chelate.engine.caller import Caller, Event
from chelate.service import orphans
from chelate.service.flow_runs import FlowRuns
from chelate.service.watch import ON_CHANGE
from chelate.workspace.layout import Workspace

_POLL_SECONDS = 10
# No event tells of a schedule's runs. The pause between looks for them doubles while nothing
# happens. After a minute without a look, the server would call the deployments not ready.
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 3, 30
_WAKING = ("Scheduled", "AwaitingRetry", "Resuming")
# A run cannot wait halfway, so Pause in the UI ends it as Cancel does.
_STOPPING = ("Cancelling", "Cancelled", "Suspended", "Paused")
_log = logging.getLogger(__name__)


class ThreadWorker(ProcessWorker):
    """Any other flow in its pool gets a process, as under the stock worker."""

    def __init__(self, pool: str, flow_runs: FlowRuns) -> None:
        super().__init__(
            pool,
            name=f"chelate {os.uname().nodename} {os.getpid()}",
            prefetch_seconds=_LONGEST_PAUSE_SECONDS + 5,
            heartbeat_interval_seconds=2 * _LONGEST_PAUSE_SECONDS,
        )
        self._flow_runs = flow_runs
        self._queued: dict[UUID, UUID | None] = {}
        self.next_due_in = math.inf

    @classmethod
    def __dispatch_key__(cls) -> str:
        """Prefect's registry keeps its own class for the type `process`."""
        return "chelate"

    async def _worker_metadata(self) -> None:
        """To list the installed integrations, Prefect would import them all, Dask included."""

    async def _submit_run_and_capture_errors(
        self, flow_run: FlowRun, task_status: anyio.abc.TaskStatus[int | Exception] | None = None
    ) -> BaseWorkerResult | Exception:
        """Our flows need no infrastructure, so the five requests that set that up are left out."""
        assert flow_run.deployment_id and task_status
        entrypoint = (await self.client.read_deployment(flow_run.deployment_id)).entrypoint or ""
        module, _, name = entrypoint.replace(":", ".").rpartition(".")
        if not module.startswith("chelate.flows."):
            return await super()._submit_run_and_capture_errors(flow_run, task_status)
        flow: Flow[Any, Any] = getattr(import_module(module), name)
        caller = Caller(notify=partial(self._hear, flow_run))
        try:
            self._flow_runs.start(flow, flow_run, caller)
            task_status.started(0)
            await asyncio.wait([asyncio.wrap_future(caller.report)])
        finally:
            self._queued.pop(flow_run.id, None)
        return BaseWorkerResult(identifier=str(os.getpid()), status_code=0)

    def _hear(self, flow_run: FlowRun, event: Event) -> None:
        """A run that waits for its workspace has read nothing yet, so it will see every change."""
        if event["event"] == "waiting" and _is_unattended(flow_run):
            self._queued[flow_run.id] = flow_run.deployment_id
        else:
            self._queued.pop(flow_run.id, None)

    async def _get_scheduled_flow_runs(self) -> list[WorkerFlowRunResponse]:
        """Only those that are due: one taken early would hold its workspace while it waited."""
        offered, moment = await super()._get_scheduled_flow_runs(), now("UTC")
        waits = {
            each.flow_run.id: ((each.flow_run.next_scheduled_start_time or moment) - moment)
            for each in offered
            if each.flow_run.id not in self._submitting_flow_run_ids
        }
        early = {key: wait.total_seconds() for key, wait in waits.items() if wait > timedelta()}
        self.next_due_in = min(early.values(), default=math.inf)
        due = [each for each in offered if each.flow_run.id in waits.keys() - early.keys()]
        due.sort(key=lambda each: waits[each.flow_run.id])
        collapsed = await self._collapse([each.flow_run for each in due])
        return [each for each in due if each.flow_run.id not in collapsed]

    async def _collapse(self, due: list[FlowRun]) -> set[UUID]:
        """Of the runs that nobody asked for only the newest stays, and none if one is queued."""
        newest = {run.deployment_id: run for run in due if _is_unattended(run)}
        collapsed = {
            run.id
            for run in filter(_is_unattended, due)
            if run is not newest[run.deployment_id] or self._is_queued(run.deployment_id)
        }
        for flow_run_id in collapsed:
            await self.client.set_flow_run_state(
                flow_run_id,
                Cancelled(name="Collapsed", message="Another run of the schedule does its work."),
                force=True,
            )
        return collapsed

    def _is_queued(self, deployment_id: UUID | None) -> bool:
        return deployment_id in list(self._queued.values())


def _is_unattended(run: FlowRun) -> bool:
    """A person's Retry of a scheduled run counts as asked for."""
    return bool(run.auto_scheduled or ON_CHANGE in run.labels) and not run.run_count


class Workers:
    """A worker for each work pool, and the watch for Cancel, on one event loop of their own."""

    def __init__(self, flow_runs: FlowRuns, workspaces: Callable[[], list[Workspace]]) -> None:
        self._flow_runs = flow_runs
        self._workspaces = workspaces
        self._wakers: dict[str, asyncio.Event] = {}
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="worker", daemon=True).start()
        self._tasks = [self._keep(self._listen), self._keep(self._poll)]

    def serve(self, pool: str) -> None:
        if pool not in self._wakers:
            self._wakers[pool] = asyncio.Event()
            self._tasks.append(self._keep(lambda: self._work(pool)))
        self._loop.call_soon_threadsafe(self._wake)  # The pool may have a new schedule.

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    def _keep(self, work: Callable[[], Awaitable[None]]) -> Any:
        async def again_and_again() -> None:
            while True:
                try:
                    await work()
                except Exception as problem:
                    _log.warning("The worker lost the Prefect server: %r", problem)
                await asyncio.sleep(2)

        return asyncio.run_coroutine_threadsafe(again_and_again(), self._loop)

    async def _work(self, pool: str) -> None:
        await asyncio.to_thread(ensure_pool, self._flow_runs.client, pool)
        waker = self._wakers[pool]
        async with ThreadWorker(pool, self._flow_runs) as worker:
            synced, pause = self._loop.time(), _FIRST_PAUSE_SECONDS
            while True:
                waker.clear()
                await worker.get_and_submit_flow_runs()
                with suppress(TimeoutError):
                    await asyncio.wait_for(waker.wait(), min(pause, worker.next_due_in))
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
                pause = _FIRST_PAUSE_SECONDS if waker.is_set() else pause
                if self._loop.time() - synced >= worker.heartbeat_interval_seconds:
                    await worker.sync_with_backend()
                    synced = self._loop.time()

    async def _listen(self) -> None:
        names = [f"prefect.flow-run.{state}" for state in (*_WAKING, *_STOPPING)]
        async with get_events_subscriber(EventFilter(event=EventNameFilter(name=names))) as events:
            self._wake()  # For what came while nothing listened.
            async for event in events:
                if event.event.endswith(_WAKING):
                    self._wake()
                else:
                    await self._cancel(UUID(event.resource.id.rpartition(".")[2]))

    def _wake(self) -> None:
        for waker in list(self._wakers.values()):
            waker.set()

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            for flow_run_id in self._flow_runs.active():  # An event can be lost.
                await self._cancel(flow_run_id)
            await asyncio.to_thread(orphans.reschedule, self._flow_runs.client, self._workspaces())

    async def _cancel(self, flow_run_id: UUID) -> None:
        """The state is read again, since an event may be older than the run's retry."""
        if flow_run_id not in self._flow_runs.active():
            return
        wanted = {
            "id": {"any_": [flow_run_id]},
            "state": {"type": {"any_": ["CANCELLING", "CANCELLED", "PAUSED"]}},
        }
        async with get_client() as client:
            if await client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(wanted)):
                await asyncio.to_thread(self._flow_runs.cancel, flow_run_id)
