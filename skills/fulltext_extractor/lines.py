"""Words into lines, with their subscripts and superscripts."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby, pairwise

from chelate.readers.scripts import lowered, raised

from .words import Word

# Distances are in units of the font's size.
_CELL_GAP = 0.9
_WORD_GAP = 0.2
_SCRIPT_SIZE = 0.9
_MIN_NUMBERED_LINES = 5
_MOST_WORDS_IN_A_LINE = 500
_STROKE_FIRST = re.compile("\u0338 ?(.)")


class Line:
    def __init__(self, words: list[Word]) -> None:
        self.words = words
        main = max(words, key=lambda word: (round(word.size), len(word.text)))
        self.size, self.baseline = main.size, main.baseline
        self.left = min(word.left for word in words)
        self.right = max(word.right for word in words)

    def cells(self) -> list[list[Word]]:
        """Its words, divided where a gap is wide enough for a table or a gutter."""
        cells = [self.words[:1]]
        for before, word in pairwise(self.words):
            if word.left - before.right > _CELL_GAP * self.size:
                cells.append([])
            cells[-1].append(word)
        return cells

    def text(self) -> str:
        text = "\t".join("".join(self._pieces(self._unstacked(cell))) for cell in self.cells())
        # TeX draws ≠ as a stroke and then an equals sign.
        return unicodedata.normalize("NFC", _STROKE_FIRST.sub("\\1\u0338", text))

    def _unstacked(self, words: list[Word]) -> list[Word]:
        """TeX draws a superscript before the subscript under it, but SO₄²⁻ reads the other way."""
        runs = [list(run) for _, run in groupby(words, self._shift)]
        for index, (upper, lower) in enumerate(pairwise(runs.copy())):
            shifts = self._shift(upper[0]), self._shift(lower[0])
            if shifts == (1, -1) and lower[0].left < upper[-1].right - 0.1 * self.size:
                runs[index : index + 2] = lower, upper
        return [word for run in runs for word in run]

    def _pieces(self, words: list[Word]) -> Iterator[str]:
        reached: float | None = None
        for shift, run in groupby(words, self._shift):
            text = ""
            for word in run:
                gap = 0 if reached is None else (word.left - reached) / self.size
                is_script = shift and not text
                text += " " * (gap > _WORD_GAP or (word.spaced and gap > 0.1 * bool(is_script)))
                text += word.text
                reached = word.right if reached is None else max(reached, word.right)
            core = text.lstrip()
            yield text.removesuffix(core) + (str, raised, lowered)[shift](core)

    def _shift(self, word: Word) -> int:
        if word.size > _SCRIPT_SIZE * self.size:
            return 0
        rise = (word.baseline - self.baseline) / self.size
        return 1 if rise > 0.15 else -1 if rise < -0.06 else 0


def lines_of(words: list[Word]) -> list[Line]:
    rows: list[list[Word]] = []
    main = words[0]
    for word in _without_line_numbers(words):
        size = max(word.size, main.size)
        if (
            not rows
            or abs(word.baseline - main.baseline) > 0.6 * size
            or word.left < rows[-1][-1].left - 2 * size
        ):
            rows.append([])
            main = word
        elif word.size > main.size:
            main = word
        rows[-1].append(word)
    return _with_fractions([Line(row) for row in rows])


def _with_fractions(lines: list[Line]) -> list[Line]:
    """Join a numerator and its denominator to their line. Read apart, they are other numbers."""
    joined: list[Line] = []
    index = 0
    while index < len(lines):
        above, *following = lines[index : index + 3]
        beside = [
            line if line and following and _is_fraction(above, following[0], line) else None
            for line in (joined[-1] if joined else None, following[1] if following[1:] else None)
        ]
        before, after = beside
        if not (main := before or after):
            joined.append(above)
            index += 1
            continue
        parts = (line.text() for line in (above, following[0]))
        text = "/".join(part if part.isalnum() else f"({part})" for part in parts)
        left, right = min(above.left, following[0].left), max(above.right, following[0].right)
        fraction = Word(f"({text})", left, right, main.baseline, main.size, spaced=False)
        words = [*(joined.pop().words if before else []), fraction, *(after.words if after else [])]
        joined.append(Line(words))
        index += 3 if after else 2
    return joined


def _is_fraction(above: Line, below: Line, beside: Line) -> bool:
    left, right = min(above.left, below.left), max(above.right, below.right)
    return (
        len(beside.words) < _MOST_WORDS_IN_A_LINE
        and abs(above.left + above.right - below.left - below.right) < 0.5 * beside.size
        and 0.3 * beside.size < above.baseline - beside.baseline < 1.2 * beside.size
        and 0.3 * beside.size < beside.baseline - below.baseline < 1.2 * beside.size
        and -0.1 < max(left - beside.right, beside.left - right) / beside.size < _CELL_GAP
    )


def _without_line_numbers(words: list[Word]) -> list[Word]:
    """A manuscript under review numbers its lines in the margin, which would enter sentences."""
    text = [word for word in words if not word.text.isdecimal()]
    if not text:
        return words
    left, right = min(word.left for word in text), max(word.right for word in text)
    margin = [w for w in words if (w.right < left or w.left > right) and len(w.text) < 6]
    numbers = sorted(int(word.text) for word in margin)
    steps = [b - a for a, b in pairwise(numbers)]
    if max(steps.count(1), steps.count(5)) < max(_MIN_NUMBERED_LINES - 1, 0.8 * len(steps)):
        return words
    dropped = set(map(id, margin))
    return [word for word in words if id(word) not in dropped]
