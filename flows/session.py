"""An agent's session as a flow run. The flow only waits: its tasks come from other threads."""

from concurrent.futures import Future
from contextvars import Context, ContextVar, copy_context
from dataclasses import dataclass, field
from typing import Any

from prefect import flow
from prefect.states import State


@dataclass
class Span:
    """The part of a session that one flow run covers."""

    context: Future[Context | None] = field(default_factory=Future)
    """A task that runs in a copy of it belongs to the flow run. None if that could not start."""
    ending: Future[State[Any]] = field(default_factory=Future)


current_span: ContextVar[Span] = ContextVar("current_span")


@flow(name="chelate-session", persist_result=False, validate_parameters=False)
def session(name: str, root: str) -> State[Any]:
    """An agent's cells, commands and edits, up to its `finish`."""
    span = current_span.get()
    span.context.set_result(copy_context())
    return span.ending.result()
