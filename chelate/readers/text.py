"""Bytes to text, for every reader."""

from pathlib import Path

from charset_normalizer import from_bytes

from chelate.errors import CorruptInput
from chelate.gates.finding import Place

# What researchers' editors and instruments write. A longer list makes short files guess wrong.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "gb18030", "cp1252"]


def decode(data: bytes, path: str) -> tuple[str, str]:
    """The text, without its byte-order mark, and the name of its encoding."""
    match = from_bytes(data, cp_isolation=_ENCODINGS).best()
    if match is None:
        raise CorruptInput("this is not a text file", Place(path), hint="Save it as UTF-8.")
    return str(match), match.encoding


def read_text(file: Path, path: str) -> str:
    """A file's text with `\\n` line ends. `path` names it in an error."""
    text, _ = decode(file.read_bytes(), path)
    return text.replace("\r\n", "\n").replace("\r", "\n")
