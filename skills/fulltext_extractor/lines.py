"""Words into lines, with their subscripts and superscripts."""

from collections.abc import Iterator
from itertools import groupby, pairwise

from chelate.readers.scripts import lowered, raised

from .words import Word

# Distances are in units of the font's size.
_CELL_GAP = 0.9
_WORD_GAP = 0.2
_SCRIPT_SIZE = 0.9
_MIN_NUMBERED_LINES = 5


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
        return "\t".join("".join(self._pieces(cell)) for cell in self.cells())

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
    return [Line(row) for row in rows]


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
