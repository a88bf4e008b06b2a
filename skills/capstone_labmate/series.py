"""One measurement in one run, and the tidy table of many."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]
TIME = "Time"
LARGEST = 1e30
"""Beyond this a value is a code or damage, and a fit would overflow."""


@dataclass(frozen=True)
class Series:
    run: int
    measurement: str
    unit: str | None
    """Empty for a pure number, and None if it is unknown."""
    times: Floats
    """In seconds; NaN where the file gives none."""
    values: Floats

    @property
    def label(self) -> str:
        return f"{self.measurement} ({self.unit})" if self.unit else self.measurement


def tidy(all_series: Sequence[Series]) -> pl.DataFrame:
    """A row for each run and time, and a column for each measurement. Nothing is interpolated."""
    clock = f"{TIME} (s)"
    keys = ["run", clock, "nth"]
    cells = pl.concat(
        pl.DataFrame({clock: series.times.round(9), "value": series.values})
        .fill_nan(None)
        # Two samples at one time, or at none, stay two rows.
        .with_columns(
            run=series.run,
            label=pl.lit(f"{series.label} (measured)" if series.label in keys else series.label),
            nth=pl.int_range(pl.len()).over(clock),
        )
        for series in all_series
    )
    return cells.pivot("label", index=keys, values="value").sort(keys, nulls_last=True).drop("nth")
