"""Adding, changing and moving cells, and their history."""

from typing import Annotated, Any

from pydantic import Field

from chelate.errors import UsageError
from chelate.sessions.events import ACTOR
from chelate.sessions.notebook import Cell, CellType, change, history, version_of
from chelate.sessions.operations.operation import CellId, Reply, Stale, operation, staleness
from chelate.sessions.operations.views import SOURCE_LIMIT, CellView, view_of
from chelate.sessions.session import Session
from chelate.sessions.transcript import clip

CONFLICT = "Conflict:"
"""How the message for an edit of an outdated version begins."""
Reason = Annotated[str | None, Field(max_length=500, description="Why, for the cell's history.")]
BaseVersion = Annotated[
    str | None, Field(description="The cell's `version` when you read it. A stale one is refused.")
]
_ECHOED = 400


class CellReply(Stale):
    cell: CellView


class HistoryReply(Reply):
    versions: list[dict[str, Any]]
    """Earlier contents, oldest first. `index` is what nb_revert_cell takes."""
    executions: list[dict[str, Any]]


def _reply(session: Session, cell: Cell) -> CellReply:
    return CellReply(cell=view_of(session, cell, _ECHOED), **staleness(session))


def _claim(session: Session, cell: Cell, base: str | None = None) -> None:
    """Refuse a change by someone who has not seen what it would replace."""
    by_agent = ACTOR.get() == "agent"
    unseen = by_agent and cell["id"] in session.unseen
    if by_agent:
        session.unseen.discard(cell["id"])
    if base != version_of(cell) and (base or unseen):
        raise UsageError(
            f"{CONFLICT} cell {cell['id']} has changed since you read it, so nothing was done. "
            f"Its version {version_of(cell)} is:\n{clip(cell['source'], SOURCE_LIMIT)}"
        )
    if not by_agent:
        session.unseen.add(cell["id"])


@operation()
def nb_add_cell(
    session: Session,
    after: Annotated[str | None, Field(description="A cell's id. By default, the end.")] = None,
    cell_type: CellType = "code",
    source: str = "",
) -> CellReply:
    """Add a cell, without running it. The reply has its id in `cell.id`."""
    with session.editing(order_only=True) as notebook:
        return _reply(session, notebook.add(after, cell_type, source))


@operation()
def nb_delete_cell(session: Session, cellId: CellId) -> CellReply:
    """Delete a cell. Its variables stay in the kernel, and cells that used them become stale."""
    with session.editing(order_only=True) as notebook:
        cell = notebook.cell(cellId)
        _claim(session, cell)
        view = view_of(session, cell)
        notebook.cells.remove(cell)
        return CellReply(cell=view, **staleness(session))


@operation()
def nb_move_cell(session: Session, cellId: CellId, dir: int = 1) -> CellReply:
    """Move a cell one place: down if `dir` is positive, else up."""
    with session.editing(order_only=True) as notebook:
        notebook.move(cellId, 1 if dir > 0 else -1)
        return _reply(session, notebook.cell(cellId))


@operation()
def nb_edit_cell(
    session: Session,
    cellId: CellId,
    source: str,
    reason: Reason = None,
    cell_type: CellType | None = None,
    baseVersion: BaseVersion = None,
) -> CellReply:
    """Replace a cell's source, without running it. The version before is kept."""
    with session.editing(cellId) as notebook:
        cell = notebook.cell(cellId)
        _claim(session, cell, baseVersion)
        change(cell, source, cell_type or cell["cell_type"], "edit", reason)
        return _reply(session, cell)


@operation()
def nb_revert_cell(
    session: Session,
    cellId: CellId,
    versionIndex: Annotated[int, Field(description="From nb_cell_history; 0 is the oldest.")],
    reason: Reason = None,
) -> CellReply:
    """Put an earlier source back. Variables are not restored, and the cell is not run."""
    with session.editing(cellId) as notebook:
        cell = notebook.cell(cellId)
        versions = history(cell, "versions")
        if not 0 <= versionIndex < len(versions):
            raise UsageError(f"Cell {cellId} has {len(versions)} earlier versions, counted from 0.")
        _claim(session, cell)
        earlier = versions[versionIndex]
        change(cell, earlier["source"], earlier.get("cell_type", "code"), "revert", reason)
        return _reply(session, cell)


@operation(read_only=True)
def nb_cell_history(session: Session, cellId: CellId, includeSource: bool = False) -> HistoryReply:
    """A cell's last 50 versions and executions."""
    with session.reading() as notebook:
        cell = notebook.cell(cellId)
        versions = [{"index": i, **v} for i, v in enumerate(history(cell, "versions"))]
        for version in versions:
            source = version.pop("source", "")
            if includeSource:
                version["source"] = clip(source, SOURCE_LIMIT // len(versions))
        return HistoryReply(versions=versions, executions=history(cell, "executions"))
