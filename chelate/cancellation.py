"""Stops work that is under way on other threads."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from chelate.errors import Cancelled


class Cancellation:
    def __init__(self) -> None:
        self.requested = False
        self._lock = threading.RLock()
        self._callbacks: list[Callable[[], object]] = []

    def cancel(self) -> None:
        with self._lock:
            self.requested = True
            for callback in self._callbacks:
                callback()

    def check(self) -> None:
        if self.requested:
            raise Cancelled("The run was cancelled.")

    @contextmanager
    def calling(self, stop: Callable[[], object]) -> Iterator[None]:
        """Inside the block, a cancellation calls `stop`. The block then ends with `Cancelled`."""
        with self._lock:
            self.check()
            self._callbacks.append(stop)
        try:
            yield
        finally:
            with self._lock:
                self._callbacks.remove(stop)
            self.check()
