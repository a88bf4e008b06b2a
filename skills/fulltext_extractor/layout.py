"""Lines into reading order: down each column, and a table row by row."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from statistics import median
from typing import TypeVar

from .lines import Line, lines_of
from .words import Word

T = TypeVar("T")
Span = tuple[float, float]

_PROSE_CHARACTERS = 18
_MAX_CUTS = 30
_MOST_COLUMNS = 50


class _Block:
    """Lines that were drawn one under another."""

    def __init__(self, lines: list[Line]) -> None:
        self.lines = lines
        self.left = min(line.left for line in lines)
        self.right = max(line.right for line in lines)
        self.top = lines[0].baseline + 0.6 * lines[0].size
        self.bottom = lines[-1].baseline


def page_text(words: list[Word]) -> str:
    """One line of text for each on the page, and a blank one between paragraphs."""
    blocks = [_Block(run) for run in _stacks(list(_unzipped(lines_of(words))))]
    lines = [line for block in _in_order(blocks) for line in block.lines]
    drops = [(a.baseline - b.baseline) / a.size for a, b in pairwise(lines)]
    leading = min(median([drop for drop in drops if drop > 0.8] or [1.2]), 2.6)
    text = [lines[0].text()]
    for above, line in pairwise(lines):
        if _starts_paragraph(above, line, text[-1], leading):
            text.append("")
        text.append(line.text())
    return "\n".join(text)


def _stacks(lines: list[Line]) -> list[list[Line]]:
    stacks = [lines[:1]]
    for above, line in pairwise(lines):
        below = 0 < above.baseline - line.baseline < 1.7 * above.size
        if not (below and line.left < above.right and above.left < line.right):
            stacks.append([])
        stacks[-1].append(line)
    return stacks


def _unzipped(lines: list[Line]) -> Iterator[Line]:
    """Split the lines that some programs draw straight across columns of prose."""
    cells = [line.cells() for line in lines]
    seconds = [
        (cell[0].left, line.size)
        for line, row in zip(lines, cells, strict=True)
        if all(map(_is_prose, row))
        for cell in row[1:]
    ]
    common = Counter(round(left) for left, _ in seconds).most_common(_MOST_COLUMNS)
    edges = seconds + [(line.left, line.size) for line in lines]
    gutters = [x for x, _ in common if sum(abs(left - x) < 0.3 * size for left, size in edges) > 1]
    for line, row in zip(lines, cells, strict=True):
        parts = [row[0]]
        for before, cell in pairwise(row):
            crosses = any(before[-1].right < x < cell[0].left + 1 for x in gutters)
            if crosses and (len(row) == 2 or _is_prose(before) or _is_prose(cell)):
                parts.append([])
            parts[-1] = parts[-1] + cell
        yield from map(Line, parts) if len(parts) > 1 else [line]


def _is_prose(cell: list[Word]) -> bool:
    return sum(len(word.text.encode()) for word in cell) >= _PROSE_CHARACTERS


def _in_order(blocks: list[_Block], depth: int = 0) -> list[_Block]:
    """Cut the page at its gutters, or else across it, and then each part in the same way."""
    parts = _columns(blocks)
    if len(parts) == 1 or depth == 0:
        parts = _bands(blocks, whole_page=depth == 0)
    if depth > _MAX_CUTS or (len(parts) == 1 and depth):
        return sorted(blocks, key=lambda block: -block.top)
    return [block for part in parts for block in _in_order(part, depth + 1)]


def _columns(blocks: list[_Block]) -> list[list[_Block]]:
    return _divided(blocks, _width)


def _bands(blocks: list[_Block], *, whole_page: bool) -> list[list[_Block]]:
    """Strips across the page. Those that share a gutter stay together, to be read as columns."""
    strips = _divided(blocks, lambda block: (-block.top, -block.bottom))
    bands, columns = [strips[0]], _spans(map(_width, strips[0]))
    for strip in strips[1:]:
        edges = [edge for edge in (strips[0], strips[-1]) if edge is strip or edge is bands[-1]]
        # A page number may stand in the gutter, or over one column.
        numbered = whole_page and any(len(e) == 1 and _is_short(e[0]) for e in edges)
        own = _spans(map(_width, strip))
        joined = _spans(columns + own)
        if not numbered and 1 < len(joined) < _MOST_COLUMNS and max(len(columns), len(own)) > 1:
            bands[-1] += strip
            columns = joined
        else:
            bands.append(strip)
            columns = own
    return bands


def _is_short(block: _Block) -> bool:
    return len(block.lines) == 1 and block.right - block.left < 3 * block.lines[0].size


def _width(block: _Block) -> Span:
    return block.left, block.right


def _spans(widths: Iterable[Span]) -> list[Span]:
    """The stretches that they cover together."""
    parts = _divided(widths, lambda width: width)
    return [(part[0][0], max(right for _, right in part)) for part in parts]


def _divided(blocks: Iterable[T], extent: Callable[[T], Span]) -> list[list[T]]:
    parts: list[list[T]] = []
    reached = float("-inf")
    for block in sorted(blocks, key=extent):
        start, end = extent(block)
        if start > reached or not parts:
            parts.append([])
        parts[-1].append(block)
        reached = max(reached, end)
    return parts


def _starts_paragraph(above: Line, line: Line, above_text: str, leading: float) -> bool:
    drop = (above.baseline - line.baseline) / above.size
    finished = above_text.endswith((".", "!", "?", "。", "！", "？"))
    if abs(above.size - line.size) > 0.12 * above.size or drop > 1.35 * leading:
        return True
    if drop < 0:  # The top of the next column.
        return finished
    return finished and line.right - above.right > 4 * above.size
