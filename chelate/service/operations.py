"""An operation is a function with typed parameters. Commands, agents and the page all call it."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import psutil
from pydantic import validate_call

from chelate.cancellation import Cancellation
from chelate.engine.caller import Caller, Event
from chelate.errors import UsageError

if TYPE_CHECKING:
    from chelate.service.service import Service

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])
OPERATIONS: dict[str, Callable[..., Any]] = {}


@dataclass
class Call:
    """The first argument of every operation."""

    service: Service
    cwd: Path
    env: dict[str, str]
    notify: Callable[[Event], None]
    """Sends an event, which needs the key `event`, ahead of the answer."""
    pid: int | None = None
    cancellation: Cancellation = field(default_factory=Cancellation)
    """Fires when the client cancels or goes away."""

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> Any:
        return {"type": "is-instance", "cls": cls}

    def caller(self) -> Caller:
        return Caller(self.env, self.notify, self.cancellation)

    def require_person(self, action: str) -> None:
        """Refuse an agent, and any code that the service itself runs."""
        ancestors = psutil.Process(self.pid).parents() if self.pid else []
        inside = os.getpid() in (process.pid for process in ancestors)
        if inside or self.env.get("CHELATE_AGENT"):
            raise UsageError(f"Only a person can {action}. Ask them to, in their own terminal.")


def operation(function: FunctionT) -> FunctionT:
    """Offer a function on the socket, under its own name. It returns a model, or plain JSON."""
    OPERATIONS[function.__name__] = validate_call(function)
    return function
