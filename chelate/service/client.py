"""Calls the service, and starts it if need be. It imports neither Prefect nor pydantic.

The protocol is lines of JSON. A request is `{operation, parameters, cwd, env, stamp}`, and
`{cancel}` may follow it. The answer is `{begun}`, any number of `{event}`, then `{result}` or
`{error}`. A request whose connection ends before `{begun}` has done nothing, and is sent again.
"""

from __future__ import annotations

import json
import os
import socket
import sys
import time

from chelate import errors
from chelate.errors import EngineError
from chelate.service.address import Address

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_START_SECONDS = 120
# What the service itself needs. A run gets its caller's environment, never the service's.
_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LC_", "XDG_")
_INHERITED_TOO = ("PYTHONPATH", "LD_LIBRARY_PATH", "OPENBLAS_", "OMP_", "R_HOME", "R_LIBS", "SSL_")
_FOR_AN_OUTSIDE_SERVER = ("PREFECT_API_", "PREFECT_UI_URL", "PREFECT_CLIENT_")


class Connection:
    """One call at a time. Closing it cancels the call that is under way."""

    def __init__(self, cwd: str | None = None, env: dict[str, str] | None = None) -> None:
        self.cwd = cwd or os.getcwd()
        self.env = dict(os.environ) if env is None else env
        self.address = Address(self.env)
        self._stamp = self.address.stamp()
        self._socket: socket.socket | None = None

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(
        self,
        operation: str,
        parameters: dict[str, Any] | None = None,
        on_event: Callable[[dict[str, Any]], None] | None = None,
    ) -> Any:
        """Ctrl-C cancels the operation and waits for its answer. A second one does not wait."""
        request = {"operation": operation, "parameters": parameters or {}}
        request |= {"cwd": self.cwd, "env": self.env, "stamp": self._stamp}
        for _ in range(3):
            self.start()
            try:
                answer = self._exchange(request, on_event)
            except BaseException:
                self.close()
                raise
            if "result" in answer:
                return answer["result"]
            if "error" in answer:
                raise getattr(errors, answer["kind"])(answer["error"])
            self.close()  # The service is going, and has not begun the operation.
        raise EngineError(f"The service keeps stopping. Its log is {self.address.log}.")

    def cancel(self) -> None:
        """Any thread may call this."""
        self._send({"cancel": True})

    def is_running(self) -> bool:
        """Connects, if it is."""
        if self._socket is None:
            candidate = socket.socket(socket.AF_UNIX)
            try:
                candidate.connect(self.address.socket)
            except (FileNotFoundError, ConnectionRefusedError):
                candidate.close()
                return False
            self._socket, self._lines = candidate, candidate.makefile("rb")
        return True

    def start(self) -> None:
        if self.is_running():
            return
        import subprocess

        address = self.address
        for folder in (address.home, address.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        deadline = time.monotonic() + _START_SECONDS
        status: int | None = 0
        service = None
        while not self.is_running():
            if status or time.monotonic() > deadline:
                last = address.log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise EngineError(f"The service did not start: {last}\nIts log is {address.log}.")
            if service is None or status == 0:  # It gave way to one that has since gone.
                with address.log.open("ab") as log:
                    service = subprocess.Popen(
                        [sys.executable, "-P", "-m", "chelate.service.main"],
                        stdin=subprocess.DEVNULL,
                        stdout=log,
                        stderr=log,
                        cwd=address.folder,
                        env=self.service_environment(),
                        start_new_session=True,
                    )
            time.sleep(0.01)
            status = service.poll()
        if service and service.returncode is None:
            service.returncode = 0  # It outlives this process by design.

    def close(self) -> None:
        if self._socket:
            self._lines.close()
            self._socket.close()
            self._socket = None

    def _exchange(
        self, request: dict[str, Any], on_event: Callable[[dict[str, Any]], None] | None
    ) -> dict[str, Any]:
        if not self._send(request):
            return {}
        interrupted = begun = False
        while True:
            try:
                line = self._lines.readline()
                if not line.endswith(b"\n"):
                    raise ConnectionResetError
                message: dict[str, Any] = json.loads(line)
                if "begun" in message:
                    begun = True
                elif "event" not in message:
                    return message
                elif on_event:
                    on_event(message)
            except ConnectionResetError:
                if not (begun or interrupted):
                    return {}
                raise EngineError(
                    "The service stopped before it answered. The next command starts it again, "
                    f"and finishes what was left. Its log is {self.address.log}."
                ) from None
            except KeyboardInterrupt:
                if interrupted:
                    raise
                interrupted = True
                self.cancel()

    def _send(self, message: dict[str, Any]) -> bool:
        try:
            if self._socket:
                self._socket.sendall(json.dumps(message, default=str).encode() + b"\n")
        except OSError:
            return False
        return True

    def service_environment(self) -> dict[str, str]:
        wanted: tuple[str, ...] = (*_INHERITED, *_INHERITED_TOO, "CHELATE_")
        wanted += _FOR_AN_OUTSIDE_SERVER if self.address.outside_url else ()
        env = {
            name: value
            for name, value in self.env.items()
            if name.startswith(wanted) or name.lower().endswith("_proxy")
        }
        env.pop("CHELATE_AGENT", None)
        return env | {"CHELATE_HOME": str(self.address.home)}
