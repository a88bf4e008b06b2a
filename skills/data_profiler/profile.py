"""One pass over a table of any size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from chelate.readers.tables import Batch, Places, Scan, present

from .columns import Cells, Column, add_up, gather, tally

SAMPLE_CELLS = 500_000
_LEAST_SAMPLE_ROWS = 200

Search = Callable[[Batch], dict[Any, Cells]]
Hashes = NDArray[np.uint64]


@dataclass(frozen=True)
class Profile:
    rows: int
    columns: list[Column]
    sample: pl.DataFrame
    """Rows drawn evenly, for quartiles and plots: all of them, if the table is small."""
    found: dict[Any, Cells]
    repeats: dict[str | None, Cells]
    """Cells that repeat an earlier one, by column, or whole rows under None. `value` is where."""

    def values(self, column: Column) -> pl.Series:
        """The sample of what the column really holds."""
        values = present(self.sample[column.name])
        for code in column.codes:
            values = values.filter(values != code)
        return values


@dataclass(frozen=True)
class _Part:
    place: Places
    columns: list[Column]
    sample: pl.DataFrame
    lots: NDArray[np.float64]
    found: dict[Any, Cells]
    hashes: dict[str | None, Hashes]


def profile(
    scan: Scan, search: Search, unique: Sequence[str], progress: Callable[[str], None]
) -> Profile:
    """`search` picks cells out of each batch, and the `unique` columns are watched for repeats."""

    def visit(batch: Batch) -> _Part:
        frame, offset = batch.frame, batch.place.offset
        if offset:
            progress(f"{scan.path}: {offset:,} rows")
        # Each row draws a lot. The share that is kept shrinks as the table turns out longer.
        lots = np.random.default_rng(offset).random(frame.height)
        kept = lots < _share(offset + frame.height, frame.width)
        hashes: dict[str | None, Hashes] = {
            name: _hashes(frame[name]) for name in unique if name in frame.columns
        }
        if frame.width > 1:
            hashes[None] = frame.hash_rows().to_numpy()
        columns = [tally(values, batch.place) for values in frame]
        return _Part(batch.place, columns, _only(frame, kept), lots[kept], search(batch), hashes)

    parts = scan.map(visit)
    rows = sum(len(part.place.numbers) for part in parts)
    share = _share(rows, len(parts[0].columns))
    return Profile(
        rows=rows,
        columns=[add_up(same) for same in zip(*(part.columns for part in parts), strict=True)],
        sample=pl.concat(_only(part.sample, part.lots < share) for part in parts),
        found=gather([part.found for part in parts]),
        repeats={key: cells for key in parts[0].hashes if (cells := _repeats(parts, key))},
    )


def _only(frame: pl.DataFrame, kept: NDArray[np.bool_]) -> pl.DataFrame:
    return frame if kept.all() else frame[np.flatnonzero(kept)]


def _share(rows: int, width: int) -> float:
    return max(SAMPLE_CELLS / max(width, 1), _LEAST_SAMPLE_ROWS) / max(rows, 1)


def _hashes(values: pl.Series) -> Hashes:
    """Zero stands for a missing value, which repeats nothing."""
    return np.where(values.is_null().to_numpy(), np.uint64(0), values.hash().to_numpy())


def _repeats(parts: Sequence[_Part], key: str | None) -> Cells | None:
    ordered = np.concatenate([part.hashes[key] for part in parts])
    ordered.sort()
    ordered = ordered[np.searchsorted(ordered, np.uint64(1)) :]
    repeated = ordered[np.flatnonzero(ordered[1:] == ordered[:-1])]
    if not len(repeated):
        return None
    seen: dict[int, tuple[Places, int]] = {}
    for part in parts:
        hashes = part.hashes[key]
        nearest = repeated[np.searchsorted(repeated, hashes).clip(max=len(repeated) - 1)]
        for index in np.flatnonzero(nearest == hashes).tolist():
            place, earlier = seen.setdefault(int(hashes[index]), (part.place, index))
            if place is not part.place or earlier != index:
                return Cells(len(repeated), place(earlier), part.place(index, key))
    return None
