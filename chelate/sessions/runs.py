"""A session's kernel and its queue of cells. A cell goes on whether or not anyone waits for it."""

import contextvars
import logging
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Literal

from chelate.errors import UsageError
from chelate.sessions.document import Document
from chelate.sessions.events import Feed
from chelate.sessions.kernel import Execution, Kernel
from chelate.sessions.notebook import history, remember, sha256
from chelate.sessions.outputs import Output, Outputs, summarise
from chelate.sessions.record import Record
from chelate.sessions.staleness import Ledger
from chelate.sessions.transcript import clip

RunStatus = Literal["ok", "error", "running", "interrupted", "dead"]
KernelState = Literal["not started", "idle", "busy", "dead"]

_STOP_WAIT = 1.5


@dataclass
class Run:
    cell_id: str
    source: str
    status: RunStatus = "running"
    started: float | None = None
    """Seconds since the epoch. None while it is queued, and if its turn never came."""
    live: Outputs | None = None
    execution: Execution | None = None
    index: int | None = None
    """Its place among the cell's kept executions."""
    interrupted: bool = False

    @property
    def outputs(self) -> list[Output]:
        if self.execution:
            return self.execution.outputs
        return self.live.as_list() if self.live else []


@dataclass
class Batch:
    """Cells that run in turn, until one fails."""

    runs: list[Run]
    done: threading.Event = field(default_factory=threading.Event)

    @property
    def current(self) -> Run:
        """The cell that is running, or else the last that ran."""
        return next((run for run in reversed(self.runs) if run.started), self.runs[0])


class Runner:
    """Lives as long as one kernel does. Its state is guarded by the session's lock."""

    def __init__(
        self,
        kernel: Kernel,
        document: Document,
        lock: threading.RLock,
        feed: Feed,
        record: Record,
    ) -> None:
        self.kernel = kernel
        self.ledger = Ledger(kernel.language_info.get("name", "python"))
        self.began = time.time_ns()
        self.latest: Batch | None = None
        self._document = document
        self._lock = lock
        self._feed = feed
        self._record = record
        self._queue: deque[Batch] = deque()
        self._batches: dict[str, tuple[Batch, Run]] = {}

    @property
    def state(self) -> KernelState:
        return "dead" if not self.kernel.alive else "busy" if self._queue else "idle"

    def pending(self, cell_id: str) -> Run | None:
        """The cell's run, if it is queued or under way."""
        _, run = self._batches.get(cell_id, (None, None))
        return run if run and run.status == "running" else None

    def last_run_of(self, cell_id: str) -> tuple[Batch, Run]:
        if cell_id not in self._batches:
            raise UsageError(f"Cell {cell_id[:80]!r} has not been run in this kernel.")
        return self._batches[cell_id]

    def submit(self, cells: dict[str, str]) -> Batch:
        with self._lock:
            for batch in self._queue:  # A client that gave up and asks again gets the same run.
                if [(r.cell_id, r.source) for r in batch.runs] == list(cells.items()):
                    return batch
            self.latest = batch = Batch([Run(*cell) for cell in cells.items()])
            self._queue.append(batch)
            for run in batch.runs:
                self._batches[run.cell_id] = batch, run
                self._feed.emit("state", run.cell_id, state="queued")
            if len(self._queue) == 1:
                context = contextvars.copy_context()
                threading.Thread(target=context.run, args=(self._work,), daemon=True).start()
            return batch

    def interrupt(self) -> None:
        """Drop what is queued, and give the running cell a moment to stop."""
        last = self._drop_queue()
        for _ in range(2):  # A kernel ignores the signal in the instant before a cell starts.
            if last and not last.done.is_set():
                self.kernel.interrupt()
                last.done.wait(_STOP_WAIT)

    def close(self) -> None:
        """Not to be called with the session's lock held: the last cell needs it to end."""
        if last := self._drop_queue():
            self.kernel.kill()
            last.done.wait()
        self.kernel.close()

    def _drop_queue(self) -> Batch | None:
        with self._lock:
            for run in (run for batch in self._queue for run in batch.runs):
                run.interrupted = True
            return self._queue[-1] if self._queue else None

    def _work(self) -> None:
        more = True
        while more:
            batch = self._queue[0]
            try:
                for run in batch.runs:
                    if run.interrupted or not self._run(run):
                        break
            except Exception:  # Ending the thread would leave the rest of the queue waiting.
                logging.getLogger(__name__).exception("A cell could not be run")
            finally:
                with self._lock:
                    for run in batch.runs:
                        if run.status == "running":
                            run.status = "interrupted"
                            self._feed.emit("state", run.cell_id, state="idle")
                    self._queue.popleft()
                    more = bool(self._queue)
                batch.done.set()

    def _run(self, run: Run) -> bool:
        """Whether the cells after it should run."""

        def follow(outputs: Outputs) -> None:
            run.live = outputs
            self._feed.emit("output", run.cell_id)

        def execute() -> Execution:
            spill = self._document.attachments / run.cell_id
            return self.kernel.execute(run.source, None, follow, spill=spill)

        was_alive = self.kernel.alive
        run.started = time.time()
        self._feed.emit("state", run.cell_id, state="running")
        done = self._record.task("cell", run.source, execute, _failure)
        with self._lock:
            run.execution, run.live = done, None
            if done.status == "error" and done.error and done.error.ename == "KeyboardInterrupt":
                run.interrupted = True
            if done.status == "ok":
                run.status = "ok"
            elif done.status == "dead" and not run.interrupted:
                run.status = "dead"
            else:
                run.status = "interrupted" if run.interrupted else "error"
            if was_alive:  # Otherwise nothing ran, and the cell keeps the outputs that it had.
                self._store(run, done)
            self._feed.emit("state", run.cell_id, state="idle", status=run.status)
        return run.status == "ok" and done.exit_code is None

    def _store(self, run: Run, done: Execution) -> None:
        notebook = self._document.notebook
        self._forget_deleted({run.cell_id, *(cell["id"] for cell in notebook.cells)})
        self.ledger.record(run.cell_id, run.source)
        cell = notebook.find(run.cell_id)
        if cell is None or cell["cell_type"] != "code":
            return
        cell.update(outputs=done.outputs, execution_count=done.execution_count)
        error = done.error and {"ename": done.error.ename, "evalue": clip(done.error.evalue, 300)}
        remember(
            cell,
            "executions",
            execution_count=done.execution_count,
            status=run.status,
            duration_ms=round(done.seconds * 1000),
            outputs_summary=summarise(done.outputs),
            error=error,
            source_sha256=sha256(run.source),
        )
        run.index = len(history(cell, "executions")) - 1
        notebook.metadata.setdefault("kernelspec", self.kernel.interpreter.kernelspec)
        notebook.metadata["language_info"] = self.kernel.language_info
        self._document.changed()

    def _forget_deleted(self, cells: set[str]) -> None:
        self.ledger.keep_only(cells)
        self._batches = {c: ran for c, ran in self._batches.items() if c in cells}


def _failure(done: Execution) -> str | None:
    return f"{done.error.ename}: {clip(done.error.evalue, 300)}" if done.error else None
