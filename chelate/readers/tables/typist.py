"""Gives columns their types, block by block."""

from collections.abc import Sequence

import polars as pl

from chelate.readers.tables.cells import present
from chelate.readers.tables.spellings import EMPTY, MISSING, NARROWED, TEXT, Spelling

_MISSING = sorted(MISSING)
_NARROWING = str.maketrans(NARROWED)
_FIRST_LOOK = 20


class Typist:
    """Remembers, for each column, the first spelling that no block has ruled out."""

    def __init__(self, spellings: Sequence[Spelling]) -> None:
        self._spellings = spellings
        self._choices: dict[str, int] = {}
        self.revisions = 0
        """How many times a column's spelling has changed, which spoils the earlier blocks."""

    def spelling(self, name: str) -> Spelling:
        return self._spellings[self._choices.get(name, 0)]

    def type(self, cells: pl.DataFrame) -> pl.DataFrame:
        if not self._choices:
            self._choices = {column.name: self._likely(column, 0) for column in cells}
        # One query for all columns runs them in parallel. Few need more than that.
        typed = cells.select(self._reading(index, name) for index, name in enumerate(cells.columns))
        return pl.DataFrame([self._confirm(*pair) for pair in zip(cells, typed, strict=True)])

    def _reading(self, index: int, name: str) -> pl.Expr:
        spelling, cells = self.spelling(name), pl.nth(index)
        return spelling.read(cells if spelling.direct else cells.str.strip_chars())

    def _confirm(self, written: pl.Series, typed: pl.Series) -> pl.Series:
        name, cells = written.name, written
        while typed.null_count() > cells.null_count() and self.spelling(name) is not TEXT:
            unread = cells.filter(typed.is_null()).drop_nulls()
            unread = unread.filter(~unread.is_in(_MISSING))
            if unread.is_empty():
                break
            tidied = cells.str.strip_chars().str.replace_many(NARROWED)
            if tidied.equals(cells):
                self._choices[name] = self._likely(unread, self._choices[name] + 1)
                self.revisions += 1
            cells = written if self.spelling(name) is TEXT else tidied
            typed = cells.to_frame().select(self._reading(0, name)).to_series()
        # Looking for NaN is much quicker than replacing it.
        return typed.fill_nan(None) if typed.dtype.is_float() and typed.is_nan().any() else typed

    def _likely(self, cells: pl.Series, start: int) -> int:
        """The first spelling from `start` on that suits the first few values."""
        first = (cell.strip() for cell in present(cells).head(_FIRST_LOOK).to_list())
        values = {cell.translate(_NARROWING) for cell in first} - MISSING
        return next(
            index
            for index, spelling in enumerate(self._spellings)
            if index >= start and all(map(spelling.admits, values))
        )

    def is_empty(self, name: str) -> bool:
        return self.spelling(name) is EMPTY
