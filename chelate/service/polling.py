"""Slows the embedded server's polling, which is nearly all that an idle service does."""

import asyncio
from datetime import timedelta
from functools import partial
from types import FrameType
from typing import Any

import uvicorn
from burner_redis.pubsub import PubSub
from docket import Docket, Worker
from prefect.server.api import background_workers
from prefect.server.events import triggers


class QuietServer(uvicorn.Server):
    """uvicorn looks ten times a second whether it should stop. This one is told."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self._told = asyncio.Event()

    def stop(self) -> None:
        self.should_exit = True
        self._told.set()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        super().handle_exit(sig, frame)
        asyncio.get_running_loop().call_soon_threadsafe(self._told.set)

    async def main_loop(self) -> None:
        await self._told.wait()


class _PatientWorker(Worker):
    """A job that is added wakes it at once. Timed jobs come half a minute apart or more."""

    def __init__(self, docket: Docket) -> None:
        docket.heartbeat_interval = timedelta(minutes=1)  # It has no other worker to tell.
        super().__init__(
            docket,
            minimum_check_interval=timedelta(seconds=10),
            scheduling_resolution=timedelta(seconds=5),
        )

    async def __aexit__(self, *problem: Any) -> None:
        """It stops only once its wait for a job has ended."""
        waking = asyncio.ensure_future(self.docket.add(_nothing)())
        await super().__aexit__(*problem)
        await waking


async def _nothing() -> None:
    pass


def slow_down() -> None:
    """Prefect has no settings for these."""
    background_workers.Worker = _PatientWorker  # type: ignore[misc,assignment]
    triggers.consumer = partial(triggers.consumer, timedelta(seconds=30))
    get_message = PubSub.get_message

    async def now_or_later(self: PubSub, timeout: float | None = 0, **others: Any) -> Any:
        """The worker would ask ten times a second for cancelled jobs. Prefect cancels none."""
        if not timeout:
            return await get_message(self, timeout=timeout, **others)
        if (message := await get_message(self, timeout=0, **others)) is None:
            await asyncio.sleep(10)
        return message

    PubSub.get_message = now_or_later
