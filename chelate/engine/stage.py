"""A stage works in parallel, yet leaves the record that a serial run would."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from chelate.cancellation import Cancellation
from chelate.engine.caller import Caller
from chelate.engine.judge import Gate
from chelate.engine.ledger import Entry, Ledger
from chelate.errors import Cancelled
from chelate.runner.context import Controls, Product, Recorder


@dataclass
class Turn:
    gate: Gate
    work: Callable[[Controls, dict[str, Product]], Product]
    """It is given the products of those that it `needs`."""
    needs: Sequence[str] = ()
    """It is skipped unless these worked without a FAIL."""
    after: Sequence[str] = ()
    """It starts when these are on record, whatever their verdict."""
    cancellation: Cancellation = field(default_factory=Cancellation)
    product: Product | None = None
    worked: threading.Event = field(default_factory=threading.Event)
    settled: threading.Event = field(default_factory=threading.Event)


class Stage:
    def __init__(
        self, name: str, turns: Sequence[Turn], ledger: Ledger, caller: Caller, keep_going: bool
    ) -> None:
        self.name = name
        self._turns = {turn.gate.name: turn for turn in turns}
        self._ledger = ledger
        self._caller = caller
        self._keep_going = keep_going
        self._entries: dict[str, Entry] = {}
        self.fault: Exception | None = None

    @property
    def names(self) -> list[str]:
        return list(self._turns)

    @property
    def failed(self) -> list[str]:
        return [name for name, entry in self._entries.items() if entry.result.status == "FAIL"]

    @property
    def cancelled(self) -> bool:
        return self._caller.cancellation.requested

    def perform(self, name: str, record: Recorder) -> Entry | None:
        """Call this for every name, each on a thread of its own. None means skipped."""
        turn = self._turns[name]
        try:
            with self._caller.cancellation.calling(turn.cancellation.cancel):
                self._take(turn, record)
        except Cancelled:
            pass
        except Exception as fault:
            self.fault = self.fault or fault
            self.stop()
            raise
        finally:
            turn.worked.set()
            turn.settled.set()
        return self._entries.get(name)

    def stop(self) -> None:
        """End all work that is under way."""
        for turn in self._turns.values():
            turn.cancellation.cancel()

    def conclude(self) -> None:
        """Raise what kept the stage from giving its verdicts."""
        self._caller.cancellation.check()
        if self.fault:
            raise self.fault
        self._ledger.skipped += [name for name in self._turns if name not in self._entries]

    def _take(self, turn: Turn, record: Recorder) -> None:
        name = turn.gate.name
        needed = {}
        for other in filter(None, map(self._turns.get, turn.after)):
            other.settled.wait()
        for other in filter(None, map(self._turns.get, turn.needs)):
            other.worked.wait()
            if other.product is None:
                return
            needed[other.gate.name] = other.product
        turn.cancellation.check()
        self._tell("started", name)
        controls = Controls(
            turn.cancellation, lambda text: self._tell("progress", name, text), record
        )
        entry = self._ledger.judge(turn.gate, turn.work(controls, needed))
        position = self.names.index(name)
        if entry.result.status != "FAIL":
            turn.product = entry.product
        elif not self._keep_going:
            for later in self.names[position + 1 :]:
                self._turns[later].cancellation.cancel()
        turn.worked.set()
        for earlier in self.names[:position]:
            self._turns[earlier].settled.wait()
        turn.cancellation.check()
        self._ledger.enter(entry)
        self._entries[name] = entry
        self._tell("finished", name, entry.result.status)

    def _tell(self, event: str, name: str, text: str = "") -> None:
        place = {"stage": self.name, "skill": name, "of": len(self._turns)}
        self._caller.tell({"event": event, "text": text} | place)
