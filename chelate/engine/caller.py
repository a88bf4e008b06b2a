"""Who asked for a run: their environment, and how to reach and stop it."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from dotenv import dotenv_values

from chelate.cancellation import Cancellation
from chelate.gates.report import Report
from chelate.plan.request import Project

Event = dict[str, Any]


@dataclass
class Caller:
    env: dict[str, str] | None = None
    """None for a run that no shell started."""
    notify: Callable[[Event], None] = lambda _: None
    """Gets `opened`, `waiting`, `started`, `progress` and `finished` events."""
    cancellation: Cancellation = field(default_factory=Cancellation)
    approves: str | None = None
    """The held run that a person is releasing."""
    report: Future[Report] = field(default_factory=Future)
    """Set once the run is promoted or locked. Prefect's state is final before that."""
    _listeners: list[Callable[[Event], None]] = field(default_factory=list)

    def tell(self, event: Event) -> None:
        for hear in (self.notify, *self._listeners):
            hear(event)

    @contextmanager
    def listening(self, hear: Callable[[Event], None]) -> Iterator[None]:
        self._listeners.append(hear)
        try:
            yield
        finally:
            self._listeners.remove(hear)

    def waiting(self) -> None:
        self.cancellation.check()
        self.tell({"event": "waiting", "text": "another run holds this workspace"})

    def environment(self, project: Project) -> dict[str, str]:
        if self.env is not None:
            return self.env
        env = dict(os.environ)
        if name := project.config.env_file:
            if not (project.root / name).is_file():
                raise project.source.error((("env_file",), f"{name} does not exist"))
            values = dotenv_values(project.root / name, encoding="utf-8-sig")
            env |= {key: value for key, value in values.items() if value is not None}
        return env


current_caller: ContextVar[Caller | None] = ContextVar("current_caller", default=None)
