"""Turns a kernel's messages into a cell's nbformat outputs."""

import sys
from collections import Counter
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from chelate.sessions.transcript import Transcript, clip

Output = dict[str, Any]

STREAM_IN_NOTEBOOK = 500_000
STREAM_IN_REPLY = 6_000
_STREAM_AFTER_LIMIT = 2_000


class _Shown(Output):
    """An output that a weak reference can name."""


class Displays:
    """The outputs that a kernel may update by their display's id, for as long as they are kept."""

    def __init__(self) -> None:
        self._by_id: dict[str, WeakValueDictionary[int, _Shown]] = {}

    def add(self, display_id: str, output: Output) -> Output:
        shown = _Shown(output)
        self._by_id.setdefault(display_id, WeakValueDictionary())[id(shown)] = shown
        return shown

    def update(self, display_id: str, content: dict[str, Any]) -> None:
        if outputs := self._by_id.get(display_id):
            for shown in outputs.values():
                shown.update(content)

    def prune(self) -> None:
        self._by_id = {display_id: kept for display_id, kept in self._by_id.items() if kept}


class Outputs:
    """One execution's outputs. With `spill`, long streams go to `<spill>.stdout.txt` and so on."""

    def __init__(self, displays: Displays, spill: Path | None = None) -> None:
        self._displays = displays
        self._limit = STREAM_IN_NOTEBOOK if spill else sys.maxsize
        self._items: list[Output | tuple[str, Transcript]] = []
        self._kept = {"stdout": 0, "stderr": 0}
        self._redrawing = dict.fromkeys(self._kept, False)
        self._clear_on_next = False
        self.streams = {
            name: Transcript(
                8 * STREAM_IN_REPLY, spill and Path(f"{spill}.{name}.txt"), STREAM_IN_REPLY
            )
            for name in self._kept
        }

    def take(self, kind: str, content: dict[str, Any]) -> bool:
        """Apply a message, and say whether it changed any output."""
        if kind == "clear_output":
            self._clear_on_next = True
            if not content.get("wait"):
                self._clear_if_due()
        elif kind == "stream":
            self._clear_if_due()
            self._write(content["name"], content["text"])
        elif kind == "error":
            self._clear_if_due()
            self._items.append(error_output(content))
        elif kind in ("display_data", "execute_result", "update_display_data"):
            self._display(kind, content)
        else:
            return False
        return True

    def as_list(self) -> list[Output]:
        """A later cell that updates a display changes its dictionary here, in place."""
        return [
            {"output_type": "stream", "name": item[0], "text": item[1].text}
            if isinstance(item, tuple)
            else item
            for item in list(self._items)
        ]

    def flush(self) -> None:
        for stream in self.streams.values():
            stream.flush()

    def _clear_if_due(self) -> None:
        if self._clear_on_next:
            self._items = []
            self._kept = dict.fromkeys(self._kept, 0)
            self._clear_on_next = False

    def _write(self, name: str, text: str) -> None:
        self.streams[name].write(text)
        room = self._limit - self._kept[name]
        self._kept[name] += len(text)
        # Past the limit, text joins the stream's last block, or two streams that take turns
        # would grow without bound. So does a progress bar, which is redrawn where it began.
        joins = room <= 0 or self._redrawing[name]
        _, ended, last_line = text.rpartition("\n")
        self._redrawing[name] = "\r" in last_line or (self._redrawing[name] and not ended)
        for item in reversed(self._items if joins else self._items[-1:]):
            if isinstance(item, tuple) and item[0] == name:
                item[1].write(text)
                return
        block = Transcript(max(room, _STREAM_AFTER_LIMIT), None)
        block.write(text)
        self._items.append((name, block))

    def _display(self, kind: str, content: dict[str, Any]) -> None:
        shown = {"data": content.get("data") or {}, "metadata": content.get("metadata") or {}}
        if isinstance(text := shown["data"].get("text/plain"), str):
            shown["data"]["text/plain"] = clip(text, self._limit)
        display_id = (content.get("transient") or {}).get("display_id")
        if display_id:
            self._displays.update(display_id, shown)
        if kind == "update_display_data":
            return
        self._clear_if_due()
        output: Output = {"output_type": kind, **shown}
        if kind == "execute_result":
            output["execution_count"] = content.get("execution_count")
        self._items.append(self._displays.add(display_id, output) if display_id else output)


def error_output(content: dict[str, Any]) -> Output:
    return {
        "output_type": "error",
        "ename": str(content.get("ename", "Error")),
        "evalue": clip(str(content.get("evalue", "")), STREAM_IN_NOTEBOOK),
        "traceback": [clip(line, STREAM_IN_NOTEBOOK) for line in content.get("traceback") or []],
    }


def summarise(outputs: list[Output]) -> str:
    """Such as `stdout, 2 image/png`."""
    kinds = Counter(map(_kind_of, outputs))
    return ", ".join(kind if n == 1 else f"{n} {kind}" for kind, n in kinds.most_common(8))


def _kind_of(output: Output) -> str:
    pictures = (mime for mime in output.get("data", {}) if mime.startswith("image/"))
    return str(next(pictures, output.get("name", output["output_type"])))[:40]
