"""A progress bar in the Prefect UI. A run that ends within seconds sends nothing."""

import logging
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from uuid import UUID

from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.context import SyncClientContext

from chelate.engine.caller import Caller, Event

_EVERY_SECONDS = 2.0
_COUNT = re.compile(r"(\d+) of ([1-9]\d*)")
# Each stage's stretch of the bar, in percent. A sweep's points take the place of the steps.
_STRETCHES = {
    "ingest": (0, 10),
    "analysis": (10, 80),
    "points": (0, 95),
    "gates": (80, 95),
    "processors": (95, 99),
}
_showing: set[UUID] = set()


class _Bar:
    def __init__(self) -> None:
        self.shown = (0.0, "Starting")
        self._done: dict[str, dict[str, float]] = {}
        self._lock = threading.Lock()

    def hear(self, event: Event) -> None:
        if "stage" not in event:
            return
        stage, name, text = event["stage"], event["skill"], event["text"]
        with self._lock:
            done = self._done.setdefault(stage, {})
            if event["event"] == "finished":
                done[name] = 1
            elif count := _COUNT.search(text):
                done[name] = min(int(count[1]) / int(count[2]), 1)
            start, end = _STRETCHES.get(stage, (0, 0))
            percent = start + (end - start) * sum(done.values()) / event.get("of", 1)
            self.shown = max(self.shown[0], round(percent, 1)), f"{stage}: `{name}` {text}"


@contextmanager
def showing_progress(flow_run_id: UUID, caller: Caller) -> Iterator[None]:
    """The bar follows the events that the caller is told. Inside another such block, it is that."""
    if flow_run_id in _showing:
        yield
        return
    _showing.add(flow_run_id)
    bar, ended = _Bar(), threading.Event()
    arguments = (_keep_up, flow_run_id, lambda: bar.shown, ended)
    threading.Thread(target=copy_context().run, args=arguments, name="progress").start()
    try:
        with caller.listening(bar.hear):
            yield
        if not caller.cancellation.requested:
            bar.shown = (100.0, "Finished")
    finally:
        _showing.remove(flow_run_id)
        ended.set()


def _keep_up(
    flow_run_id: UUID, current: Callable[[], tuple[float, str]], ended: threading.Event
) -> None:
    if ended.wait(_EVERY_SECONDS):
        return
    try:
        with SyncClientContext.get_or_create() as context:
            sent = percent, text = current()
            first = ArtifactCreate(
                type="progress", data=percent, description=text, flow_run_id=flow_run_id
            )
            artifact, last = context.client.create_artifact(first), False
            while not last:
                last = ended.wait(_EVERY_SECONDS)
                if sent != current():
                    sent = percent, text = current()
                    update = ArtifactUpdate(data=percent, description=text)
                    context.client.update_artifact(artifact.id, update)
    except Exception as problem:  # Prefect's history is for people to read.
        logging.getLogger(__name__).warning("A run's progress was not stored: %r", problem)
