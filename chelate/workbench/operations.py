"""All that the page may ask for. Whatever changes a session is one of the agent's own tools."""

import base64
import mimetypes
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

from pydantic import validate_call

from chelate.agent.client import Client
from chelate.errors import EngineError, UsageError
from chelate.service.client import Connection
from chelate.sessions.operations import Reply
from chelate.sessions.operations.following import SnapshotReply
from chelate.sessions.paths import readable
from chelate.workbench.cells import cell_view, difference, history_view
from chelate.workbench.gates import Gates

_PICTURE_BYTES = 20 << 20


def operations_of(client: Client) -> dict[str, Callable[..., Any]]:
    onlooker = _Onlooker(client.root, by="person")
    sessions, gates = _Sessions(onlooker), Gates(client)

    def overview() -> dict[str, Any]:
        found = None
        with suppress(EngineError):
            found = onlooker.ask("session_list", {})
        pulse = gates.pulse(follow=found is not None)
        return {"root": client.root, "sessions": found or [], "gates": pulse}

    def wake() -> None:
        client.ask("status", {})

    offered: list[Callable[..., Any]] = [
        *(overview, wake, difference),
        *(sessions.tool, sessions.snapshot, sessions.history, sessions.picture),
        *(sessions.pin, sessions.close),
        *(gates.start, gates.cancel, gates.findings, gates.report_page, gates.prefect),
        *(gates.waive, gates.refuse, gates.approve),
    ]
    return {function.__name__: validate_call(function) for function in offered}


class _Onlooker(Client):
    """The page asks all the time, which must not start a service that its user has stopped."""

    class _IfRunning(Connection):
        def start(self) -> None:
            if not self.is_running():
                raise EngineError("The service has stopped.")

    _connect = _IfRunning


class _Sessions:
    def __init__(self, client: Client) -> None:
        self._client = client

    def tool(self, session: str, name: str, arguments: dict[str, Any]) -> Reply:
        return self._client.call(name, arguments, session=session)

    def snapshot(self, session: str, cells: list[str] | None = None) -> dict[str, Any]:
        snapshot = self._snapshot(session, cells)
        views = [cell_view(whole) for whole in snapshot.cells]
        return snapshot.model_dump(exclude={"cells"}) | {"cells": views}

    def history(self, session: str, cell: str) -> list[dict[str, Any]]:
        cells = self._snapshot(session, [cell]).cells
        return history_view(cells[0].cell) if cells else []

    def picture(self, path: str) -> str:
        """One that a Markdown cell shows, as a `data:` address."""
        file, kind = readable(self._client.root, path), mimetypes.guess_type(path)[0] or ""
        if not (kind.startswith("image/") and file.is_file()):
            raise UsageError(f"{path} is not a picture.")
        if file.stat().st_size > _PICTURE_BYTES:
            raise UsageError(f"{path} is over {_PICTURE_BYTES >> 20} MB.")
        return f"data:{kind};base64,{base64.b64encode(file.read_bytes()).decode()}"

    def pin(self, root: str, session: str, cores: list[int]) -> None:
        target = {"root": root, "session": session, "by": "person"}
        request = {"name": "nb_kernel_pin", "arguments": {"cores": cores}}
        self._client.ask("session_call", target | request)

    def close(self, root: str, session: str) -> None:
        self._client.ask("session_close", {"root": root, "session": session})

    def _snapshot(self, session: str, cells: list[str] | None) -> SnapshotReply:
        return cast(SnapshotReply, self.tool(session, "session_snapshot", {"cellIds": cells}))
