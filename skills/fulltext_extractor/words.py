"""A page's words with their positions, from PDFium's characters."""

import math
import re
import unicodedata
from collections import defaultdict
from ctypes import c_double
from dataclasses import dataclass

from pypdfium2 import PdfTextPage, raw

UNREADABLE = "\ufffd"
# PDFium reports a hyphen at the end of a line as one of these.
_HYPHENS = {0x02: "-", 0xFFFE: "-", 0xAD: "-"}
# Ligatures, Chinese radicals and the italic letters of math fonts, which no search would match.
_VARIANT = re.compile("[\ufb00-\ufb06\u2f00-\u2fd5\u210e\U0001d400-\U0001d7ff]")
_UNMAPPED = re.compile("[\x00-\x1f\x7f-\x9f\ue000-\uf8ff\uffff]")
_ACCENTS = {
    "´": "\u0301",
    "¨": "\u0308",
    "ˆ": "\u0302",
    "˜": "\u0303",
    "ˇ": "\u030c",
    "˚": "\u030a",
}
_LOOSE_ACCENT = re.compile(f"([{''.join(_ACCENTS)}])([a-zA-Zı])")
_SPACES = frozenset(map(ord, " \t\r\n\xa0\u3000"))


@dataclass(slots=True)
class Word:
    """Characters on one baseline. Positions are in points, with the text upright and y upward."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    spaced: bool
    """Whether a space stands before it."""

    @property
    def is_placed(self) -> bool:
        """False where a damaged page's transformations have overflowed."""
        return math.isfinite(self.left + self.right + self.baseline + self.size)


def words_of(page: PdfTextPage) -> list[list[Word]]:
    """The words in the order they are drawn, for each direction of text, the commonest first."""
    by_direction: defaultdict[tuple[int, int], list[Word]] = defaultdict(list)
    handle, x, y = page.raw, c_double(), c_double()
    word: Word | None = None
    cos, sin, previous, spaced, count = 1, 0, 0.0, True, page.count_chars()
    for index in range(count):
        code = raw.FPDFText_GetUnicode(handle, index)
        if code not in _SPACES:
            raw.FPDFText_GetCharOrigin(handle, index, x, y)
        along, across = x.value * cos + y.value * sin, y.value * cos - x.value * sin
        if word and (
            code in _SPACES
            or abs(across - word.baseline) > 0.05 * word.size
            or not -word.size < along - previous < 1.6 * word.size
        ):
            _finish(word, page, index - 1, cos, sin)
            word, spaced = None, False
        if code in _SPACES:
            spaced = spaced or code not in (0x0D, 0x0A)
            continue
        if word is None:
            cos, sin, size = _direction_and_size(page, index)
            along, across = x.value * cos + y.value * sin, y.value * cos - x.value * sin
            word = Word("", along, along, across, size, spaced)
            by_direction[cos, sin].append(word)
        word.text += _HYPHENS.get(code) or (chr(code) if code <= 0x10FFFF else UNREADABLE)
        previous = along
    if word:
        _finish(word, page, count - 1, cos, sin)
    return sorted(by_direction.values(), key=len, reverse=True)


def _direction_and_size(page: PdfTextPage, index: int) -> tuple[int, int, float]:
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(page.raw, index, matrix)
    size = abs(raw.FPDFText_GetFontSize(page.raw, index)) * math.hypot(matrix.c, matrix.d) or 1.0
    if abs(matrix.a) >= abs(matrix.b):
        return (1 if matrix.a >= 0 else -1), 0, size
    return 0, (1 if matrix.b > 0 else -1), size


def _finish(word: Word, page: PdfTextPage, last: int, cos: int, sin: int) -> None:
    box = raw.FS_RECTF()
    raw.FPDFText_GetLooseCharBox(page.raw, last, box)
    word.right = max(word.left, box.left * cos + box.top * sin, box.right * cos + box.bottom * sin)
    if not (word.text.isascii() and word.text.isprintable()):
        word.text = _spelled(word.text)


def _spelled(text: str) -> str:
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = _VARIANT.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    # Older TeX fonts draw an accent as a character of its own, before its letter.
    text = _LOOSE_ACCENT.sub(lambda found: found[2].replace("ı", "i") + _ACCENTS[found[1]], text)
    return unicodedata.normalize("NFC", _UNMAPPED.sub(UNREADABLE, text))
