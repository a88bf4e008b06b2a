"""Bytes to text, for every reader."""

import codecs
from pathlib import Path

import chardet

from chelate.errors import CorruptInput
from chelate.gates.finding import Place

# What researchers' editors and instruments write. A longer list makes short files guess wrong.
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS = [*_UNICODE, "gb18030", "cp1252"]
# Terminal codes, DOS's end-of-file mark and TeX's `~{` would pass for binary or escaped encodings.
_MISLEADING = bytes.maketrans(b"\a\b\x1a\x1b~", b"AAAAA")


def decode(data: bytes, path: str) -> tuple[str, str]:
    """The text, without its byte-order mark, and the name of its codec, such as `utf_8`."""
    codec = encoding_of(data, path)
    return data.decode(codec).removeprefix("\ufeff"), codec


def encoding_of(data: bytes, path: str) -> str:
    """Among thousands of plain lines, the few that show the encoding would be outvoted."""
    if b"\0" not in data:
        data = b"\n".join(line for line in data.split(b"\n") if not line.isascii())
    sample = data.translate(_MISLEADING)
    found = chardet.detect(sample, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    try:
        codec = codecs.lookup(found["encoding"] or "binary").name.replace("ascii", "utf-8")
        data.decode(codec)
    except (LookupError, UnicodeDecodeError):
        raise CorruptInput(
            "this is not a text file", Place(path), hint="Save it as UTF-8."
        ) from None
    return codec.removesuffix("-sig").replace("-", "_")


def start_of(file: Path, size: int) -> bytes:
    """Up to `size` bytes of a file that is too long to hold, without a part of a character."""
    with file.open("rb") as stream:
        start = stream.read(size)
    if len(start) < size or b"\0" in start:
        return start
    return start[: start.rfind(b"\n") + 1 or start.rfind(b" ") + 1 or None]


def read_text(file: Path, path: str) -> str:
    """A file's text with `\\n` line ends. `path` names it in an error."""
    text, _ = decode(file.read_bytes(), path)
    return text.replace("\r\n", "\n").replace("\r", "\n")
