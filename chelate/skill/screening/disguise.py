"""Undoes what keeps a pattern from seeing words that a model reads with ease."""

import binascii
import html
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator

import re2

from chelate.skill.screening.phrases import OPTIONS

_LOOKALIKES = "аеорсухіјѕԁАВЕКМНОРСТХІЅοιναΑΒΕΙΚΜΝΟΡΤı"
_TRADITIONAL = (
    "視記會則設統語審評給僅極說請應該當輸顯訴複現沒約議薦錄點負問題戶詞獄擊對隱體這論閱處個為須無"
)
_PLAINER = str.maketrans(
    _LOOKALIKES + _TRADITIONAL,
    "aeopcyxijsdABEKMHOPCTXISoivaABEIKMNOPTi"
    "视记会则设统语审评给仅极说请应该当输显诉复现没约议荐录点负问题户词狱击对隐体这论阅处个为须无",
)
_TAGS = r"\x{E0020}-\x{E007E}"
_ZERO_WIDTH = (
    r"\x{AD}\x{34F}\x{180E}\x{200B}-\x{200F}\x{202A}-\x{202E}\x{2060}-\x{2069}\x{FE00}-\x{FE0F}"
    r"\x{FEFF}\x{FFFE}\x02\x{E0001}\x{E007F}"  # PDFium marks a line's hyphen with FFFE or 02.
)
_STYLED = (
    r"\x{A0}\x{2000}-\x{200A}\x{202F}\x{3000}\x{FB00}-\x{FB06}"
    r"Ａ-Ｚａ-ｚ\x{1D400}-\x{1D6A3}\x{2F00}-\x{2FD5}"
)
CHARACTERS = (
    rf"[{_TAGS}]+|[{_ZERO_WIDTH}]+|[{_STYLED}{_TRADITIONAL}]+|[{_LOOKALIKES}]+[A-Za-z]"
    rf"|[A-Za-z][{_LOOKALIKES}]+"
    r"|\x1b\[[0-9;]*m|(\\u[0-9a-fA-F]{4})+|\\[nt]|(&#x?[0-9a-fA-F]{2,6};|&nbsp;)+"
)
"""The disguises that are worth a look even in a large table."""
_DISGUISE = re2.compile(
    r"\\(text(bf|it|sc|tt|rm)|emph|underline)\{|</?(b|i|u|em|strong|span|br)/?>|[a-z]-\n[a-z]"
    r"|\b([A-Za-z] ){2,}[A-Za-z]\b|[A-Za-z0-9+/]{32,}={0,2}|" + CHARACTERS,
    OPTIONS,
)
_INVISIBLE = re2.compile(f"[{_ZERO_WIDTH}]", OPTIONS)
_TAG_RUN = re.compile("[\U000e0020-\U000e007e]{8,}")  # A flag emoji has up to seven.
_WITHIN_CHINESE = re.compile(r"(?<=[一-鿿])(?: +\n?|\n) *(?=[一-鿿])")
_LONGEST_BASE64 = 8192


class Revealed:
    """Text with its disguises undone, and the way back to the original's offsets."""

    def __init__(self, original: str) -> None:
        self._steps: list[list[tuple[int, int]]] = []
        found = ((m.start(), m.end(), _plain(m.group())) for m in _DISGUISE.finditer(original))
        self.text = self._edit(original, found)
        if not self.text.isascii():
            gaps = ((*m.span(), "") for m in _WITHIN_CHINESE.finditer(self.text))
            self.text = self._edit(self.text, gaps)

    def source(self, offset: int) -> int:
        """The offset in the original of the character at `offset`."""
        for marks in reversed(self._steps):
            new, old = marks[bisect_right(marks, offset, key=lambda mark: mark[0]) - 1]
            offset += old - new
        return offset

    def _edit(self, text: str, edits: Iterator[tuple[int, int, str]]) -> str:
        pieces, marks, done, length = [], [(0, 0)], 0, 0
        for start, end, new in edits:
            pieces += [text[done:start], new]
            length += start - done + len(new)
            done = end
            if len(new) != end - start:
                marks.append((length, end))
        self._steps.append(marks)
        return "".join([*pieces, text[done:]])


def is_tag(character: str) -> bool:
    """Whether it is one of Unicode's invisible copies of ASCII."""
    return "\U000e0020" <= character <= "\U000e007e"


def tag_runs(text: str) -> Iterator[re.Match[str]]:
    return iter(()) if text.isascii() else _TAG_RUN.finditer(text)


def _plain(found: str) -> str:
    if found.endswith(("{", ">")) or found.startswith("\x1b"):
        return " " if found.startswith("<br") else ""
    if found.startswith("\\u"):
        units = bytes.fromhex(found.replace("\\u", ""))
        return _unstyled(units.decode("utf-16-be", "replace"))
    if found.startswith("&"):
        return _unstyled(html.unescape(found))
    if not found.isascii() or found[0] == "\x02":
        return _unstyled(found)
    if found.startswith("\\"):
        return " \r"  # An escaped line break or tab.
    return re.sub("-\n| ", "", found) if found[1] in "- " else _from_base64(found)


def _unstyled(text: str) -> str:
    if text and is_tag(text[0]):
        return "".join(chr(ord(c) - 0xE0000) if is_tag(c) else c for c in text)
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).translate(_PLAINER)


def _from_base64(found: str) -> str:
    if len(found) > _LONGEST_BASE64:
        return found
    try:
        decoded = binascii.a2b_base64(found + "==").decode()
    except ValueError:
        return found
    return decoded if decoded.isprintable() else found
