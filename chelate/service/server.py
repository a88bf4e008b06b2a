"""The embedded Prefect server's process. It stops when its standard input closes."""

import asyncio
import gc
import os
import socket
import sqlite3
import sys
import threading
import zlib
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from pathlib import Path
from typing import Any

import prefect
import uvicorn
from filelock import FileLock
from prefect.server.api.server import create_app
from prefect.server.database.configurations import AioSqliteConfiguration
from prefect.server.database.dependencies import set_database_config
from prefect.server.utilities.messaging.memory import Topic
from prefect.settings import temporary_settings
from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncSession, AsyncSessionTransaction

_VERSION = zlib.crc32(prefect.__version__.encode()) >> 1
# Half a second at each start, and needed only once for a database and a version of Prefect.
_PREPARATIONS: Any = (
    "server.database.migrate_on_start",
    "server.register_blocks_on_start",
    "server.memoize_block_auto_registration",
)


class ImmediateWrites(AioSqliteConfiguration):
    """SQLite fails a deferred transaction at once if another has written since it began.

    The server would answer 503, and its client would sleep for seconds. An immediate
    transaction waits its turn: in a queue here, since SQLite's own waiting is sleeps of up to
    0.1 s. Prefect's switch for immediate mode would reach the reads nested in a write as well.
    """

    _turn = asyncio.Lock()

    @asynccontextmanager
    async def begin_transaction(
        self, session: AsyncSession, with_for_update: bool = False
    ) -> AsyncIterator[AsyncSessionTransaction]:
        async with AsyncExitStack() as turn:
            async with asyncio.timeout(self.timeout):
                await turn.enter_async_context(self._turn)
            async with session.begin() as transaction:
                await session.execute(text("BEGIN IMMEDIATE"))
                yield transaction


def main() -> None:
    listener = socket.socket(fileno=int(sys.argv[1]))
    folder = Path(os.environ["PREFECT_HOME"])
    # The server of a worker that was killed may still be writing its last records.
    with FileLock(folder / "server.lock"):
        database = folder / "prefect.db"
        is_new = _prepared_for(database) != _VERSION
        set_database_config(ImmediateWrites(connection_url=f"sqlite+aiosqlite:///{database}"))
        with temporary_settings(dict.fromkeys(_PREPARATIONS, is_new)):
            config = uvicorn.Config(
                create_app(final=True),
                log_level="warning",
                access_log=False,
                timeout_keep_alive=60,
                timeout_graceful_shutdown=2,
            )
            os.dup2(2, 1)  # Closing the pipe tells the worker that the wait is nearly over.
            gc.freeze()
            gc.enable()
            with asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
                runner.run(_serve(uvicorn.Server(config), listener))
        with closing(sqlite3.connect(database)) as connection:
            connection.execute(f"PRAGMA user_version = {_VERSION}")
    os._exit(0)  # Tearing down the interpreter would keep `service stop` waiting for a second.


async def _serve(server: uvicorn.Server, listener: socket.socket) -> None:
    loop = asyncio.get_running_loop()

    async def stop_when_drained() -> None:
        for _ in range(600):
            await asyncio.sleep(0.05)
            if all(each._queue.empty() for each in Topic.by_name("events")._subscriptions):
                break
        server.should_exit = True

    def watch_parent() -> None:
        os.read(0, 1)
        asyncio.run_coroutine_threadsafe(stop_when_drained(), loop)

    threading.Thread(target=watch_parent, daemon=True).start()
    await server.serve(sockets=[listener])
    if not server.started:
        raise SystemExit("The Prefect server did not start.")


def _prepared_for(database: Path) -> int | None:
    """The `_VERSION` that last ran on it to a clean end. A damaged one is set aside.

    It holds only the UI's history.
    """
    if database.exists():
        try:
            with closing(sqlite3.connect(database)) as connection:
                # One that was deleted under a running server comes back with a version alone.
                (tables,) = connection.execute("SELECT count(*) FROM sqlite_master").fetchone()
                if connection.execute("PRAGMA quick_check(1)").fetchone() == ("ok",):
                    (version,) = connection.execute("PRAGMA user_version").fetchone()
                    return int(version) if tables else None
        except sqlite3.DatabaseError as problem:
            if problem.sqlite_errorname not in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                raise
        database.replace(database.with_suffix(".damaged"))
    for suffix in ("-wal", "-shm"):
        Path(f"{database}{suffix}").unlink(missing_ok=True)
    return None
