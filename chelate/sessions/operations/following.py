"""Working together: a person's requests to the agent, and what a page needs to show a session."""

import copy
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from chelate.sessions.events import Event
from chelate.sessions.notebook import Cell, remember, version_of
from chelate.sessions.operations.operation import CellId, Reply, Seconds, operation
from chelate.sessions.runs import KernelState
from chelate.sessions.session import Session


class SuggestedReply(Reply):
    waiting: int
    """Requests that had not been given to the agent before this reply."""


class WholeCell(BaseModel):
    cell: Cell
    """As nbformat has it, with its whole history, and the outputs so far if it is running."""
    version: str
    state: Literal["idle", "queued", "running"]
    started: float | None
    """While it runs: seconds since the epoch."""


class SnapshotReply(Reply):
    cursor: int
    """What `session_events` goes on from."""
    path: str
    unsaved: bool
    kernel_state: KernelState
    language: str
    order: list[str]
    stale: dict[str, str]
    cells: list[WholeCell]


class EventsReply(Reply):
    events: list[Event]
    cursor: int
    missed: bool
    """Some events are no longer kept, so take a new snapshot."""
    closed: bool


class CompletionReply(Reply):
    matches: list[str] = Field(default_factory=list)
    cursor_start: int
    cursor_end: int


@operation()
def nb_apply_suggestion(
    session: Session, cellId: CellId, text: Annotated[str, Field(min_length=1, max_length=4_000)]
) -> SuggestedReply:
    """Record a person's request on a cell. The agent gets it with its next reply."""
    with session.editing(cellId) as notebook:
        remember(notebook.cell(cellId), "suggestions", text=text)
        session.suggestions.append((cellId, text))
        session.suggested.notify_all()
        return SuggestedReply(waiting=len(session.suggestions))


@operation(read_only=True)
def nb_wait_for_suggestion(session: Session, timeout: Seconds = 50) -> SuggestedReply:
    """Wait until a person asks for something on a cell. It comes in `suggestions`."""
    with session.suggested:
        session.suggested.wait_for(lambda: session.suggestions or session.feed.closed, timeout)
        return SuggestedReply(waiting=len(session.suggestions))


@operation(read_only=True, for_agents=False)
def session_snapshot(session: Session, cellIds: list[str] | None = None) -> SnapshotReply:
    """The session's state, with these cells in full: by default, all of them."""
    with session.reading() as notebook:
        cursor = session.feed.cursor
        kernelspec = notebook.metadata.get("kernelspec", {})
        wanted = [cell for cell in notebook.cells if cellIds is None or cell["id"] in cellIds]
        return SnapshotReply(
            cursor=cursor,
            path=session.path,
            unsaved=session.document.unsaved,
            kernel_state=session.kernel_state,
            language=kernelspec.get("language", "python"),
            order=[cell["id"] for cell in notebook.cells],
            stale=session.stale(),
            cells=[_whole(session, cell) for cell in wanted],
        )


@operation(read_only=True, for_agents=False)
def session_events(session: Session, after: int = 0, timeout: Seconds = 25) -> EventsReply:
    """Wait for what happens after the cursor `after`."""
    events, missed = session.feed.after(after, timeout)
    cursor = events[-1].number if events else min(after, session.feed.cursor)
    return EventsReply(events=events, cursor=cursor, missed=missed, closed=session.feed.closed)


@operation(read_only=True, for_agents=False)
def session_complete(session: Session, code: str, cursor: int) -> CompletionReply:
    """The kernel's completions at an offset in `code`. There are none while a cell runs."""
    answer: dict[str, Any] = {"cursor_start": cursor, "cursor_end": cursor}
    if (runner := session.started()).state == "idle":
        answer |= runner.kernel.complete(code, cursor)
    return CompletionReply.model_validate(answer | {"matches": answer.get("matches", [])[:200]})


def _whole(session: Session, cell: Cell) -> WholeCell:
    run = session.runner.pending(cell["id"]) if session.runner else None
    if run and run.started:
        cell = cell | {"outputs": run.outputs, "execution_count": None}
    return WholeCell(
        cell=copy.deepcopy(cell),
        version=version_of(cell),
        state="idle" if not run else "running" if run.started else "queued",
        started=run.started if run else None,
    )
