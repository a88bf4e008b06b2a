"""The open sessions, by workspace and name."""

import re
import threading
import time
from collections.abc import Callable
from pathlib import Path

from chelate.errors import UsageError
from chelate.sessions.session import Session

IDLE_LIMIT = 8 * 3600.0
_NAME = re.compile(r"[^\W_][\w.-]{0,63}")


class Roster:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sessions: dict[tuple[Path, str], Session] = {}

    def all(self) -> list[Session]:
        with self._lock:
            return list(self._sessions.values())

    def attach(self, root: Path, name: str, open_session: Callable[[], Session]) -> Session:
        """The session of that name, opened now if need be."""
        if not _NAME.fullmatch(name):
            raise UsageError("A session's name is up to 64 letters, digits, dots and dashes.")
        if not root.is_dir():
            raise UsageError(f"{root} is not a folder.")
        with self._lock:
            if (root, name) not in self._sessions:
                self._sessions[root, name] = open_session()
            session = self._sessions[root, name]
            session.last_used = time.monotonic()
            return session

    def close(self, session: Session, reason: str) -> None:
        with self._lock:
            self._sessions = {k: s for k, s in self._sessions.items() if s is not session}
        session.close(reason)

    def reap(self, idle_limit: float = IDLE_LIMIT) -> None:
        """Close sessions that have long done nothing. One with work under way is never idle."""
        for session in self.all():
            if session.busy:
                session.last_used = time.monotonic()
            elif time.monotonic() - session.last_used > idle_limit:
                self.close(session, "Closed because it was idle.")
