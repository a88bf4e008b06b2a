"""Records a session in Prefect. That is for people to read, so its failure stops no work."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path
from typing import Any, TypeVar

from prefect.flow_engine import run_flow
from prefect.states import Cancelled, Completed, State

from chelate import errors
from chelate.cancellation import Cancellation
from chelate.flows import session as flows
from chelate.service.flow_runs import FlowRuns
from chelate.sessions.record import Activity, Record
from chelate.sessions.transcript import clip, encodable
from chelate.tasks.session import ACTIVITIES

T = TypeVar("T")
TASKS_PER_FLOW_RUN = 1_000  # A flow keeps about 4 KB for each of its tasks.
_log = logging.getLogger(__name__)


class _Stretch:
    """One flow run, on a thread of its own."""

    def __init__(self, work: Callable[["_Stretch"], None]) -> None:
        self.span = flows.Span()
        self.flow_run_id: str | None = None
        self.begun = self.unfinished = 0
        self.result: State[Any] | None = None
        self.thread = threading.Thread(target=work, args=(self,), name="session", daemon=True)
        self.thread.start()

    def end(self, state: State[Any]) -> None:
        with suppress(InvalidStateError):  # It has been cancelled.
            self.span.ending.set_result(state)


class FlowRecord(Record):
    def __init__(
        self, flow_runs: FlowRuns, name: str, root: Path, hide: Callable[[str], str]
    ) -> None:
        super().__init__()
        self._flow_runs = flow_runs
        self._parameters = {"name": name, "root": str(root)}
        self._hide = hide
        self._lock = threading.RLock()
        self._stretch: _Stretch | None = _Stretch(self._run_flow)

    def task(
        self,
        activity: Activity,
        text: str,
        work: Callable[[], T],
        failure: Callable[[T], str | None] = lambda _: None,
    ) -> T:
        text, caller = self._shown(text), copy_context()
        outcome: Future[T] = Future()

        def once() -> tuple[str, bool]:
            try:
                outcome.set_result(caller.run(work))
                problem = failure(outcome.result())
            except Exception as raised:
                outcome.set_exception(raised)
                problem = str(raised)
            return (f"{self._shown(problem)}\n\n{text}", True) if problem else (text, False)

        stretch = self._enter()
        try:
            if context := stretch.span.context.result():
                name = text.strip().partition("\n")[0][:80] or activity
                context.copy().run(ACTIVITIES[activity], name, once, return_state=True)
        except Exception:
            _log.exception("A task of the session %s was not recorded", self._parameters["name"])
        finally:
            self._leave(stretch)
        if not outcome.done():
            once()
        return outcome.result()

    def finish(self, message: str) -> str | None:
        with self._lock:
            stretch = self._current()
            self._retire(stretch, Completed(name="Finished", message=self._shown(message)))
        stretch.span.context.result()
        if stretch.span.ending.done():  # Otherwise it ends when the work under way does.
            stretch.thread.join()
        return stretch.flow_run_id

    def close(self, reason: str) -> None:
        with self._lock:
            if stretch := self._stretch:
                self._retire(stretch, Completed(name="Closed", message=reason))
        if stretch:
            stretch.thread.join(10)

    def _shown(self, text: str) -> str:
        return encodable(clip(self._hide(text), 4_000))

    def _current(self) -> _Stretch:
        if self._stretch is None or self._stretch.span.ending.done():
            self._stretch = _Stretch(self._run_flow)
        return self._stretch

    def _enter(self) -> _Stretch:
        with self._lock:
            stretch = self._current()
            stretch.begun += 1
            stretch.unfinished += 1
            if stretch.begun >= TASKS_PER_FLOW_RUN:
                self._retire(stretch, Completed(name="Continued", message="In a new flow run."))
            return stretch

    def _leave(self, stretch: _Stretch) -> None:
        with self._lock:
            stretch.unfinished -= 1
            if stretch.result and not stretch.unfinished:
                stretch.end(stretch.result)

    def _retire(self, stretch: _Stretch, result: State[Any]) -> None:
        self._stretch, stretch.result = None, result
        if not stretch.unfinished:
            stretch.end(result)

    def _run_flow(self, stretch: _Stretch) -> None:
        def cancel() -> None:
            stretch.end(Cancelled(message="Cancelled, or the service was stopped."))
            threading.Thread(target=self.on_cancel, daemon=True).start()

        name, cancellation = self._parameters["name"], Cancellation()
        try:
            flow_run = self._flow_runs.create(flows.session, name, self._parameters)
            stretch.flow_run_id = str(flow_run.id)
            flows.current_span.set(stretch.span)
            with self._flow_runs.running(flow_run.id, cancellation), cancellation.calling(cancel):
                run_flow(flows.session, flow_run=flow_run, return_type="state")
        except errors.Cancelled:
            pass
        except Exception:
            _log.exception("The session %s is not being recorded", name)
        finally:
            if not stretch.span.context.done():
                stretch.span.context.set_result(None)
