"""The service's side of one client's connection. `client.py` describes the protocol."""

from __future__ import annotations

import json
import logging
import socket
import struct
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import httpx
from pydantic import ValidationError
from pydantic_core import to_json

from chelate.errors import Cancelled, ChelateError, EngineError, UsageError, error_of
from chelate.runner.host import host
from chelate.service.operations import OPERATIONS, Call

if TYPE_CHECKING:
    from chelate.service.service import Service


class Connection:
    def __init__(self, service: Service, client: socket.socket) -> None:
        self._service = service
        self._client = client
        self._sending = threading.Lock()
        self._call: Call | None = None

    def serve(self) -> None:
        """Goes on reading while an operation runs, to hear of a cancellation."""
        with self._client, self._client.makefile("rb") as lines:
            with suppress(OSError, ValueError, KeyError):
                for line in lines:
                    self._take(json.loads(line))
            self._cancel()

    def _take(self, message: dict[str, Any]) -> None:
        if "cancel" in message:
            self._cancel()
            return
        call = Call(self._service, Path(message["cwd"]), message["env"], self._send, self._peer())
        self._call = call
        threading.Thread(
            target=self._answer, args=(call, message), name="call", daemon=True
        ).start()

    def _cancel(self) -> None:
        if call := self._call:
            call.cancellation.cancel()

    def _answer(self, call: Call, request: dict[str, Any]) -> None:
        name = request["operation"]
        with self._service.serving(call, name, request["stamp"]) as refusal:
            answer = refusal or self._perform(call, name, request["parameters"])
            self._call = None
            self._send(answer)

    def _perform(self, call: Call, name: str, parameters: dict[str, Any]) -> dict[str, Any]:
        self._send({"begun": True})
        try:
            if name not in OPERATIONS:
                raise UsageError(f"The service has no operation named {name}.")
            if call.pid and host().skills.confines(call.pid):
                raise UsageError("A confined skill cannot call Chelate's service.")
            return {"result": OPERATIONS[name](call, **parameters)}
        except Exception as problem:
            return failure(self._explained(problem, name))

    def _explained(self, problem: Exception, name: str) -> ChelateError:
        address = self._service.address
        if isinstance(problem, ChelateError):
            return problem
        if isinstance(problem, ValidationError) and problem.title in (name, "Request"):
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in problem.errors())
            return UsageError("; ".join(faults))
        logging.getLogger(__name__).error("%s failed", name, exc_info=problem)
        if isinstance(problem, OSError):
            return error_of(problem)
        if isinstance(problem, httpx.HTTPError) or isinstance(problem.__cause__, httpx.HTTPError):
            server = address.outside_url or "that Chelate starts"
            return EngineError(
                f"The Prefect server {server} did not answer as it should: {problem}"
            )
        return EngineError(f"{type(problem).__name__}: {problem}. There is more in {address.log}.")

    def _peer(self) -> int | None:
        if not hasattr(socket, "SO_PEERCRED"):
            return None
        credentials = self._client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        return int(struct.unpack("3i", credentials)[0])

    def _send(self, message: dict[str, Any]) -> None:
        try:
            line = to_json(message, inf_nan_mode="null")
        except ValueError as problem:
            line = json.dumps(failure(EngineError(f"The answer is not JSON: {problem}"))).encode()
        with self._sending, suppress(OSError):
            self._client.sendall(line + b"\n")


def failure(problem: ChelateError) -> dict[str, Any]:
    kind = next((k for k in (UsageError, Cancelled) if isinstance(problem, k)), EngineError)
    return {"error": str(problem).encode(errors="backslashreplace").decode(), "kind": kind.__name__}
