"""A running Jupyter kernel."""

import os
import shutil
import signal
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from chelate.errors import UsageError
from chelate.sessions.channels import Channels
from chelate.sessions.interpreters import Interpreter
from chelate.sessions.launch import START_TIMEOUT, Launcher, failed_start
from chelate.sessions.outputs import Displays, Output, Outputs, error_output
from chelate.sessions.processes import Warden, describe_exit, memory_of, tree
from chelate.sessions.transcript import Transcript, loads, plain

Status = Literal["ok", "error", "timeout", "dead"]

_INTERRUPT_GRACE = 1.0
_EXIT_GRACE = 10.0
# IPython shows an expression's value by its repr, so the JSON is wrapped to be its own repr.
_AS_JSON = "__import__('builtins').type('J', (), {{'__repr__': lambda _, text={}: text}})()"


@dataclass(frozen=True)
class CellError:
    ename: str
    evalue: str
    traceback: str = ""
    """Without colour codes."""


@dataclass(frozen=True)
class Execution:
    status: Status
    outputs: list[Output]
    execution_count: int | None
    seconds: float
    streams: dict[str, Transcript]
    error: CellError | None = None
    """Set unless the status is `ok`."""
    exit_code: int | None = None
    """Set if the cell asked to exit. The status is `ok` for 0, and `error` otherwise."""
    failed_commands: list[tuple[str, int]] = field(default_factory=list)
    """Each `!command` that failed, with its status. As in Jupyter, the cell goes on."""


class Kernel:
    """Calls from several threads take turns; `interrupt` and `kill` do not wait for theirs."""

    def __init__(self, interpreter: Interpreter, launch: Launcher, warden: Warden) -> None:
        self.interpreter = interpreter
        self.death: str | None = None
        """How the kernel ended, once it has."""
        self._warden = warden
        self._turn = threading.RLock()
        self._displays = Displays()
        self._installed = {"template"}
        self._killed = False
        self._folder = warden.folder()
        self._channels = Channels(self._folder)
        try:
            self._process = launch(self._channels.connection_file, self._folder / "log")
        except BaseException:
            self._release()
            raise
        self.pid = self._process.pid
        warden.watch(self.pid)
        self._watcher = threading.Thread(target=self._watch, name="kernel-exit", daemon=True)
        self._channels.connect()
        self._watcher.start()
        self.language_info: dict[str, Any] = self._greet()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def alive(self) -> bool:
        return self.death is None

    @property
    def is_ipython(self) -> bool:
        return bool(self.language_info.get("name") == "python")

    def execute(
        self,
        code: str,
        timeout: float | None = None,
        on_output: Callable[[Outputs], None] | None = None,
        *,
        spill: Path | None = None,
        silent: bool = False,
    ) -> Execution:
        """Run a cell. Past `timeout` it is interrupted, and killed if it does not stop.

        With `spill`, each stream is bounded and its whole text goes to `<spill>.stdout.txt`.
        """
        outputs = Outputs(self._displays, spill)

        def take(kind: str, content: dict[str, Any]) -> None:
            if outputs.take(kind, content) and on_output:
                on_output(outputs)

        with self._turn:
            started = time.monotonic()
            request = _execute_request(code, silent=silent)
            reply, late = self._ask("execute_request", request, timeout, take)
            if late and not reply:
                self.kill()
            seconds = time.monotonic() - started
            self._displays.prune()
        outputs.flush()
        status: Status = "ok" if reply.get("status") == "ok" else "error"
        if late:
            status = "timeout"
            reply |= {"ename": "Timeout", "evalue": f"the cell ran for more than {timeout:g} s"}
        elif not reply:
            status = "dead"
            reply |= {"ename": "DeadKernel", "evalue": f"the kernel {self.death}"}
        return _conclude(status, reply, outputs, seconds)

    def call(self, module: str, function: str, *arguments: Any, timeout: float | None = 10) -> Any:
        """Call a function of a module in `inside/`, unseen by the user. JSON goes in and out."""
        name = f"_chelate_{module}"
        code = ""
        if module not in self._installed:
            source = (Path(__file__).parent / f"inside/{module}.py").read_text()
            fresh = f"__import__('types').ModuleType({name!r})"
            home = f"__import__('sys').modules.setdefault({name!r}, {fresh}).__dict__"
            code = f"__import__('builtins').exec({source!r}, {home})"
        value = f"__import__('json').dumps(__import__({name!r}).{function}(*{arguments!r}))"
        request = _execute_request(code, silent=True)
        request["user_expressions"] = {"value": _AS_JSON.format(value)}
        with self._turn:
            reply, late = self._ask("execute_request", request, timeout)
        if not reply:
            raise UsageError(f"The kernel {self.death or f'gave no answer in {timeout:g} s'}.")
        answer = reply.get("user_expressions", {}).get("value", reply)
        if answer["status"] != "ok":
            cause = f"{answer.get('ename')}: {answer.get('evalue')}"[:1000]
            raise UsageError(f"That took more than {timeout:g} s." if late else cause)
        self._installed.add(module)
        return loads(answer["data"]["text/plain"])

    def complete(self, code: str, cursor: int) -> dict[str, Any]:
        with self._turn:
            return self._ask("complete_request", {"code": code, "cursor_pos": cursor}, 30)[0]

    def interrupt(self) -> None:
        if not self.alive:
            return
        if self.interpreter.interrupt_by_message:
            self._channels.control("interrupt_request", {})
        else:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGINT)

    def memory(self) -> int:
        """Resident bytes, those of its children included."""
        return memory_of(self.pid) if self.alive else 0

    def pin(self, cores: Collection[int]) -> None:
        """Keep every thread of the kernel and its children on these cores."""
        for process in tree(self.pid):
            for thread in process.threads():
                with suppress(ProcessLookupError):
                    os.sched_setaffinity(thread.id, cores)

    def kill(self) -> None:
        """End the kernel and all that it started, now. A running cell comes back `dead`."""
        self._killed = True
        self._warden.kill(self.pid)
        self._watcher.join()

    def close(self) -> None:
        """Let an idle kernel close its files, as it does on any exit, and then kill it."""
        if self.alive and self._turn.acquire(blocking=False):
            try:
                if self.interpreter.argv:
                    self._channels.control("shutdown_request", {"restart": False})
                    self._watcher.join(_INTERRUPT_GRACE)
                else:
                    with suppress(UsageError):
                        self.call("template", "finish", timeout=_EXIT_GRACE)
            finally:
                self._turn.release()
        self.kill()
        with self._turn:
            self._release()

    def _release(self) -> None:
        self._channels.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _watch(self) -> None:
        returncode = self._process.wait()
        self._warden.kill(self.pid)
        self.death = "was stopped" if self._killed else describe_exit(returncode)
        self._channels.hang_up()

    def _greet(self) -> dict[str, Any]:
        """Ask until an output arrives too: what is published before we subscribe is lost."""
        deadline = time.monotonic() + START_TIMEOUT
        info, subscribed = None, False
        while self.alive and time.monotonic() < deadline:
            self._channels.request("kernel_info_request", {})
            for message in self._channels.messages(0.5):
                if message.kind == "kernel_info_reply":
                    info = message.content
                else:
                    subscribed = True
                if info and subscribed:
                    return dict(info.get("language_info", {}))
        problem = failed_start(self.interpreter, self._folder / "log")
        self.kill()
        self._release()
        raise problem

    def _ask(
        self,
        kind: str,
        content: dict[str, Any],
        timeout: float | None,
        take: Callable[[str, dict[str, Any]], None] | None = None,
    ) -> tuple[dict[str, Any], bool]:
        """The reply, which is empty if none came, and whether it took an interrupt."""
        if not self.alive:
            return {}, False
        request = self._channels.request(kind, content)
        reply: dict[str, Any] = {}
        idle = False
        for late, wait in ((False, timeout), (True, _INTERRUPT_GRACE)):
            for message in self._channels.messages(wait):
                if message.parent != request:
                    continue
                if message.kind.endswith("_reply"):
                    reply = message.content
                elif message.kind == "status":
                    idle = message.content["execution_state"] == "idle"
                elif take:
                    take(message.kind, message.content)
                if reply and idle:
                    return reply, late
            if not self.alive:
                return reply, late
            if not late:
                self.interrupt()
        return reply, True


def _execute_request(code: str, *, silent: bool) -> dict[str, Any]:
    return {
        "code": code,
        "silent": silent,
        "store_history": not silent,
        "user_expressions": {},
        "allow_stdin": False,
        "stop_on_error": False,
    }


def _conclude(status: Status, reply: dict[str, Any], taken: Outputs, seconds: float) -> Execution:
    outputs = taken.as_list()
    payloads = reply.get("payload") or []
    exit_code = _exit_code(reply)
    error = None
    if exit_code == 0:
        status = "ok"
    elif exit_code:
        status = "error"
        reply = {"ename": "SystemExit", "evalue": str(exit_code)} | reply
    if status != "ok":
        failure = error_output(reply)
        summary = f"{failure['ename']}: {failure['evalue']}"
        if status != "error" or not any(o["output_type"] == "error" for o in outputs):
            # Some failures, such as an unknown magic, are in the reply alone.
            outputs.append(failure | {"traceback": [summary]})
        traceback = plain("\n".join(failure["traceback"])) or summary
        error = CellError(failure["ename"], failure["evalue"], traceback)
    outputs += [  # What `name?` shows.
        {"output_type": "display_data", "data": payload["data"], "metadata": {}}
        for payload in payloads
        if payload.get("source") == "page"
    ]
    failed = [(p["command"], p["status"]) for p in payloads if p.get("source") == "failed_command"]
    count = reply.get("execution_count")
    return Execution(status, outputs, count, seconds, taken.streams, error, exit_code, failed)


def _exit_code(reply: dict[str, Any]) -> int | None:
    if reply.get("ename") == "SystemExit":
        code = str(reply["evalue"])
        if code in ("", "None", "False"):
            return 0
        return int(code) if code.removeprefix("-").isdecimal() else 1
    for payload in reply.get("payload") or []:
        if payload.get("source") == "ask_exit" and reply["status"] == "ok":
            # IPython's own `exit(3)` takes its argument for `keep_kernel`.
            argument = payload.get("keepkernel") or 0
            return int(argument) if isinstance(argument, int) else 1
    return None
