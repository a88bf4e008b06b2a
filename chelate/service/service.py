"""The service's life: it answers calls, and stops when told to, when idle, or when outdated."""

import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker

from chelate.errors import EngineError
from chelate.runner.host import host
from chelate.service import memory
from chelate.service.address import Address
from chelate.service.connection import Connection, failure
from chelate.service.embedded import EmbeddedServer
from chelate.service.flow_runs import FlowRuns
from chelate.service.operations import Call
from chelate.service.registry import Registry
from chelate.service.task_runs import delay_events
from chelate.tasks import artifacts

IDLE_SECONDS = float(os.environ.get("CHELATE_IDLE_SECONDS") or 30 * 60)
# Importing each of these offers its operations. One may also have a function `attach(service)`.
_PARTS = ("control", "runs", "deployments", "decisions", "history", "sessions", "sweeps")
_ANY_VERSION_MAY = ("status", "stop")


class Service:
    def __init__(
        self, address: Address, stamp: str, listener: socket.socket, server: EmbeddedServer | None
    ) -> None:
        self.address = address
        self.server = server
        self.flow_runs = FlowRuns(address.folder / "active")
        self.registry = Registry(address, self.flow_runs)
        self.busy: dict[str, Callable[[], bool]] = {"a run": self.flow_runs.any_active}
        """What would be lost if it were replaced, such as `a session`."""
        self.closers: list[Callable[[], None]] = []
        """Called when it stops, before the pool closes and Prefect's queues are drained."""
        self.stopped = threading.Event()
        self._stamp = stamp
        self._outdated = False
        self._listener = listener
        self._calls: list[Call] = []
        self._changed = threading.Condition()
        self._stopping = False
        self._last_call = time.monotonic()

    def serve(self) -> None:
        host().skills.warm()
        if self.server:
            delay_events()
        self.flow_runs.recover_in_background()
        self.registry.start_soon()
        for part in _PARTS:
            getattr(import_module(f"chelate.service.{part}"), "attach", lambda _: None)(self)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: self.stop())
        threading.Thread(target=self._accept, name="accept", daemon=True).start()
        with self._changed:
            while not (self._stopping or self._is_done()):
                if not self._changed.wait(1 if self._outdated else min(30, IDLE_SECONDS)):
                    self._rest()
            self._stopping = True
        self._shut_down()

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify_all()

    @contextmanager
    def serving(self, call: Call, name: str, stamp: str) -> Iterator[dict[str, Any] | None]:
        """Counts a call as under way, or gives the answer that refuses it."""
        refusal = None if name in _ANY_VERSION_MAY else self._refusal(stamp)
        with self._changed:
            self._calls.append(call)
        try:
            yield refusal
        finally:
            with self._changed:
                self._calls = [other for other in self._calls if other is not call]
                self._last_call = time.monotonic()
                self._changed.notify_all()

    def _refusal(self, stamp: str) -> dict[str, Any] | None:
        with self._changed:
            if stamp != self._stamp and not self._stopping and not os.environ.get("CHELATE_PINNED"):
                self._outdated = True
                if work := self._work():
                    message = (
                        f"Chelate has changed since its service started, and that has {work}. It "
                        "will be replaced as soon as it is idle, or now by `chelate service stop`."
                    )
                    return failure(EngineError(message))
                self.stop()
            if not self._stopping:
                return None
        self.stopped.wait()
        return {"retry": True}

    def _rest(self) -> None:
        """Give back the memory of the last runs, which is large if their reports were."""
        if self.flow_runs.forget_finished():
            memory.give_back()

    def _work(self) -> str | None:
        return next((what for what, is_busy in self.busy.items() if is_busy()), None)

    def _is_done(self) -> bool:
        if self._calls or self._work():
            self._last_call = time.monotonic()
            return False
        if self.registry.has_schedule():
            return False  # The next command replaces it, so that its schedules never lapse.
        return self._outdated or time.monotonic() - self._last_call > IDLE_SECONDS

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                connection = Connection(self, self._listener.accept()[0])
                threading.Thread(target=connection.serve, name="client", daemon=True).start()

    def _shut_down(self) -> None:
        self.registry.close()
        self.flow_runs.cancel_all()
        endings: list[Callable[[], object]] = [
            *self.closers,
            host().close,
            artifacts.drain,
            lambda: EventsWorker.drain_all(timeout=60),
            lambda: APILogWorker.drain_all(timeout=10),
            *([self.server.stop] if self.server else []),
            lambda: os.unlink(self.address.socket),
        ]
        for ending in endings:
            try:
                ending()
            except Exception:
                logging.getLogger(__name__).exception("A part of the service did not stop cleanly")
        self.stopped.set()
        with self._changed:
            self._changed.wait_for(lambda: not self._calls, 1)
