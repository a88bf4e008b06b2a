"""The embedded Prefect server's process. It stops when its standard input closes."""

import asyncio
import gc
import os
import socket
import sqlite3
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from pathlib import Path

import uvicorn
from filelock import FileLock
from prefect.server.api.server import create_app
from prefect.server.database.configurations import AioSqliteConfiguration
from prefect.server.database.dependencies import set_database_config
from prefect.server.utilities.messaging.memory import Topic
from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncSession, AsyncSessionTransaction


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


def main(listener: socket.socket) -> None:
    folder = Path(os.environ["PREFECT_HOME"])
    # The server of a worker that was killed may still be writing its last records.
    with FileLock(folder / "server.lock"):
        database = folder / "prefect.db"
        _set_aside_if_damaged(database)
        set_database_config(ImmediateWrites(connection_url=f"sqlite+aiosqlite:///{database}"))
        config = uvicorn.Config(
            create_app(final=True),
            log_level="warning",
            access_log=False,
            timeout_keep_alive=60,
            timeout_graceful_shutdown=2,
        )
        server = uvicorn.Server(config)
        gc.freeze()
        gc.enable()
        with asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
            runner.run(_serve(server, listener))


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


def _set_aside_if_damaged(database: Path) -> None:
    """It holds only the UI's history."""
    try:
        if database.exists():
            with closing(sqlite3.connect(database)) as connection:
                connection.execute("SELECT count(*) FROM sqlite_master")
                return
    except sqlite3.DatabaseError as problem:
        if problem.sqlite_errorname not in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            raise
        database.replace(database.with_suffix(".damaged"))
    for suffix in ("-wal", "-shm"):
        Path(f"{database}{suffix}").unlink(missing_ok=True)


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])))
