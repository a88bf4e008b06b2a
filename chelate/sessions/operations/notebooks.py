"""Opening, saving and reading the session's notebook."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from chelate.errors import UsageError
from chelate.sessions.document import unused
from chelate.sessions.events import ACTOR
from chelate.sessions.notebook import Cell, Notebook, history, last_time
from chelate.sessions.operations.operation import (
    LISTED,
    Image,
    Reply,
    Stale,
    Suggestion,
    operation,
    staleness,
)
from chelate.sessions.operations.running import Error
from chelate.sessions.operations.variables import Variable, variables_if_idle
from chelate.sessions.operations.views import (
    SOURCE_LIMIT,
    CellView,
    OutputView,
    figures_of,
    outputs_of,
    text_of,
    view_of,
)
from chelate.sessions.outputs import STREAM_IN_REPLY, Output
from chelate.sessions.paths import readable, shown, writable
from chelate.sessions.runs import KernelState
from chelate.sessions.session import Session
from chelate.sessions.step import add_step
from chelate.sessions.transcript import clip, encodable
from chelate.workspace.layout import ENGINE_FOLDERS

_PAGE = 40
_BRIEF = 160
_NOTEBOOKS = 200
Start = Annotated[int, Field(ge=0, description="The position of the first cell to list.")]


class NotebooksReply(Reply):
    notebooks: list[str]
    total: int


class SavedReply(Reply):
    path: str


class NotebookReply(SavedReply, Stale):
    cwd: str
    kernel_state: KernelState
    cell_count: int
    cells: list[CellView]
    next_start: int | None = None
    """Where nb_get goes on, if there are more cells."""
    outputs: list[OutputView] | None = None
    images: list[Image] | None = None

    def pictures(self) -> list[Image]:
        return self.images or []


class CellFailure(Error):
    cell_id: str


class ContextReply(NotebookReply):
    latest_error: CellFailure | None
    waiting_suggestions: list[Suggestion]
    """Those on cells that have not been edited since."""
    variables: list[Variable] | None
    """None while the kernel is not idle."""


class ErrorReply(Reply):
    error: Error | None = None
    traceback_text: str | None = None
    cell: CellView | None = None
    neighbours: list[CellView] = Field(default_factory=list)
    variables: list[Variable] | None = None


class StepReply(SavedReply):
    step: str
    """Its table in chelate.toml."""


class FinishReply(SavedReply):
    message: str
    flow_run_id: str | None
    concludesTurn: bool = True


@operation(read_only=True)
def nb_list(session: Session) -> NotebooksReply:
    """The notebooks in the workspace."""
    found = []
    for parent, folders, files in os.walk(session.root):
        skipped = ENGINE_FOLDERS if parent == str(session.root) else {"node_modules"}
        folders[:] = [f for f in folders if f not in skipped and not f.startswith(".")]
        if "pyvenv.cfg" in files or "conda-meta" in folders:
            folders.clear()
        found += [shown(session.root, Path(parent, f)) for f in files if f.endswith(".ipynb")]
    return NotebooksReply(notebooks=[*map(encodable, sorted(found)[:_NOTEBOOKS])], total=len(found))


@operation()
def nb_new(
    session: Session, title: Annotated[str | None, Field(description="Names its file.")] = None
) -> NotebookReply:
    """Start a notebook of one empty code cell, with a new kernel. The open one is saved."""
    if title:
        name = re.sub(r"[\0/\\:]", "-", title.removesuffix(".ipynb")).strip(". ")[:60] or "Untitled"
        session.open(unused(writable(session.root, session.cwd / f"{name}.ipynb")))
        with session.editing() as notebook:
            notebook.metadata["title"] = title
    else:
        session.document.flush()
        session.open(session.scratch_file())
    return nb_get(session)


@operation()
def nb_open(session: Session, path: str) -> NotebookReply:
    """Open a notebook, with a new kernel that works in its folder. The open one is saved."""
    file = readable(session.root, path)
    if not file.is_file():
        raise UsageError(f"{path} is not a file. nb_list gives the notebooks.")
    if file != session.document.file:
        session.open(file)
    with session.reading():
        return NotebookReply(**_page(session, 0, _BRIEF))


@operation()
def nb_save(
    session: Session, path: str | None = None, name: str | None = None, dir: str | None = None
) -> SavedReply:
    """Save now, as `path` or as `name` in `dir` if given. Changes are also saved by themselves."""
    with session.lock:
        document = session.document
        folder = dir or (session.cwd if session.is_scratch else document.file.parent)
        if path or name or (dir and not session.is_scratch):
            target = str(path or Path(folder, name or document.file.name))
            file = writable(session.root, target.removesuffix(".ipynb") + ".ipynb")
        elif session.is_scratch:
            file = unused(writable(session.root, Path(folder, "Untitled.ipynb")))
        else:
            file = document.file
        scratch = document.file if session.is_scratch else None
        document.save(file)
        if scratch:
            scratch.unlink(missing_ok=True)
        return SavedReply(path=session.path)


@operation(read_only=True)
def nb_get(session: Session, cellId: str | None = None, start: Start = 0) -> NotebookReply:
    """The notebook's cells, a page at a time, or one cell whole with its outputs."""
    with session.reading() as notebook:
        if cellId:
            cell = notebook.cell(cellId)
            outputs = cell.get("outputs", [])
            alone = {"cells": [view_of(session, cell, 5 * SOURCE_LIMIT)], "next_start": None}
            reply = NotebookReply(
                **_page(session, len(notebook.cells), 0) | alone,
                outputs=outputs_of([(cellId, output) for output in outputs]),
                images=figures_of(session, cellId, outputs),
            )
        else:
            reply = NotebookReply(**_page(session, start, SOURCE_LIMIT // 4))
        if ACTOR.get() == "agent":
            session.unseen -= {view.id for view in reply.cells if not view.source_truncated}
        return reply


@operation(read_only=True)
def nb_context(session: Session, includeVariables: bool = True) -> ContextReply:
    """Where things stand: the last cells in brief, stale cells, variables, the latest error, and
    what people have asked for."""
    variables = variables_if_idle(session) if includeVariables else None
    with session.reading() as notebook:
        failed = _latest_failure(notebook)
        waiting = [s for cell in notebook.cells for s in _unanswered(cell)]
        return ContextReply(
            **_page(session, max(len(notebook.cells) - _PAGE, 0), _BRIEF),
            latest_error=failed and CellFailure(cell_id=failed["id"], **_error_in(failed)),
            waiting_suggestions=waiting[-LISTED:],
            variables=variables,
        )


@operation(read_only=True)
def nb_error_context(session: Session, cellId: str | None = None) -> ErrorReply:
    """A cell's error with its source, its neighbours and the variables. By default, the latest."""
    variables = variables_if_idle(session)
    with session.reading() as notebook:
        cell = notebook.cell(cellId) if cellId else _latest_failure(notebook)
        if cell is None:
            return ErrorReply(variables=variables)
        at, output = notebook.position(cell["id"]), _error_output(cell)
        around = notebook.cells[max(at - 2, 0) : at + 2]
        return ErrorReply(
            error=Error(**_error_in(cell)) if output else None,
            traceback_text=text_of(output, STREAM_IN_REPLY) if output else None,
            cell=view_of(session, cell),
            neighbours=[view_of(session, other, 1_500) for other in around if other is not cell],
            variables=variables,
        )


@operation()
def nb_clear_outputs(session: Session) -> SavedReply:
    """Remove every cell's outputs. The kernel's variables stay."""
    with session.editing() as notebook:
        notebook.clear_outputs()
    return SavedReply(path=session.path)


@operation()
def nb_add_step(
    session: Session,
    name: Annotated[str | None, Field(description="By default, that of the notebook.")] = None,
    inputs: Annotated[list[str] | None, Field(description="Workspace paths that it reads.")] = None,
    outputs: Annotated[list[str] | None, Field(description="Those that it writes.")] = None,
    parameters: dict[str, Any] | None = None,
) -> StepReply:
    """Save the notebook and make it a step in chelate.toml, or update its step. The pipeline then
    runs it from the top in a fresh kernel, and checks that the saved outputs come out again."""
    if not session.workspace.config.is_file():
        raise UsageError(f"There is no chelate.toml in {session.root}. `chelate init` makes one.")
    nb_save(session, name=name if session.is_scratch else None)
    table = add_step(
        session, name, {"inputs": inputs, "outputs": outputs, "parameters": parameters}
    )
    if (folder := session.document.file.parent) != session.cwd:
        session.notify(f"The step runs in {folder}, but this kernel works in {session.cwd}.")
    return StepReply(path=session.path, step=table)


@operation()
def finish(session: Session, message: str) -> FinishReply:
    """Say that the work is done: saves the notebook, and records `message` as the result."""
    with session.reading() as notebook:
        if not session.is_scratch or any(cell["source"] for cell in notebook.cells):
            nb_save(session)
    flow_run_id = session.record.finish(message)
    return FinishReply(path=session.path, message=message, flow_run_id=flow_run_id)


def _page(session: Session, start: int, limit: int) -> dict[str, Any]:
    cells = session.document.notebook.cells
    views, size = [], 0
    for cell in cells[start : start + _PAGE]:
        views.append(view_of(session, cell, limit))
        size += len(views[-1].source)
        if size > SOURCE_LIMIT:
            break
    end = start + len(views)
    return {
        "path": session.path,
        "cwd": str(session.cwd),
        "kernel_state": session.kernel_state,
        "cell_count": len(cells),
        "cells": views,
        "next_start": end if end < len(cells) else None,
        **staleness(session),
    }


def _error_output(cell: Cell) -> Output | None:
    return next((o for o in cell.get("outputs", [])[::-1] if o["output_type"] == "error"), None)


def _error_in(cell: Cell) -> dict[str, str]:
    output = _error_output(cell) or {}
    return {key: clip(output[key], 1_000) for key in ("ename", "evalue")}


def _latest_failure(notebook: Notebook) -> Cell | None:
    failed = [cell for cell in notebook.cells if _error_output(cell)]
    return max(reversed(failed), key=lambda cell: last_time(cell, "executions"), default=None)


def _unanswered(cell: Cell) -> list[Suggestion]:
    return [
        Suggestion(cell_id=cell["id"], text=clip(entry.get("text", ""), 1_000))
        for entry in history(cell, "suggestions")
        if str(entry.get("at")) > last_time(cell, "versions")
    ]
