"""Running cells, and the envelope that reports on them."""

import time
from typing import Annotated

from pydantic import BaseModel, Field

from chelate.errors import UsageError
from chelate.sessions.notebook import CellType
from chelate.sessions.operations.cells import BaseVersion, Reason, nb_edit_cell
from chelate.sessions.operations.operation import (
    LISTED,
    CellId,
    Image,
    Seconds,
    Stale,
    operation,
    staleness,
)
from chelate.sessions.operations.views import OutputView, figures_of, outputs_of, text_of
from chelate.sessions.outputs import STREAM_IN_REPLY, summarise
from chelate.sessions.runs import Batch, KernelState, Run, RunStatus
from chelate.sessions.session import STATE_LOST, Session
from chelate.sessions.transcript import clip, plain

WAIT = 180
IncludeOutputs = Annotated[bool, Field(description="Also list the last outputs one by one.")]


class Error(BaseModel):
    ename: str
    evalue: str


class Envelope(Stale):
    status: RunStatus
    kernel_state: KernelState
    cell_id: str | None = None
    """Of several cells, the one that is running or else the last that ran."""
    execution_count: int | None = None
    execution_index: int | None = None
    duration_ms: int = 0
    stdout: str = ""
    stderr: str = ""
    result: str | None = None
    outputs_summary: str = ""
    outputs: list[OutputView] | None = None
    images: list[Image] = Field(default_factory=list)
    error: Error | None = None
    traceback_text: str | None = None
    truncated: bool = False
    stdout_path: str | None = None
    stderr_path: str | None = None
    cells_run: int = 0
    cells_left: int = 0

    def body(self) -> str:
        head = f"{self.status}: cell {self.cell_id}, {self.duration_ms} ms"
        if self.cells_run + self.cells_left != 1:
            head = f"{head if self.cell_id else self.status} ({self.cells_run} cells run, "
            head += f"{self.cells_left} not)"
        parts = [
            head,
            self.stdout,
            self.stderr and f"stderr: {self.stderr}",
            self.result,
            self.traceback_text,
            *(f"[{o.cell_id} {o.output_type}] {o.text}" for o in self.outputs or []),
            *(f"Figure: {image.path}" for image in self.images),
            *(f"The whole text: {path}" for path in (self.stdout_path, self.stderr_path) if path),
            *(f"Stale: cell {cell} ({why})" for cell, why in self.stale.items()),
            self.status == "running" and "It goes on. nb_wait collects it.",
        ]
        return "\n".join(part.rstrip("\n") for part in parts if part)

    def pictures(self) -> list[Image]:
        return self.images


@operation()
def nb_run_cell(
    session: Session,
    cellId: CellId,
    timeout: Seconds = WAIT,
    includeOutputs: IncludeOutputs = False,
) -> Envelope:
    """Run a cell in the session's kernel, and return its output, figures and any error."""
    with session.reading() as notebook:
        if notebook.cell(cellId)["cell_type"] != "code":
            return Envelope(status="ok", kernel_state=session.kernel_state, cell_id=cellId)
    return _run(session, [cellId], timeout, includeOutputs)


@operation()
def nb_edit_and_run_cell(
    session: Session,
    cellId: CellId,
    source: str,
    reason: Reason = None,
    cell_type: CellType | None = None,
    baseVersion: BaseVersion = None,
    timeout: Seconds = WAIT,
    includeOutputs: IncludeOutputs = False,
) -> Envelope:
    """Replace a cell's source and run it. The version before is kept."""
    nb_edit_cell(session, cellId, source, reason, cell_type, baseVersion)
    return nb_run_cell(session, cellId, timeout, includeOutputs)


@operation()
def nb_run_all(
    session: Session, includeOutputs: IncludeOutputs = False, timeout: Seconds = WAIT
) -> Envelope:
    """Run every code cell from the top, stopping at the first error."""
    with session.reading() as notebook:
        cells = [cell for cell, source in notebook.code().items() if source.strip()]
    return _run(session, cells, timeout, includeOutputs)


@operation()
def nb_run_stale(
    session: Session, includeOutputs: IncludeOutputs = False, timeout: Seconds = WAIT
) -> Envelope:
    """Rerun the stale cells in order, with any cell that must first give one its input again."""
    with session.reading() as notebook:
        cells = session.runner.ledger.plan(notebook.code()) if session.runner else []
    return _run(session, cells, timeout, includeOutputs)


@operation(read_only=True)
def nb_wait(
    session: Session,
    cellId: Annotated[str | None, Field(description="By default, the latest run.")] = None,
    timeout: Seconds = WAIT,
    includeOutputs: IncludeOutputs = False,
) -> Envelope:
    """Collect a run that was still `running`, or whose reply was lost. Runs nothing again."""
    runner = session.runner
    if not (runner and runner.latest):
        raise UsageError("No cell has been run in this kernel.")
    batch, run = runner.last_run_of(cellId) if cellId else (runner.latest, None)
    if not run or run.status == "running":
        batch.done.wait(timeout)
    return _envelope(session, batch, run or batch.current, includeOutputs)


def _run(session: Session, cell_ids: list[str], timeout: float, with_outputs: bool) -> Envelope:
    if not cell_ids:
        return Envelope(status="ok", kernel_state=session.kernel_state)
    runner = session.started()
    with session.reading() as notebook:
        code = notebook.code()
        batch = runner.submit({cell: code.get(cell, "") for cell in cell_ids})
    batch.done.wait(timeout)
    envelope = _envelope(session, batch, batch.current, with_outputs)
    if not batch.done.is_set():
        envelope.status = "running"
    return envelope


def _envelope(session: Session, batch: Batch, run: Run, with_outputs: bool) -> Envelope:
    with session.lock:
        status, done, live, outputs = run.status, run.execution, run.live, run.outputs
    ran = sum(each.execution is not None for each in batch.runs)
    envelope = Envelope(
        status=status,
        kernel_state=session.kernel_state,
        cell_id=run.cell_id,
        execution_index=run.index,
        outputs_summary=summarise(outputs),
        images=_figures(session, batch.runs if run is batch.current else [run]),
        cells_run=ran,
        cells_left=len(batch.runs) - ran,
        **staleness(session),
    )
    if with_outputs:
        envelope.outputs = outputs_of([(r.cell_id, o) for r in batch.runs for o in r.outputs])
    if values := [o for o in outputs if "data" in o and not _is_figure(o)]:
        # R, and `display`, show a value without making it the cell's result.
        envelope.result = text_of(values[-1], STREAM_IN_REPLY)
        envelope.truncated = len(envelope.result) > STREAM_IN_REPLY
    for name, stream in (done.streams if done else live.streams if live else {}).items():
        text = plain(stream.text)
        setattr(envelope, name, clip(text, STREAM_IN_REPLY))
        if len(text) > STREAM_IN_REPLY or stream.truncated:
            envelope.truncated = True
            setattr(envelope, f"{name}_path", stream.path and str(stream.path))
    if not done:
        envelope.duration_ms = round((time.time() - run.started) * 1000) if run.started else 0
        return envelope
    envelope.execution_count = done.execution_count
    envelope.duration_ms = round(done.seconds * 1000)
    for command, exit_code in done.failed_commands[-5:]:
        envelope.stderr += f"!{clip(command, 100)} exited with status {exit_code}\n"
    if done.error:
        envelope.error = Error(ename=done.error.ename[:200], evalue=clip(done.error.evalue, 1_000))
        envelope.traceback_text = clip(done.error.traceback, STREAM_IN_REPLY)
        if status == "dead":
            envelope.traceback_text += f". {STATE_LOST}"
    return envelope


def _figures(session: Session, runs: list[Run]) -> list[Image]:
    """Those of the last cells that have any."""
    images: list[Image] = []
    for run in reversed(runs):
        if len(images) < LISTED:
            images = figures_of(session, run.cell_id, run.outputs) + images
    return images[-LISTED:]


def _is_figure(output: dict[str, dict[str, object]]) -> bool:
    return any(mime.startswith("image/") for mime in output["data"])
