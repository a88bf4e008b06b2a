"""The Jupyter messaging protocol over ipc, read on the calling thread.

jupyter_client's own clients pass every message through an event loop and parse its dates,
which costs more than a short cell does.
"""

import json
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import zmq
from jupyter_client.session import DELIM, Session

from chelate.sessions.transcript import loads

_PORTS = {"shell": 1, "iopub": 2, "stdin": 3, "control": 4, "hb": 5}
_LAST_WORDS_MS = 50


class Message(NamedTuple):
    kind: str
    parent: str | None
    content: dict[str, Any]


class Channels:
    def __init__(self, folder: Path) -> None:
        self._address = folder / "k"
        key = secrets.token_hex(16)
        self._session = Session(key=key.encode())
        self.connection_file = folder / "kernel.json"
        connection = {"transport": "ipc", "ip": str(self._address), "key": key}
        ports = {f"{name}_port": port for name, port in _PORTS.items()}
        self.connection_file.write_text(
            json.dumps(connection | ports | {"signature_scheme": "hmac-sha256"})
        )
        self._sockets: dict[str, zmq.Socket[bytes]] = {}
        self._poller = zmq.Poller()
        self._control_lock = threading.Lock()
        self._hung_up, self._hang_up = socket.socketpair()

    def connect(self) -> None:
        for name, kind in (("iopub", zmq.SUB), ("shell", zmq.DEALER), ("control", zmq.DEALER)):
            channel: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
            self._sockets[name] = channel
            channel.linger = channel.rcvhwm = 0
            if kind == zmq.SUB:
                channel.subscribe(b"")
            channel.connect(f"ipc://{self._address}-{_PORTS[name]}")
        for source in (self._sockets["iopub"], self._sockets["shell"], self._hung_up.fileno()):
            self._poller.register(source, zmq.POLLIN)

    def request(self, kind: str, content: dict[str, Any]) -> str:
        """Send a request, and give the id that its answers name as their parent."""
        return self._send("shell", kind, content)

    def control(self, kind: str, content: dict[str, Any]) -> None:
        """Safe while another thread waits in `messages`."""
        with self._control_lock:
            if not self._sockets["control"].closed:
                self._send("control", kind, content)

    def messages(self, timeout: float | None) -> Iterator[Message]:
        """Replies and outputs as they come, until the time is up or the kernel is gone."""
        deadline = None if timeout is None else time.monotonic() + timeout
        iopub, shell = self._sockets["iopub"], self._sockets["shell"]
        while deadline is None or time.monotonic() < deadline:
            wait = None if deadline is None else int((deadline - time.monotonic()) * 1000) + 1
            ready = dict(self._poller.poll(wait and max(wait, 0)))
            yield from (self._receive(channel) for channel in (iopub, shell) if channel in ready)
            if self._hung_up.fileno() in ready:
                while iopub.poll(_LAST_WORDS_MS):
                    yield self._receive(iopub)
                return

    def hang_up(self) -> None:
        """Say, from any thread, that the kernel is gone."""
        self._hang_up.close()

    def close(self) -> None:
        with self._control_lock:
            for channel in self._sockets.values():
                channel.close()
        self._hang_up.close()
        self._hung_up.close()

    def _send(self, channel: str, kind: str, content: dict[str, Any]) -> str:
        message = self._session.msg(kind, content)
        self._sockets[channel].send_multipart(self._session.serialize(message))
        return str(message["msg_id"])

    @staticmethod
    def _receive(channel: "zmq.Socket[bytes]") -> Message:
        # Only our user can reach the socket, so its signatures need no check.
        frames = channel.recv_multipart()
        header, parent, _, content = frames[frames.index(DELIM) + 2 :][:4]
        return Message(
            json.loads(header)["msg_type"],
            (json.loads(parent) or {}).get("msg_id"),
            loads(content.decode(errors="replace")),
        )
