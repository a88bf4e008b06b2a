"""A session's shell: started when needed, replaced when it exits, and recorded."""

import contextvars
import threading
from collections.abc import Callable
from pathlib import Path

from chelate.cancellation import Cancellation
from chelate.errors import UsageError
from chelate.sessions.events import CALLER_LEFT, Feed
from chelate.sessions.record import Record
from chelate.sessions.shell import CommandResult, Shell
from chelate.sessions.transcript import clip
from chelate.workspace.layout import timestamp

_AFTER_INPUT = 2.0
_IN_EVENT = 2_000


class Terminal:
    def __init__(
        self, start: Callable[[], Shell], folder: Path, feed: Feed, record: Record
    ) -> None:
        self._start = start
        self._folder = folder
        self._feed = feed
        self._record = record
        self._shell: Shell | None = None
        self._turn = threading.Lock()
        self._recorded: threading.Thread | None = None

    @property
    def busy(self) -> bool:
        return bool(self._shell and self._shell.busy)

    def run(self, command: str, timeout: float) -> CommandResult:
        """Start a command or, given none, wait for more of the running one."""
        with self._turn:
            if command.strip():
                return self._begin(command, timeout)
            self._shell = self._shell or self._start()
            return self._collect(self._shell, timeout)

    def type(self, text: str, timeout: float) -> CommandResult:
        """Does not wait for its turn, so that C-c reaches a command that another call waits for."""
        shell = self._shell
        if shell is None:
            raise UsageError("No command is running, so nothing would read this input.")
        shell.send(text)
        # A program that prompts again never ends, so waiting for its end would only stall.
        return self._collect(shell, min(timeout, _AFTER_INPUT))

    def close(self) -> None:
        shell, self._shell = self._shell, None
        if shell:
            shell.close()

    def _begin(self, command: str, timeout: float) -> CommandResult:
        if not (self._shell and self._shell.alive):
            self._shell = self._start()
        shell = self._shell
        shell.start(command, spill=self._folder / f"command_{timestamp()}.txt")
        self._feed.emit("command", command=clip(command, _IN_EVENT))
        # The record waits on a thread of its own, since the command may outlast this call.
        self._recorded = threading.Thread(
            target=contextvars.copy_context().run,
            args=(self._record.task, "command", command, shell.ended.result, _failure),
            daemon=True,
        )
        self._recorded.start()
        return self._collect(shell, timeout)

    def _collect(self, shell: Shell, timeout: float) -> CommandResult:
        # A caller who has left must not take the output: it is for the next one.
        over = threading.Event()
        shell.ended.add_done_callback(lambda _: over.set())
        with CALLER_LEFT.get(Cancellation()).calling(over.set):
            over.wait(timeout)
        result = shell.wait(0)
        if result.exit_code is not None and self._recorded:
            self._recorded.join()
        output = clip(result.output, _IN_EVENT)
        self._feed.emit("command", output=output, exit_code=result.exit_code)
        return result


def _failure(exit_code: int) -> str | None:
    return f"exit status {exit_code}" if exit_code else None
