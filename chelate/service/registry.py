"""The workspaces that this service has deployed, and the workers and watches that serve them."""

from __future__ import annotations

import getpass
import json
import os
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import UUID

from prefect.exceptions import ObjectNotFound
from pydantic import BaseModel, TypeAdapter

from chelate.plan.request import Project, Request
from chelate.service.flow_runs import FlowRuns
from chelate.workspace.atomic import write_atomically
from chelate.workspace.layout import Workspace

if TYPE_CHECKING:
    from chelate.service.address import Address
    from chelate.service.watch import Watch
    from chelate.service.worker import Workers

# Starting a worker takes a third of a second of CPU, which the first command needs more.
_START_AFTER_SECONDS = 1.0
_MOST_WAITS = 3


class Deployed(BaseModel):
    pool: str
    pipeline: UUID
    scheduled: bool = False
    watched: list[str] = []
    excluded: list[str] = []
    settle_seconds: float = 10


class Registry:
    def __init__(self, address: Address, flow_runs: FlowRuns) -> None:
        self._address = address
        self._flow_runs = flow_runs
        self._file = address.folder / "deployed.json"
        self._lock = threading.RLock()
        self._workers: Workers | None = None
        self._watches: dict[str, Watch] = {}
        self._deployed: dict[str, Deployed] = {}
        self._closed = False
        with suppress(OSError, ValueError):
            self._deployed = TypeAdapter(dict[str, Deployed]).validate_json(self._file.read_bytes())

    def has_schedule(self) -> bool:
        """Whether a run may come unasked. In a named pool, colleagues may start one."""
        return any(
            (entry.scheduled or entry.watched or entry.pool != self._own_pool)
            for root, entry in list(self._deployed.items())
            if os.path.isdir(root)
        )

    def start_soon(self) -> None:
        def start() -> None:
            with suppress(Exception):  # The workers go on trying.
                self._flow_runs.client.hello()
            for _ in range(_MOST_WAITS):
                time.sleep(_START_AFTER_SECONDS)
                if not self._flow_runs.any_active():
                    break
            self.start()

        threading.Thread(target=start, name="registry", daemon=True).start()

    def start(self) -> None:
        """On someone else's server, there is a worker only for what was deployed from here."""
        from chelate.service.watch import Watch
        from chelate.service.worker import Workers

        with self._lock:
            if self._closed:
                return
            self._workers = self._workers or Workers(self._flow_runs, self._workspaces)
            if not self._address.outside_url:
                self._workers.serve(self._own_pool)
            for root, entry in self._deployed.items():
                self._workers.serve(entry.pool)
                if entry.watched and root not in self._watches:
                    self._watches[root] = Watch(Path(root), entry, self._flow_runs.client)

    def deploy(self, project: Project) -> dict[str, str]:
        from chelate.deployments.definitions import definitions, ensure_pool, register

        client, config = self._flow_runs.client, project.config
        wanted, pool = definitions(project), config.work_pool or self._own_pool
        ensure_pool(client, pool)
        ids = {key: register(client, definition, pool) for key, definition in wanted.items()}
        entry = Deployed(
            pool=pool,
            pipeline=ids["pipeline"],
            scheduled=bool(wanted["pipeline"].schedules),
            watched=config.inputs if config.schedule.on_change else [],
            excluded=config.exclude,
            settle_seconds=config.schedule.settle_seconds,
        )
        self._record(project, entry)
        return {key: definition.full_name for key, definition in wanted.items()}

    def pipeline_of(self, request: Request) -> UUID:
        """The pipeline's deployment. If there is none, it is made, with no schedule."""
        from chelate.deployments.definitions import definitions, ensure_pool, register

        client, project = self._flow_runs.client, Project.of(request)
        definition = definitions(project)["pipeline"]
        with self._lock:
            with suppress(ObjectNotFound):
                return client.read_deployment_by_name(definition.full_name).id
            pool = project.config.work_pool or self._own_pool
            ensure_pool(client, pool)
            entry = Deployed(
                pool=pool, pipeline=register(client, replace(definition, schedules=[]), pool)
            )
            self._record(project, entry)
            return entry.pipeline

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for watch in self._watches.values():
                watch.stop()
            if self._workers:
                self._workers.stop()

    def _workspaces(self) -> list[Workspace]:
        return [Workspace(Path(root)) for root in list(self._deployed)]

    @property
    def _own_pool(self) -> str:
        """On a shared server, a colleague's worker could not reach this machine's files."""
        shared = self._address.outside_url
        return f"chelate-{getpass.getuser()}-{os.uname().nodename}" if shared else "chelate"

    def _record(self, project: Project, entry: Deployed) -> None:
        with self._lock:
            self._deployed[str(project.root)] = entry
            rows = {
                root: e.model_dump(mode="json")
                for root, e in self._deployed.items()
                if os.path.isdir(root)
            }
            write_atomically(self._file, json.dumps(rows, indent=1))
            if watch := self._watches.pop(str(project.root), None):
                watch.stop()
            self.start()
