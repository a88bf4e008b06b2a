"""The embedded Prefect server's process. It stops when its standard input closes."""

import asyncio
import os
import socket
import sys
import threading
from pathlib import Path
from typing import Any

import httpx
import uvicorn
from filelock import FileLock
from prefect.blocks import webhook
from prefect.server.api.server import create_app
from prefect.server.utilities.messaging.memory import Topic
from prefect.settings import temporary_settings

from chelate.service import memory, polling
from chelate.service.database import opened

# Half a second at each start, and needed only once for a database and a version of Prefect.
_PREPARATIONS: Any = ("server.database.migrate_on_start", "server.register_blocks_on_start")


def main() -> None:
    listener = socket.socket(fileno=int(sys.argv[1]))
    folder = Path(os.environ["PREFECT_HOME"])
    # The server of a worker that was killed may still be writing its last records.
    with (
        FileLock(folder / "server.lock"),
        opened(folder / "prefect.db") as is_new,
        temporary_settings(dict.fromkeys(_PREPARATIONS, is_new)),
    ):
        config = uvicorn.Config(
            create_app(final=True),
            log_level="warning",
            access_log=False,
            date_header=False,
            timeout_keep_alive=60,
            timeout_graceful_shutdown=2,
        )
        _keep_webhooks_apart()
        polling.slow_down()
        os.dup2(2, 1)  # Closing the pipe tells the worker that the wait is nearly over.
        memory.after_imports()
        with asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
            runner.run(_serve(polling.QuietServer(config), listener))
    os._exit(0)  # Tearing down the interpreter would keep `service stop` waiting for a second.


def _keep_webhooks_apart() -> None:
    """Prefect's webhooks share their connections, and the first call to end closes them all."""

    async def stay_open(*_: object) -> None:
        pass

    for shared in vars(webhook).values():
        if isinstance(shared, httpx.AsyncHTTPTransport):
            shared.__aexit__ = stay_open  # type: ignore[method-assign,assignment]


async def _serve(server: polling.QuietServer, listener: socket.socket) -> None:
    loop = asyncio.get_running_loop()

    async def stop_when_drained() -> None:
        for _ in range(600):
            await asyncio.sleep(0.05)
            if all(each._queue.empty() for each in Topic.by_name("events")._subscriptions):
                break
        server.stop()

    def watch_parent() -> None:
        os.read(0, 1)
        asyncio.run_coroutine_threadsafe(stop_when_drained(), loop)

    threading.Thread(target=watch_parent, daemon=True).start()
    await server.serve(sockets=[listener])
    if not server.started:
        raise SystemExit("The Prefect server did not start.")
