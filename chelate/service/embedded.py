"""Starts and watches the embedded Prefect server, and holds the settings of both its sides."""

import json
import logging
import os
import secrets
import select
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from urllib.parse import urlsplit

from chelate.service.address import Address
from chelate.workspace.atomic import write_atomically

_SERVICES = "PREFECT_SERVER_SERVICES_"
_SERVER_SETTINGS = {
    # One at a time, the recorder manages about 14 task runs a second. It rounds the interval
    # down to whole seconds, and 0 would make it spin.
    f"{_SERVICES}TASK_RUN_RECORDER_BATCH_SIZE": "500",
    f"{_SERVICES}TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    f"{_SERVICES}EVENT_PERSISTER_BATCH_SIZE": "500",
    f"{_SERVICES}EVENT_PERSISTER_FLUSH_INTERVAL": "2",
    f"{_SERVICES}DB_VACUUM_ENABLED": "events,flow_runs",
    f"{_SERVICES}DB_VACUUM_RETENTION_PERIOD": "P30D",
    # Housekeeping that Chelate does not wait for. Every 5 s, it is most of an idle server's work.
    **{
        f"{_SERVICES}{name}_LOOP_SECONDS": "60"
        for name in (
            "CANCELLATION_CLEANUP",
            "CLEANUP_RECONCILER",
            "FOREMAN",
            "LATE_RUNS",
            "PAUSE_EXPIRATIONS",
            "REPOSSESSOR",
            "SCHEDULER_RECENT_DEPLOYMENTS",
        )
    },
    "PREFECT_SERVER_EVENTS_PROACTIVE_GRANULARITY": "PT30S",
    # Its memo would import every installed integration, Dask included, and keep it.
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_SERVER_UI_API_URL": "/api",
    "PREFECT_SERVER_LOGGING_LEVEL": "WARNING",
}
_MOST_RESTARTS = 3
_RUN_SERVER = (
    "from chelate.service import memory; memory.before_imports(); "
    "from chelate.service.server import main; main()"
)


def client_settings(address: Address) -> dict[str, str]:
    """Keeps Prefect out of the user's own profile, and its analytics off."""
    return {
        "PREFECT_HOME": str(address.folder / "prefect"),
        "PREFECT_PROFILES_PATH": str(address.folder / "prefect" / "profiles.toml"),
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_EPHEMERAL_ENABLED": "false",
        "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
        "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
        "PREFECT_LOGGING_COLORS": "false",
        "DO_NOT_TRACK": "1",
    }


class EmbeddedServer:
    """The port stays open in this process, so requests wait while the server starts or restarts."""

    def __init__(self, address: Address) -> None:
        self._address = address
        stored = address.credentials()
        self._listener = _listen(urlsplit(stored.get("api_url", "")).port or 0)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.auth = stored.get("auth") or f"chelate:{secrets.token_urlsafe(18)}"
        credentials = json.dumps({"api_url": f"{self.url}/api", "auth": self.auth})
        write_atomically(address.folder / "server.json", credentials, mode=0o600)
        self._stopping = False
        self._process = self._start()
        self._watcher = threading.Thread(target=self._watch, name="server", daemon=True)
        self._watcher.start()

    @property
    def pid(self) -> int:
        return self._process.pid

    def is_up(self) -> bool:
        """It closes its standard output when it is about to answer."""
        assert self._process.stdout
        return bool(select.select([self._process.stdout], [], [], 0)[0])

    @property
    def settings(self) -> dict[str, str]:
        """For the worker."""
        return {
            "PREFECT_API_URL": f"{self.url}/api",
            "PREFECT_API_AUTH_STRING": self.auth,
            "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": "false",
            "PREFECT_CLIENT_CSRF_SUPPORT_ENABLED": "false",
            "no_proxy": ",".join(filter(None, ["127.0.0.1", os.environ.get("no_proxy")])),
        }

    def stop(self) -> None:
        """It records what it has been sent, and then exits."""
        self._stopping = True
        assert self._process.stdin
        self._process.stdin.close()
        self._watcher.join(60)
        self._process.kill()

    def _start(self) -> "subprocess.Popen[bytes]":
        address = self._address
        settings = {
            "PREFECT_SERVER_API_AUTH_STRING": self.auth,
            "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": self.url,
            "PREFECT_UI_STATIC_DIRECTORY": str(address.folder / "prefect" / "ui"),
        }
        (address.folder / "prefect").mkdir(exist_ok=True)
        return subprocess.Popen(
            [sys.executable, "-P", "-c", _RUN_SERVER, str(self._listener.fileno())],
            pass_fds=[self._listener.fileno()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | client_settings(address) | self.settings | _SERVER_SETTINGS | settings,
        )

    def _watch(self) -> None:
        failed_starts = 0
        while failed_starts < _MOST_RESTARTS:
            status = self._process.wait()
            if self._stopping:
                break
            logging.getLogger(__name__).warning("The Prefect server ended with status %s", status)
            failed_starts = failed_starts + 1 if status > 0 else 0
            self._process = self._start()
        self._listener.close()


def _listen(port: int) -> socket.socket:
    """The last start's port if it is free, so that bookmarks and `chelate env` stay good."""
    with suppress(OSError):
        return socket.create_server(("127.0.0.1", port), backlog=512)
    return socket.create_server(("127.0.0.1", 0), backlog=512)
