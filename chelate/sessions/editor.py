"""Views and edits text files, leaving every byte outside an edit as it was."""

import difflib
import hashlib
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from chelate.errors import CorruptInput, UsageError
from chelate.readers.text import decode
from chelate.sessions.paths import readable, rewrite, writable
from chelate.sessions.transcript import clip

FILE_LIMIT = 50 << 20
_VIEW_LIMIT = 30_000
_LINE_LIMIT = 2_000
_LISTING_LIMIT = 300
_UNDO_DEPTH = 20
_UNDO_BYTES = 2 * FILE_LIMIT
_CONTEXT = 3
_LINE_END = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"
# Not `splitlines`, which also breaks at form feeds and so disagrees with every other tool.
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_BYTE_ORDERS = {"utf_16": ("utf_16_le", "utf_16_be"), "utf_32": ("utf_32_le", "utf_32_be")}


@dataclass(frozen=True)
class _Text:
    """A file's text, and what turns it back into the same bytes."""

    text: str
    codec: str
    mark: bytes
    data: bytes

    @classmethod
    def of(cls, file: Path, path: str) -> "_Text":
        if not file.is_file():
            raise UsageError(f"{path} {'is not a file' if file.exists() else 'does not exist'}.")
        if file.stat().st_size > FILE_LIMIT:
            raise UsageError(f"{path} is over {FILE_LIMIT >> 20} MB. Use execute_bash for it.")
        data = file.read_bytes()
        try:
            text, encoding = decode(data, path)
        except CorruptInput:
            raise UsageError(f"{path} is not a text file.") from None
        for codec in _BYTE_ORDERS.get(encoding, (encoding,)):
            body = text.encode(codec, errors="replace")
            mark = data[: len(data) - len(body)]
            if data.endswith(body) and mark in (b"", "\ufeff".encode(codec, errors="ignore")):
                return cls(text, codec, mark, data)
        raise UsageError(f"{path} is not clean {encoding}, so an edit would change other bytes.")

    def in_own_line_ends(self, text: str, near: int) -> str:
        ending = re.compile(_LINE_END)
        found = ending.search(self.text, near) or ending.search(self.text)
        return ending.sub(found[0], text) if found else text


class _Edit(NamedTuple):
    file: Path
    before: bytes | None
    """None if the edit made the file."""
    written: bytes
    """The hash of what it left."""


class Editor:
    """Each method answers with the text to show."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._history: list[_Edit] = []

    def view(self, path: str, view_range: list[int] | None = None) -> str:
        file = readable(self._root, path)
        if file.is_dir():
            return _listing(file)
        lines = _LINE.findall(_Text.of(file, path).text)
        if not view_range:
            return _numbered(lines, 1, len(lines)) or f"{path} is empty."
        first, last = view_range if len(view_range) == 2 else (0, 0)
        if not 1 <= first <= len(lines) or (last != -1 and last < first):
            raise UsageError(
                f"view_range is [first, last], within the {len(lines)} lines of {path}, "
                f"and -1 is the end. {view_range} is not."
            )
        return _numbered(lines, first, len(lines) if last == -1 else last)

    def create(self, path: str, text: str) -> str:
        file = writable(self._root, path)
        if file.exists():
            raise UsageError(f"{path} exists. Change it with str_replace or insert.")
        self._write(file, None, _encode(text, "utf_8", path))
        return f"Created {path}."

    def replace(self, path: str, old: str, new: str) -> str:
        file = writable(self._root, path)
        content = _Text.of(file, path)
        if not old:
            raise UsageError("old_str is empty. Use insert to add text.")
        pattern = re.compile(_LINE_END.join(map(re.escape, re.split(_LINE_END, old))))
        matches: list[re.Match[str]] = []
        while len(matches) < 20 and (
            match := pattern.search(content.text, matches[-1].start() + 1 if matches else 0)
        ):
            matches.append(match)
        if not matches:
            raise UsageError(f"old_str is not in {path}.{_nearest_miss(content.text, old)}")
        if len(matches) > 1:
            lines = dict.fromkeys(str(_line_at(content.text, m.start())) for m in matches)
            raise UsageError(
                f"old_str matches more than once in {path}, at lines {', '.join(lines)}. "
                "Include more of the text around it."
            )
        return self._splice(file, path, content, *matches[0].span(), new)

    def insert(self, path: str, after: int, text: str) -> str:
        file = writable(self._root, path)
        content = _Text.of(file, path)
        lines = _LINE.findall(content.text)
        if not 0 <= after <= len(lines):
            raise UsageError(f"insert_line must be from 0 to {len(lines)} for {path}, not {after}.")
        if after and not lines[after - 1].endswith(("\n", "\r")):
            text = f"\n{text}"
        elif not text.endswith("\n"):
            text += "\n"
        at = sum(map(len, lines[:after]))
        return self._splice(file, path, content, at, at, text)

    def overwrite(self, path: str, text: str) -> str:
        file = writable(self._root, path)
        content = _Text.of(file, path)
        return self._splice(file, path, content, 0, len(content.text), text)

    def undo(self, path: str) -> str:
        file = writable(self._root, path)
        if not (places := self._edits_of(file)):
            raise UsageError(f"This session has no edit of {path} to undo.")
        _, before, written = self._history[places[-1]]
        if not file.is_file() or hashlib.sha256(file.read_bytes()).digest() != written:
            raise UsageError(
                f"{path} has changed since the last edit, and undoing would lose that."
            )
        if before is None:
            file.unlink()
        else:
            rewrite(file, before)
        del self._history[places[-1]]
        return f"Removed {path}." if before is None else f"Undid the last edit of {path}."

    def _splice(self, file: Path, path: str, old: _Text, start: int, end: int, new: str) -> str:
        new = old.in_own_line_ends(new, start)
        text = old.text[:start] + new + old.text[end:]
        self._write(file, old.data, old.mark + _encode(text, old.codec, path))
        first, last = _line_at(text, start), _line_at(text, start + len(new))
        around = _numbered(_LINE.findall(text), max(first - _CONTEXT, 1), last + _CONTEXT)
        return f"Edited {path}.\n{around}"

    def _write(self, file: Path, before: bytes | None, after: bytes) -> None:
        rewrite(file, after)
        self._history.append(_Edit(file, before, hashlib.sha256(after).digest()))
        if len(places := self._edits_of(file)) > _UNDO_DEPTH:
            del self._history[places[0]]
        while sum(len(edit.before or b"") for edit in self._history) > _UNDO_BYTES:
            del self._history[0]

    def _edits_of(self, file: Path) -> list[int]:
        return [place for place, edit in enumerate(self._history) if edit.file == file]


def _encode(text: str, codec: str, path: str) -> bytes:
    try:
        return text.encode(codec)
    except UnicodeEncodeError as problem:
        character = text[problem.start]
        raise UsageError(
            f"{path} is in {codec}, which has no {character!r}. Nothing was written."
        ) from None


def _line_at(text: str, offset: int) -> int:
    ends = text.count("\n", 0, offset) + text.count("\r", 0, offset)
    return 1 + ends - text.count("\r\n", 0, offset)


def _numbered(lines: list[str], first: int, last: int) -> str:
    shown, size = [], 0
    for number in range(first, min(last, len(lines)) + 1):
        line = lines[number - 1].rstrip("\r\n")
        if len(line) > _LINE_LIMIT:
            line = f"{line[:_LINE_LIMIT]}[... {len(line) - _LINE_LIMIT} more characters]"
        shown.append(f"{number:6}\t{line}")
        size += len(shown[-1]) + 1
        if size > _VIEW_LIMIT:
            shown[-1] = f"[Cut: the file has {len(lines)} lines. Go on from line {number}.]"
            break
    return "\n".join(shown)


def _nearest_miss(text: str, old: str) -> str:
    lines = _LINE.findall(text)[:20_000]
    wanted = [line.strip()[:200] for line in old.splitlines()]
    anchor = max(wanted, key=len)
    stripped = [line.strip()[:200] for line in lines]
    close = [anchor] if anchor in stripped else difflib.get_close_matches(anchor, stripped, 1)
    if not anchor or not close:
        return ""
    first = max(stripped.index(close[0]) - wanted.index(anchor), 0) + 1
    nearest = _numbered(lines, first, first + len(wanted) - 1)
    return f" The nearest text is:\n{clip(nearest, 3_000)}"


def _listing(folder: Path) -> str:
    def visible(parent: Path) -> list[Path]:
        return sorted(entry for entry in parent.iterdir() if not entry.name.startswith("."))

    top = visible(folder)
    inner = (e for p in top if p.is_dir() and not p.is_symlink() for e in visible(p))
    entries = [*top, *islice(inner, _LISTING_LIMIT)]
    names = [f"{e.relative_to(folder)}{'/' * e.is_dir()}" for e in sorted(entries[:_LISTING_LIMIT])]
    if len(entries) > _LISTING_LIMIT:
        names.append("[Cut: there is more.]")
    return "\n".join(names) or "The folder is empty."
