"""The edits as a unified diff. difflib would search for them again, in quadratic time."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from .editing import Piece

_CONTEXT = 3
_UNENDED = "\n\\ No newline at end of file\n"


def unified(text: str, pieces: Sequence[Piece], name: str) -> Iterator[str]:
    rows = list(_rows(text, pieces))
    changed = (number for number, row in enumerate(rows) if row[0] != " ")
    near = {number + step for number in changed for step in range(-_CONTEXT, _CONTEXT + 1)}
    yield f"--- a/{name}\n+++ b/{name}\n"
    before = after = 0
    for shown, numbers in groupby(range(len(rows)), near.__contains__):
        hunk = [rows[number] for number in numbers]
        taken, given = (sum(row[0] != sign for row in hunk) for sign in "+-")
        if shown:
            yield f"@@ -{before + bool(taken)},{taken} +{after + bool(given)},{given} @@\n"
            yield from (row if row[-1] == "\n" else row + _UNENDED for row in hunk)
        before, after = before + taken, after + given


def _rows(text: str, pieces: Sequence[Piece]) -> Iterator[str]:
    """Every line of both versions, after its sign."""
    old, new = (re.findall(".*\n|.+", each) for each in (text, "".join(p.text for p in pieces)))
    old_done = new_done = 0
    for a, b in _facing_lines(text, pieces):
        if old_done <= a < len(old) and new_done <= b < len(new) and old[a] == new[b]:
            yield from (f"-{line}" for line in old[old_done:a])
            yield from (f"+{line}" for line in new[new_done:b])
            yield f" {old[a]}"
            old_done, new_done = a + 1, b + 1
    yield from (f"-{line}" for line in old[old_done:])
    yield from (f"+{line}" for line in new[new_done:])


def _facing_lines(text: str, pieces: Sequence[Piece]) -> Iterator[tuple[int, int]]:
    """The number of each line of each piece, in the text and in the copy."""
    offset = old = new = 0
    for piece in pieces:
        old, offset = old + text.count("\n", offset, piece.start), piece.start
        breaks = piece.text.count("\n")
        yield from ((old + step, new + step) for step in range(breaks + 1))
        new += breaks
