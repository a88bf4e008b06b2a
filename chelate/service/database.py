"""The embedded server's SQLite file. It holds only the UI's history."""

import asyncio
import sqlite3
import zlib
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import prefect
from prefect.server.database.configurations import AioSqliteConfiguration
from prefect.server.database.dependencies import set_database_config
from sqlalchemy import Engine, event, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.ext.asyncio import AsyncSession, AsyncSessionTransaction

_VERSION = zlib.crc32(prefect.__version__.encode()) >> 1
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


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
                connection = await (await session.connection()).get_raw_connection()
                with _on_this_thread(connection.driver_connection):
                    yield transaction

    def setup_sqlite(self, conn: Any, record: Any) -> None:
        """Prefect lets each connection's cache grow to 80 MB. The system has the pages anyway."""
        super().setup_sqlite(conn, record)
        with closing(conn.cursor()) as cursor:
            cursor.execute("PRAGMA cache_size = -2000")


@contextmanager
def _on_this_thread(connection: Any) -> Iterator[None]:
    """aiosqlite hands each call to a thread, which takes longer than most calls do.

    A connection that holds the write lock waits for no other, so it cannot stall the event loop.
    """

    async def at_once(function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
        return function(*args, **keywords)

    connection._execute = at_once
    try:
        yield
    finally:
        del connection._execute


@contextmanager
def opened(database: Path) -> Iterator[bool]:
    """Run the server inside this. It yields whether Prefect has to prepare the database."""
    closed = database.with_suffix(".closed")
    untouched = False
    with suppress(OSError):
        untouched = closed.read_text() == _stamp(database)
    # Checking reads the whole file, so a start would slow down as the history grows.
    is_new = not untouched and _prepared_for(database) != _VERSION
    closed.unlink(missing_ok=True)
    damaged = False

    @event.listens_for(Engine, "handle_error")
    def note(context: ExceptionContext) -> None:
        nonlocal damaged
        damaged |= _is_damage(context.original_exception)

    # Each size of batch is a statement of its own, and a large one takes a megabyte to keep.
    url = f"sqlite+aiosqlite:///{database}?cached_statements=0&check_same_thread=false"
    set_database_config(ImmediateWrites(connection_url=url))
    yield is_new
    with closing(sqlite3.connect(database)) as connection:
        connection.execute(f"PRAGMA user_version = {_VERSION}")
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        whole = _has_tables(connection)
    if whole and not damaged:
        closed.write_text(_stamp(database))


def _stamp(database: Path) -> str:
    return f"{_VERSION} {database.stat().st_ctime_ns} {database.stat().st_size}"


def _prepared_for(database: Path) -> int | None:
    """The `_VERSION` that last ran on it to a clean end. A damaged one is set aside."""
    if database.exists():
        try:
            with closing(sqlite3.connect(database)) as connection:
                if connection.execute("PRAGMA quick_check(1)").fetchone() == ("ok",):
                    (version,) = connection.execute("PRAGMA user_version").fetchone()
                    return int(version) if _has_tables(connection) else None
        except sqlite3.DatabaseError as problem:
            if not _is_damage(problem):
                raise
        database.replace(database.with_suffix(".damaged"))
    for suffix in ("-wal", "-shm"):
        Path(f"{database}{suffix}").unlink(missing_ok=True)
    return None


def _has_tables(connection: sqlite3.Connection) -> bool:
    """One that was deleted under a running server comes back with a version alone."""
    return bool(connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0])


def _is_damage(problem: BaseException) -> bool:
    return getattr(problem, "sqlite_errorname", "").startswith(_DAMAGE)
