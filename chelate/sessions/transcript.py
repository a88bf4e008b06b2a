"""Output of any length, kept in bounded memory and shown as a terminal would leave it."""

import json
import re
from pathlib import Path
from typing import Any

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()].|[=>78M])")


def encodable(text: str) -> str:
    """The text without lone surrogates, which no JSON reply or file can hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def loads(text: str) -> Any:
    """JSON whose strings are all `encodable`."""
    value = json.loads(text)
    return json.loads(encodable(json.dumps(value, ensure_ascii=False))) if "\\ud" in text else value


def settle(text: str) -> str:
    """Each line in its last state, so that a progress bar is one line."""
    if "\r" not in text:
        return text
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))


def plain(text: str) -> str:
    return settle(_ESCAPES.sub("", text))


def clip(text: str, limit: int) -> str:
    """The head and the tail of a text that is longer than `limit`."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n[... cut ...]\n{text[-(limit // 2) :]}"


class Transcript:
    """Keeps `limit` characters of head and tail. Past `spill_at`, the whole goes to `file`."""

    def __init__(self, limit: int, file: Path | None, spill_at: int | None = None) -> None:
        self._limit = limit
        self._file = file
        self._spill_at = spill_at or limit
        self._parts: list[str] = []
        self._held = 0
        self._cut = False
        self._unwritten: list[str] = []
        self._written = 0
        self.length = 0
        self.path: Path | None = None

    def write(self, text: str) -> None:
        self.length += len(text)
        self._parts.append(text)
        self._held += len(text)
        if self._held > 2 * self._limit:
            self._cut = self.truncated
            # The next write may go over a line that has just been returned to.
            self._parts = [self.text + "\r" * text.endswith("\r")]
            self._held = len(self._parts[0])
        if self._file:
            self._unwritten.append(text)
            if self.length - self._written > 1 << 16:
                self.flush()

    def flush(self) -> None:
        if not self._file or not (self.path or self.length - self._written > self._spill_at):
            return
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with self._file.open("a" if self.path else "w", encoding="utf-8", newline="") as file:
                file.writelines(self._unwritten)
            self.path = self._file
        except OSError:  # A full or read-only disk must not stop the command; no path is offered.
            self._file = self.path = None
        self._unwritten.clear()
        self._written = self.length

    def successor(self) -> "Transcript":
        """Takes over for what follows: it starts empty, but goes on with the same file."""
        self.flush()
        following = Transcript(self._limit, self._file, self._spill_at)
        following._unwritten, following._written = self._unwritten, self._written - self.length
        following.path = self.path
        return following

    @property
    def text(self) -> str:
        return clip(settle("".join(self._parts)), self._limit)

    @property
    def truncated(self) -> bool:
        return self._cut or len(self.text) > self._limit
