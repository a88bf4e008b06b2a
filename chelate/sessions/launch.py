"""The two ways in which a kernel's process starts: from its kernelspec, or forked when warm."""

import json
import os
import signal
import socket
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from chelate.errors import UsageError
from chelate.sessions.interpreters import Env, Interpreter
from chelate.sessions.processes import Warden

START_TIMEOUT = 120


@dataclass(frozen=True)
class Process:
    pid: int
    wait: Callable[[], int]
    """Blocks until the process ends, and gives its status, or minus its signal."""


Launcher = Callable[[Path, Path], Process]
"""Starts a kernel, given its connection file and a file for its own messages."""


def failed_start(interpreter: Interpreter, *logs: Path) -> UsageError:
    said = "".join(log.read_text(errors="replace") for log in logs if log.exists())
    return UsageError(f"The kernel of {interpreter.executable} did not start.\n{said[-2000:]}")


def spawner(interpreter: Interpreter, cwd: Path, env: Env) -> Launcher:
    def spawn(connection_file: Path, log: Path) -> Process:
        argv = [a.replace("{connection_file}", str(connection_file)) for a in interpreter.argv]
        child = _start(argv, cwd, env, subprocess.DEVNULL, log)
        return Process(child.pid, child.wait)

    return spawn


class Template:
    """A process that has imported ipykernel. Its kernels outlive it."""

    def __init__(self, interpreter: Interpreter, env: Env, warden: Warden) -> None:
        self._interpreter = interpreter
        self._warden = warden
        self._log = warden.folder() / "log"
        self._lock = threading.Lock()
        self._requests, theirs = socket.socketpair()
        argv = [interpreter.executable, str(Path(__file__).parent / "inside/template.py")]
        with theirs:
            self._process = _start(argv, self._log.parent, env, theirs.fileno(), self._log)
        warden.watch(self._process.pid)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def fork(self, connection_file: Path, log: Path) -> Process:
        ours, theirs = socket.socketpair()
        with ours:
            report = ours.makefile("rb")
            ours.settimeout(START_TIMEOUT)
            ours.sendall(
                json.dumps({"connection_file": str(connection_file), "log": str(log)}).encode()
            )
            pid = 0
            with suppress(OSError, ValueError):
                with theirs, self._lock:
                    socket.send_fds(self._requests, [b"k"], [theirs.fileno()])
                pid = int(report.readline())
                if report.readline() == b"ready\n":
                    ours.settimeout(None)

                    def wait() -> int:
                        with report:
                            return int(report.readline() or -signal.SIGKILL)

                    return Process(pid, wait)
            report.close()
        if pid:
            with suppress(OSError):
                os.killpg(pid, signal.SIGKILL)
        raise failed_start(self._interpreter, self._log, log)

    def close(self) -> None:
        """Requests that were already sent are still answered."""
        with self._lock:
            self._requests.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(10)
        self._warden.kill(self._process.pid)
        self._process.wait()


def _start(argv: list[str], cwd: Path, env: Env, stdin: int, log: Path) -> subprocess.Popen[bytes]:
    with log.open("ab") as file:
        try:
            return subprocess.Popen(
                argv,
                cwd=cwd,
                env=env,
                stdin=stdin,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        except OSError as problem:
            raise UsageError(f"The kernel {argv[0]} does not start: {problem.strerror}") from None
