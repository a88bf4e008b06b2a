"""A bash whose variables, functions and folder persist from one command to the next.

Bash reads its instructions from a pipe, and each one sources a command from a file with the
terminal attached. Status and folder come back through a FIFO. So no prompt or echo is ever in
the output, and neither a command's length nor its quoting can upset the exchange.
"""

import codecs
import os
import re
import selectors
import shlex
import shutil
import subprocess
import termios
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from chelate.errors import UsageError
from chelate.sessions.interpreters import Env
from chelate.sessions.processes import Warden
from chelate.sessions.transcript import Transcript, plain

OUTPUT_LIMIT = 30_000
_LINE_LIMIT = 4_000  # A terminal drops the rest of a longer line.
_QUIET = {
    "TERM": "dumb",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "MANPAGER": "cat",
    "GIT_EDITOR": "false",
    "HISTFILE": "",
}
# A session's leader that opens a terminal makes it the controlling one, which C-c needs.
_START = ': <>"$0"; exec bash --norc --noprofile --noediting +H +o history -i'
_KEYS = {"Enter": "\n", "Tab": "\t", "Escape": "\x1b"}


@dataclass(frozen=True)
class CommandResult:
    output: str
    """What is new since the last result, without escape codes."""
    exit_code: int | None
    """None while the command goes on."""
    cwd: Path
    truncated: bool
    output_path: Path | None
    shell_exited: bool


class Shell:
    def __init__(self, cwd: Path, env: Env, warden: Warden) -> None:
        self.cwd = cwd
        self._warden = warden
        self._folder = warden.folder()
        self._changed = threading.Condition()
        self._transcript = Transcript(OUTPUT_LIMIT, None)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._on_output: Callable[[str], None] | None = None
        self._exit_code: int | None = 0
        self.ended: Future[int] = Future()
        """The exit status of the latest command."""
        self.ended.set_result(0)
        self.alive = True
        self._terminal, self._their_end = _open_terminal()
        os.mkfifo(self._folder / "status")
        self._status = os.open(self._folder / "status", os.O_RDWR)
        try:
            self._process = subprocess.Popen(
                ["bash", "-c", _START, os.ttyname(self._their_end)],
                cwd=cwd,
                env={**env, **_QUIET, "PWD": str(cwd)},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                start_new_session=True,
            )
        except OSError as problem:
            self._release()
            raise UsageError(f"bash does not start in {cwd}: {problem.strerror}") from None
        self.pid = self._process.pid
        warden.watch(self.pid)
        self._pump = threading.Thread(target=self._read, name="shell-output", daemon=True)
        self._pump.start()
        threading.Thread(target=self._watch, name="shell-exit", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def busy(self) -> bool:
        return self._exit_code is None

    def run(
        self,
        command: str,
        timeout: float | None = None,
        on_output: Callable[[str], None] | None = None,
        *,
        spill: Path | None = None,
        stdin: bool = True,
    ) -> CommandResult:
        """Start a command and wait for it. After `timeout` it goes on; see `wait` and `close`."""
        self.start(command, on_output, spill=spill, stdin=stdin)
        return self.wait(timeout)

    def start(
        self,
        command: str,
        on_output: Callable[[str], None] | None = None,
        *,
        spill: Path | None = None,
        stdin: bool = True,
    ) -> None:
        """Start a command.

        Long output goes whole to the file `spill`. Without `stdin`, a read gets end-of-file.
        """
        if "\0" in command:
            raise UsageError("A command cannot hold a NUL character.")
        with self._changed:
            if not self.alive:
                raise UsageError("The shell has exited.")
            if self.busy:
                raise UsageError(
                    "The shell is busy. Send an empty command to wait for the running one, "
                    "or C-c with is_input to stop it."
                )
            unread = self._transcript.text
            self._transcript = Transcript(OUTPUT_LIMIT, spill)
            self._transcript.write(unread)
            self._exit_code, self._on_output = None, on_output
            script, status = self._folder / "command", self._folder / "status"
            script.write_bytes(command.encode(errors="replace") + b"\n")
            termios.tcflush(self._their_end, termios.TCIFLUSH)
            source = "/dev/tty" if stdin else "/dev/null"
            # Two lines, because C-c abandons the rest of the line that it interrupts.
            self._instruct(
                f"\\builtin . {shlex.quote(str(script))} <{source} >/dev/tty 2>&1\n"
                f'\\builtin printf "%s %s\\0" "$?" "${{PWD-}}" >>{shlex.quote(str(status))}\n'
            )
            self.ended = Future()

    def wait(self, timeout: float | None = None) -> CommandResult:
        with self._changed:
            self._changed.wait_for(lambda: not self.busy, timeout)
            taken, self._transcript = self._transcript, self._transcript.successor()
            output = plain(taken.text).replace(f"{self._folder}/command: ", "")
            return CommandResult(
                output, self._exit_code, self.cwd, taken.truncated, taken.path, not self.alive
            )

    def send(self, text: str) -> None:
        """Type a line, or press a key such as `C-c`, for the running command."""
        if re.fullmatch(r"C-[a-zA-Z\\]", text):
            keys = bytes([ord(text[2].upper()) & 0x1F])
        else:
            keys = _KEYS.get(text, text.removesuffix("\n") + "\n").encode(errors="replace")
        if len(keys) > _LINE_LIMIT:
            raise UsageError(f"Input is limited to {_LINE_LIMIT} bytes. Pass more in a file.")
        with self._changed:
            if not self.busy:
                raise UsageError("No command is running, so nothing would read this input.")
            try:
                os.write(self._terminal, keys)
            except BlockingIOError:
                raise UsageError("The command has not read its earlier input yet.") from None

    def close(self) -> None:
        """End the shell and all that it started. A running command comes back with 137."""
        self._warden.kill(self.pid)
        self._pump.join()

    def _instruct(self, lines: str) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # The watcher reports the exit.
            self._process.stdin.write(lines.encode())

    def _watch(self) -> None:
        returncode = self._process.wait()
        self._warden.kill(self.pid)
        os.write(self._status, b"%d\0" % (returncode if returncode >= 0 else 128 - returncode))

    def _read(self) -> None:
        pending = b""
        with selectors.DefaultSelector() as selector:
            selector.register(self._terminal, selectors.EVENT_READ)
            selector.register(self._status, selectors.EVENT_READ)
            while self.alive:
                ready = {key.fd for key, _ in selector.select()}
                with self._changed:
                    self._drain()
                    if self._status in ready:
                        *reports, pending = (pending + os.read(self._status, 1 << 16)).split(b"\0")
                        for report in reports:
                            self._conclude(*report.split(b" ", 1))
        assert self._process.stdin
        self._process.stdin.close()
        self._release()

    def _drain(self) -> None:
        """Read more than a terminal holds, but not for ever: a background job may never stop."""
        with suppress(OSError):
            for _ in range(64):
                text = self._decoder.decode(os.read(self._terminal, 1 << 16))
                self._transcript.write(text)
                if self._on_output:
                    self._on_output(text)

    def _conclude(self, status: bytes, folder: bytes | None = None) -> None:
        self._exit_code = int(status)
        if folder is None:
            self.alive = False
        elif folder:
            self.cwd = Path(os.fsdecode(folder))
        if not self.ended.done():
            self.ended.set_result(self._exit_code)
        self._changed.notify_all()

    def _release(self) -> None:
        for descriptor in (self._terminal, self._their_end, self._status):
            os.close(descriptor)
        shutil.rmtree(self._folder, ignore_errors=True)


def _open_terminal() -> tuple[int, int]:
    ours, theirs = os.openpty()
    modes = termios.tcgetattr(theirs)
    modes[1] &= ~termios.OPOST
    modes[3] &= ~termios.ECHO
    termios.tcsetattr(theirs, termios.TCSANOW, modes)
    termios.tcsetwinsize(theirs, (50, 200))
    os.set_blocking(ours, False)
    return ours, theirs
