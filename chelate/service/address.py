"""Where one service keeps its state. Every command imports this, so it stays light."""

from __future__ import annotations

import json
import os
import sys
import zlib
from pathlib import Path

import chelate
from chelate.errors import EngineError
from chelate.workspace.layout import home

_LONGEST_SOCKET_PATH = 100
_ACCESS = ("PREFECT_API_AUTH_STRING", "PREFECT_API_KEY")


class Address:
    """There is one service for each user, `CHELATE_HOME` and Prefect server."""

    def __init__(self, env: dict[str, str]) -> None:
        self.home = home(env)
        self.folder = self.home / "service"
        self.outside_url = env.get("PREFECT_API_URL", "").rstrip("/") or None
        # After `eval "$(chelate env)"`, the variable names our own server.
        if self.outside_url and self.outside_url == self.credentials().get("api_url"):
            self.outside_url = None
        if self.outside_url:
            self.folder = self.home / f"service-{_short_hash(self.outside_url)}"
        self._access = [env.get(name) for name in _ACCESS] if self.outside_url else []
        self.log = self.folder / "service.log"
        self.lock = self.folder / "service.lock"

    @property
    def socket(self) -> str:
        path = self.folder / "socket"
        if len(bytes(path)) <= _LONGEST_SOCKET_PATH:
            return str(path)
        private = Path(f"/tmp/chelate-{os.getuid()}")
        private.mkdir(mode=0o700, exist_ok=True)
        stat = private.lstat()
        if stat.st_uid != os.getuid() or stat.st_mode & 0o077:
            raise EngineError(f"{private} is not private. Remove it, or shorten CHELATE_HOME.")
        return str(private / _short_hash(str(path)))

    def stamp(self) -> str:
        """A service with another stamp has other code, or other credentials for the server."""
        return f"{zlib.crc32(ascii([self._access, sys.prefix, sorted(_code())]).encode()):08x}"

    def credentials(self) -> dict[str, str]:
        """The embedded server's `api_url` and `auth`, which last from one start to the next."""
        try:
            return dict(json.loads((self.folder / "server.json").read_bytes()))
        except (OSError, ValueError):
            return {}


def _code() -> list[tuple[str, int]]:
    """Each module and its time, but for skills, whose processes reload by themselves."""
    found, pending = [], [os.path.dirname(chelate.__file__)]
    while pending:
        with os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.name.endswith(".py"):
                    found.append((entry.path, entry.stat().st_mtime_ns))
                elif entry.name not in ("__pycache__", "skills", "examples") and entry.is_dir():
                    pending.append(entry.path)
    return found


def _short_hash(text: str) -> str:
    from hashlib import sha256

    return sha256(os.fsencode(text)).hexdigest()[:16]
