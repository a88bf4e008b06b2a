"""Operations on agents' sessions, which live in this worker's pool."""

import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

from chelate.errors import UsageError
from chelate.runner.environment import Secrets, for_children
from chelate.runner.host import host
from chelate.service import operations
from chelate.service.operations import Call, operation
from chelate.service.session_record import FlowRecord
from chelate.sessions.events import Actor
from chelate.sessions.operations import OPERATIONS, Reply
from chelate.sessions.operations.pipeline import ENGINE
from chelate.sessions.roster import Roster
from chelate.sessions.session import Session

if TYPE_CHECKING:
    from chelate.service.service import Service

_REAP_EVERY = 60
_roster = Roster()


def attach(service: "Service") -> None:
    def reap() -> None:
        while not service.stopped.wait(_REAP_EVERY):
            _roster.reap()

    def close_all() -> None:
        for session in _roster.all():
            _roster.close(session, "The service stopped.")

    service.busy["a session"] = lambda: bool(_roster.all())
    service.closers.append(close_all)
    threading.Thread(target=reap, name="reaper", daemon=True).start()


@operation
def session_call(
    call: Call, root: Path, session: str, name: str, arguments: dict[str, Any], by: Actor = "agent"
) -> Reply:
    """Do one of `chelate.sessions.operations`, opening the session if need be."""
    if name not in OPERATIONS:
        raise UsageError(f"There is no tool named {name[:80]}.")
    if by == "person":
        call.require_person("act as a person in a session")

    def open_session() -> Session:
        record = FlowRecord(call.service.flow_runs, session, root, Secrets(call.env).hide)
        return Session(session, root, for_children(call.env), host().pool, record)

    def engine(wanted: str, parameters: dict[str, Any]) -> Any:
        marked = call.env | ({"CHELATE_AGENT": "1"} if by == "agent" else {})
        answer = operations.OPERATIONS[wanted](replace(call, cwd=root, env=marked), **parameters)
        return to_jsonable_python(answer, inf_nan_mode="null")

    ENGINE.set(engine)
    attached = _roster.attach(root, session, open_session)
    return OPERATIONS[name].perform(attached, arguments, by, call.cancellation)


@operation
def session_list(call: Call) -> list[dict[str, Any]]:
    return [_describe(session) for session in _roster.all()]


@operation
def session_close(call: Call, session: str, root: Path | None = None) -> dict[str, Any]:
    """`root` is needed only if several workspaces have a session of this name."""
    named = [s for s in _roster.all() if s.name == session and root in (None, s.root)]
    if len(named) != 1:
        choice = "Choose one with --root." if named else "`chelate sessions` lists them."
        raise UsageError(f"There are {len(named) or 'no'} sessions named {session}. {choice}")
    described = _describe(named[0])
    _roster.close(named[0], "Closed on request.")
    return described


def _describe(session: Session) -> dict[str, Any]:
    kernel = session.runner.kernel if session.runner else None
    return {
        "name": session.name,
        "root": str(session.root),
        "notebook": session.path,
        "kernel": kernel and kernel.interpreter.executable,
        "kernel_state": session.kernel_state,
        "pid": kernel and kernel.pid,
        "memory_bytes": kernel.memory() if kernel else 0,
        "cores": session.cores,
        "idle_seconds": round(time.monotonic() - session.last_used),
    }
