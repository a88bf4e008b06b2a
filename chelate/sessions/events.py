"""What happens in a session, for a page or a program that follows it."""

import threading
from collections import deque
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel

from chelate.cancellation import Cancellation

Actor = Literal["agent", "person"]
ACTOR: ContextVar[Actor] = ContextVar("actor", default="agent")
"""Who asked for the operation that is under way."""
CALLER_LEFT: ContextVar[Cancellation] = ContextVar("caller_left")
"""Fires when they stop waiting for its reply. The work goes on."""

Kind = Literal[
    "notebook", "cell", "state", "output", "kernel", "saved", "command", "edit", "notice"
]
"""`cell`, `state` and `output` name one cell. With `order_only`, a `notebook` event means that
cells came, went or moved, and that no other changed."""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


class Event(BaseModel):
    number: int
    at: str
    kind: Kind
    by: Actor
    cell_id: str | None = None
    detail: dict[str, Any] = {}


class Feed:
    def __init__(self) -> None:
        self.cursor = 0
        self._events: deque[Event] = deque(maxlen=2000)
        self._dropped = 0
        self._changed = threading.Condition()
        self.closed = False

    def emit(self, kind: Kind, cell_id: str | None = None, **detail: Any) -> None:
        with self._changed:
            self.cursor += 1
            last = self._events[-1] if self._events else None
            if last and kind == last.kind == "output" and cell_id == last.cell_id:
                self._events.pop()  # A follower fetches the outputs, so one event stands for all.
            elif len(self._events) == self._events.maxlen:
                self._dropped = self._events[0].number
            self._events.append(
                Event(
                    number=self.cursor,
                    at=now(),
                    kind=kind,
                    by=ACTOR.get(),
                    cell_id=cell_id,
                    detail=detail,
                )
            )
            self._changed.notify_all()

    def after(self, cursor: int, timeout: float) -> tuple[list[Event], bool]:
        """Wait for events past `cursor`. Also says whether some of them are no longer kept."""
        with self._changed:
            self._changed.wait_for(lambda: self.cursor != cursor or self.closed, timeout)
            missed = not self._dropped <= cursor <= self.cursor
            return [event for event in self._events if event.number > cursor], missed

    def close(self) -> None:
        with self._changed:
            self.closed = True
            self._changed.notify_all()
