"""Which cells' results are no longer what running the notebook from the top would give."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from chelate.sessions.names import Names, names_in

_RESTORED = "a checkpoint"


class _Write(NamedTuple):
    cell: str
    tick: int


@dataclass(frozen=True)
class _Ran:
    source: str
    tick: int
    saw: dict[str, _Write | None]


class Ledger:
    """What one kernel has run. `cells` is always the code cells' sources by id, top first."""

    def __init__(self, language: str = "python") -> None:
        self._language = language
        self._ticks = count(1)
        self._ran: dict[str, _Ran] = {}
        self._last_write: dict[str, _Write] = {}
        self._calls: dict[str, Names] = {}

    def record(self, cell: str, source: str) -> None:
        self._calls |= names_in(source, self._language).calls
        names = self._names(source)
        saw = {name: self._last_write.get(name) for name in names.reads}
        if before := self._ran.get(cell):
            for name, write in saw.items():
                # Setting `df["b"]` a second time leaves `df` as doing it once does.
                if write and write.cell == cell and name not in names.compounds:
                    saw[name] = before.saw.get(name, write)
        self._ran[cell] = ran = _Ran(source, next(self._ticks), saw)
        self._last_write.update(dict.fromkeys(names.writes, _Write(cell, ran.tick)))

    def restored(self, names: Iterable[str]) -> None:
        self._last_write.update(dict.fromkeys(names, _Write(_RESTORED, next(self._ticks))))

    def keep_only(self, cells: Container[str]) -> None:
        """Forget the runs of deleted cells. What they wrote is still known to be theirs."""
        self._ran = {cell: ran for cell, ran in self._ran.items() if cell in cells}

    def has_run(self, cell: str, source: str) -> bool:
        return cell in self._ran and self._ran[cell].source == source

    def stale(self, cells: dict[str, str]) -> dict[str, str]:
        """Each cell that has run and is stale, with the reason."""
        found: dict[str, str] = {}
        for cell, providers in self._providers(cells):
            if not (ran := self._ran.get(cell)):
                continue
            reasons = (
                self._why(cell, name, ran.saw.get(name), providers[name], cells, found)
                for name in sorted(providers)
            )
            if ran.source != cells[cell]:
                found[cell] = "edited since it ran"
            elif reason := next(filter(None, reasons), None):
                found[cell] = reason
        return found

    def plan(self, cells: dict[str, str]) -> list[str]:
        """The stale cells, and those above that must give them their inputs again, in order."""
        providers = dict(self._providers(cells))
        chosen = set(self.stale(cells))
        while True:
            holder = {name: write.cell for name, write in self._last_write.items()}
            more = set()
            for cell, source in cells.items():
                if cell in chosen:
                    more |= {
                        provider
                        for name, provider in providers[cell].items()
                        if provider and holder.get(name) not in (provider, _RESTORED)
                        if not self._settled(cell, name, holder.get(name), source)
                    }
                    holder.update(dict.fromkeys(self._names(source).writes, cell))
                elif cell in self._ran and not chosen.isdisjoint(providers[cell].values()):
                    more.add(cell)
            if more <= chosen:
                return [cell for cell in cells if cell in chosen]
            chosen |= more

    def _settled(self, cell: str, name: str, holder: str | None, source: str) -> bool:
        return holder == cell and name not in self._names(source).compounds

    def _why(
        self,
        cell: str,
        name: str,
        saw: _Write | None,
        provider: str | None,
        cells: dict[str, str],
        stale: dict[str, str],
    ) -> str | None:
        if provider in stale:
            return f"reads {name} from cell {provider}, which is stale"
        if provider in self._ran and self._ran[provider].tick > self._ran[cell].tick:
            return f"reads {name}, which cell {provider} has set since"
        if saw is None or saw.cell in (provider, _RESTORED):
            return None
        if saw.cell == cell:
            return f"changed {name} more than once"
        if saw.cell not in cells:
            return f"read {name} from a deleted cell"
        return f"read {name} from cell {saw.cell}, which is not the last above it to set that"

    def _providers(self, cells: dict[str, str]) -> Iterator[tuple[str, dict[str, str | None]]]:
        """For each name that a cell reads, the nearest cell above that writes it."""
        above: dict[str, str] = {}
        for cell, source in cells.items():
            names = self._names(source)
            yield cell, {name: above.get(name) for name in names.reads}
            above.update(dict.fromkeys(names.writes, cell))

    def _names(self, source: str) -> Names:
        """With what the functions that it uses read and write."""
        own = names_in(source, self._language)
        pending = list(own.reads & self._calls.keys())
        if not pending:
            return own
        reads, writes = set(own.reads), set(own.writes)
        while pending:
            called = self._calls[pending.pop()]
            new = called.reads - reads - own.compounds
            reads |= new
            writes |= called.writes
            pending += new & self._calls.keys()
        return Names(reads, writes, own.compounds)
