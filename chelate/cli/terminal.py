"""Colour, tables and live progress. A pipe, or `NO_COLOR`, gets plain text."""

from __future__ import annotations

import os
import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, TextIO

_STYLES = {
    **dict.fromkeys(("FAIL", "error", "missing"), "1;31"),
    **dict.fromkeys(("UNVERIFIED", "unchecked", "warning"), "33"),
    **dict.fromkeys(("PASS", "ok"), "32"),
    **dict.fromkeys(("dim", "skipped", "waived"), "2"),
}
# Text from users' files must not move the cursor or turn a line around.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def is_live(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def paint(style: str, text: str | None = None, stream: TextIO | None = None) -> str:
    text = style if text is None else text
    if style not in _STYLES or os.environ.get("NO_COLOR") or not is_live(stream or sys.stdout):
        return text
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m"


def safe(text: object) -> str:
    return _CONTROL.sub(lambda control: ascii(control[0])[1:-1], str(text))


def print_json(document: object) -> None:
    import json

    # Indenting is ten times slower, and only a person wants it.
    print(json.dumps(document, indent=2 if sys.stdout.isatty() else None))


def print_table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    """A cell that names a style, such as PASS, is shown in it."""
    widths = [max(_width(safe(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            paint(cell, safe(cell)) + " " * (width - _width(safe(cell)))
            for cell, width in zip(row, widths, strict=True)
        )
        print(indent + "  ".join(cells).rstrip())


def _width(text: str) -> int:
    """A terminal gives a Chinese character two columns."""
    if text.isascii():
        return len(text)
    from unicodedata import east_asian_width

    return sum(1 + (east_asian_width(character) in "WF") for character in text)


class Progress:
    """One line on standard error that says what is running."""

    def __init__(self) -> None:
        self._live = is_live(sys.stderr)
        self._running: dict[str, str] = {}
        self._waiting = False

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        self.show("")

    def __call__(self, event: dict[str, Any]) -> None:
        kind = event["event"]
        if kind == "waiting" and not self._waiting:
            self._waiting = True
            self.show("")
            print(f"Waiting, since {event['text']}.", file=sys.stderr)
        if kind in ("started", "progress"):
            self._running[event["skill"]] = event["text"]
        elif kind == "finished":
            self._running.pop(event["skill"], None)
        else:
            return
        names = (f"{name} ({text})" if text else name for name, text in self._running.items())
        self.show(f"{event['stage']}: {', '.join(names)}")

    def show(self, text: str) -> None:
        if self._live:
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            line = safe(" ".join(text.split()))[: width - 1]
            while _width(line) >= width:  # A line that wraps cannot be drawn over.
                line = line[:-1]
            print(f"\r\x1b[K{paint('dim', line, sys.stderr)}", end="", file=sys.stderr, flush=True)
