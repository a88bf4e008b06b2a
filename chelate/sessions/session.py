"""One agent's notebook, kernel, shell and edit history."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from chelate.errors import UsageError
from chelate.plan.request import Project, Request
from chelate.sessions.document import Document, unused
from chelate.sessions.editor import Editor
from chelate.sessions.events import Feed
from chelate.sessions.interpreters import Env, Interpreter, find_interpreter
from chelate.sessions.kernel import Kernel
from chelate.sessions.notebook import Notebook
from chelate.sessions.paths import readable, shown, writable
from chelate.sessions.pool import Pool
from chelate.sessions.record import Record
from chelate.sessions.runs import KernelState, Runner
from chelate.sessions.terminal import Terminal
from chelate.workspace.atomic import write_atomically
from chelate.workspace.layout import Workspace

STATE_LOST = "Its variables are lost. nb_kernel_restart gives a new kernel."


class Session:
    def __init__(self, name: str, root: Path, env: Env, pool: Pool, record: Record) -> None:
        self.name = name
        self.root = self.cwd = root.resolve()
        self.workspace = Workspace(self.root)
        self.folder = self.workspace.state / "sessions" / name
        self.env = {**env, "CHELATE_AGENT": "1"}
        self.record = record
        self.lock = threading.RLock()
        self.feed = Feed()
        self.editor = Editor(self.root)
        self.edit_lock = threading.Lock()
        self.terminal = Terminal(
            lambda: pool.shell(self.root, self._shell_env()), self.folder, self.feed, record
        )
        self.runner: Runner | None = None
        self.chosen: Interpreter | None = None
        self.cores: list[int] = []
        self.last_used = time.monotonic()
        self.notices: deque[str] = deque(maxlen=10)
        self.suggestions: deque[tuple[str, str]] = deque()
        """Cell ids and requests that the agent has not been given yet."""
        self.suggested = threading.Condition(self.lock)
        self.unseen: set[str] = set()
        """Cells that a person has edited since the agent last read them."""
        self._pool = pool
        self._kernel_change = threading.RLock()
        self.latest_run: str | None = None
        self.document = self._document(self.scratch_file())
        self._bookmark = self.folder / "notebook.txt"
        self._bookmarked: Path | None = None
        self._resume()
        record.on_cancel = self._stop_work
        with suppress(UsageError):  # The first cell meets the same problem, and reports it.
            pool.warm(self.interpreter(), self.env)

    @property
    def kernel_state(self) -> KernelState:
        return self.runner.state if self.runner else "not started"

    @property
    def busy(self) -> bool:
        return self.kernel_state == "busy" or self.terminal.busy

    @property
    def path(self) -> str:
        return shown(self.root, self.document.file)

    @property
    def is_scratch(self) -> bool:
        return self.document.file.parent == self.folder

    def scratch_file(self) -> Path:
        """Where a notebook is kept until it is given a name."""
        return unused(self.folder / "untitled.ipynb")

    def project(self) -> Project:
        configured = self.root if self.workspace.config.is_file() else None
        return Project.of(Request(root=self.root, workspace=configured))

    def interpreter(self) -> Interpreter:
        if self.chosen:
            return self.chosen
        config = self.project().config
        kernel = next((step.kernel for step in config.step if step.notebook == self.path), None)
        metadata = self.document.notebook.metadata
        return find_interpreter(
            self.root, self.env, kernel=kernel, python=config.python, notebook=metadata
        )

    def notify(self, notice: str) -> None:
        """Say something in the agent's next reply."""
        if notice not in self.notices:
            self.notices.append(notice)
            self.feed.emit("notice", text=notice)

    @contextmanager
    def reading(self) -> Iterator[Notebook]:
        with self.lock:
            self.document.sync()
            yield self.document.notebook

    @contextmanager
    def editing(self, cell_id: str | None = None, **detail: bool) -> Iterator[Notebook]:
        """For a change to one cell or, without an id, to the notebook as a whole."""
        with self.reading() as notebook:
            yield notebook
            self.document.changed()
            self.feed.emit("cell" if cell_id else "notebook", cell_id, **detail)

    def stale(self) -> dict[str, str]:
        with self.lock:
            runner = self.runner
            return runner.ledger.stale(self.document.notebook.code()) if runner else {}

    def open(self, file: Path) -> None:
        """Switch to another notebook, which gets a kernel of its own, in its folder."""
        cwd = self.root if file.parent == self.folder else writable(self.root, file).parent
        with self._kernel_change:
            document = self._document(file)
            self.stop_kernel()
            with self.lock:
                self._save_or_rescue()
                self.document, self.cwd = document, cwd
                if document.notebook.metadata.get("kernelspec"):
                    self.chosen = None
                self.unseen.clear()
                self.feed.emit("notebook")

    def started(self) -> Runner:
        """The runner, with a kernel started if there has been none. A dead one stays dead."""
        with self._kernel_change:
            return self.runner or self.restart()

    def idle_kernel(self) -> Kernel:
        runner = self.started()
        if runner.state == "dead":
            raise UsageError(f"The kernel {runner.kernel.death}. {STATE_LOST}")
        if runner.state == "busy":
            raise UsageError("A cell is running. Use nb_wait, or nb_kernel_interrupt.")
        return runner.kernel

    def restart(self, interpreter: Interpreter | None = None) -> Runner:
        """If the new kernel does not start, the old one stays."""
        with self._kernel_change:
            if self.feed.closed:
                raise UsageError(f"The session {self.name} is closed.")
            kernel = self._pool.kernel(interpreter or self.interpreter(), self.cwd, self.env)
            if self.cores:
                kernel.pin(self.cores)
            self.stop_kernel()
            self.chosen = interpreter or self.chosen
            self.runner = Runner(kernel, self.document, self.lock, self.feed, self.record)
            self.feed.emit("kernel")
            return self.runner

    def stop_kernel(self) -> None:
        with self._kernel_change:
            if self.runner:
                self.runner.close()
                self.runner = None
                self.feed.emit("kernel")

    def close(self, reason: str) -> None:
        self.feed.close()
        self.stop_kernel()
        self.terminal.close()
        with self.lock:
            self.suggested.notify_all()
            with suppress(OSError):  # The workspace itself is gone or full.
                self._save_or_rescue()
        self.record.close(reason)

    def bookmark(self) -> None:
        """Note the open notebook, for a later session of this name."""
        if self._bookmarked != self.document.file:
            self._bookmarked = self.document.file
            write_atomically(self._bookmark, self.path)

    def _resume(self) -> None:
        if not self._bookmark.is_file():
            return
        self.notify("This session had been closed, so its kernel and its shell are new.")
        with suppress(UsageError, OSError):
            if (file := readable(self.root, self._bookmark.read_text())).is_file():
                self.open(file)

    def _stop_work(self) -> None:
        if self.terminal.busy:
            self.terminal.close()
        if runner := self.runner:
            runner.interrupt()
        self.notify("A person cancelled this session's flow run, which stopped the work under way.")

    def _save_or_rescue(self) -> None:
        self.document.flush()
        if self.document.unsaved:
            self.document.save(self.scratch_file())
            self.notify(f"Its changes are in {self.path}.")

    def _document(self, file: Path) -> Document:
        return Document(file, self.lock, self.feed, self.notify)

    def _shell_env(self) -> Env:
        """`python` in the shell is the kernel's. A broken setting must not cost the shell too."""
        try:
            return self.interpreter().activate(self.env)
        except UsageError as problem:
            self.notify(f"The shell runs without the project's environment: {problem}")
            return self.env
