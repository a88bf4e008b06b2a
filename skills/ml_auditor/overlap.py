"""What the test rows share with the training rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.stats import binom

from chelate.readers.tables import Table
from chelate.skill import Place, Result, Unverifiable
from chelate.skill.brevity import some_of

from .problem import Array

_TEST_LABELS = ["test", "testing", "holdout", "true", "1"]


@dataclass(frozen=True)
class Rows:
    """One side of a split."""

    table: Table
    indices: Array

    def column(self, name: str) -> pl.Series:
        return self.table.column(name).gather(self.indices)

    def place(self, index: int, column: str | None = None) -> Place:
        return self.table.place(int(self.indices[index]), column)


def marked_as_test(table: Table, name: str) -> pl.Series:
    labels = table.column(name).cast(pl.String).str.to_lowercase()
    marked = labels.is_in(_TEST_LABELS).fill_null(False)
    if not marked.any():
        raise Unverifiable(
            "no row is marked as a test row",
            Place(table.path, column=name),
            hint=f"Mark them with one of {', '.join(_TEST_LABELS)}.",
            rule="test",
        )
    return marked


def _alike(train: Rows, test: Rows, name: str) -> tuple[pl.Series, pl.Series]:
    """The column on both sides in one type, since each file got its types alone."""
    ours, theirs = train.column(name), test.column(name)
    if ours.dtype == theirs.dtype:
        return ours, theirs
    if ours.dtype.is_numeric() and theirs.dtype.is_numeric():
        return ours.cast(pl.Float64), theirs.cast(pl.Float64)
    if ours.dtype.is_temporal() and theirs.dtype.is_temporal():
        return ours.cast(pl.Datetime("us")), theirs.cast(pl.Datetime("us"))
    first, second = (
        side.table.text[name].gather(side.indices).cast(pl.String).str.strip_chars()
        for side in (train, test)
    )
    return first.set(ours.is_null(), None), second.set(theirs.is_null(), None)


def shared_rows(
    train: Rows, test: Rows, features: Sequence[str], identifiers: Sequence[str], result: Result
) -> int:
    """Report test rows that are training rows too, and return how many there are."""
    named = [name for name in identifiers if name in test.table.frame.columns]
    # First with the identifiers: rows that agree in those too are plainly the same.
    attempts = [_twins(train, test, names) for names in ([*features, *named], features) if names]
    found = max(attempts, key=lambda twins: (twins[1], len(twins[0])), default=None)
    if found is None or not len(found[0]):
        return 0
    shared, certain = found
    message = f"{len(shared):,} of {len(test.indices):,} test rows are also training rows"
    if certain:
        hint = "Remove duplicates, and split before any resampling."
        result.error("train-test-duplicates", message, test.place(shared[0]), hint=hint)
    else:
        message += ", though rows coincide as often within the training data"
        hint = "If they are the same cases, remove duplicates before the split."
        result.warning("train-test-duplicates", message, test.place(shared[0]), hint=hint)
    return len(shared)


def _twins(train: Rows, test: Rows, names: Sequence[str]) -> tuple[Array, bool]:
    """The test rows that equal a training row, and whether that is beyond coincidence."""
    sides = zip(*(_alike(train, test, name) for name in names), strict=True)
    ours, theirs = (pl.DataFrame(list(columns)) for columns in sides)
    hashes = ours.hash_rows()
    filled = theirs.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    shared = (theirs.hash_rows().is_in(hashes.implode()) & filled).arg_true().to_numpy()
    distinct = ours.filter(hashes.is_first_distinct())
    fine = sum(column.n_unique() > 0.8 * distinct.height for column in distinct)
    rate = (hashes.is_duplicated().sum() + 1) / (len(hashes) + 1)
    unlikely = binom.sf(len(shared) - 1, theirs.height, rate) < 1e-3
    return shared, bool(len(shared) and (unlikely or (fine > 0 and distinct.width > 2)))


def shared_groups(train: Rows, test: Rows, name: str, result: Result) -> None:
    ours, theirs = _alike(train, test, name)
    shared = theirs.is_in(ours.drop_nulls().implode()).fill_null(False)
    if shared.any():
        groups = [str(group)[:40] for group in theirs.filter(shared).unique(maintain_order=True)]
        result.error(
            "shared-groups",
            f"{shared.sum():,} test rows belong to groups in the training data: {some_of(groups)}",
            test.place(shared.arg_true()[0], name),
            hint="Split by group, as scikit-learn's GroupShuffleSplit does.",
        )
    _unknown(train, test, name, result)


def time_overlap(train: Rows, test: Rows, name: str, result: Result) -> None:
    for side in (train, test):
        if not side.column(name).dtype.is_temporal():
            side.table.numeric(name)  # Names the cell that keeps it from having an order.
    ours, theirs = _alike(train, test, name)
    if ours.dtype == pl.String:
        message = "it is a date on one side of the split and a number on the other"
        raise Unverifiable(message, Place(test.table.path, column=name), rule="time-overlap")
    _unknown(train, test, name, result)
    if not ours.count():
        return
    end, hint = ours.max(), "Train on the past, and test on what comes after it."
    if len(early := (theirs < end).arg_true()):
        message = f"{len(early):,} test rows come before the last training row, at {end!s}"
        result.error("time-overlap", message, test.place(early[0], name), hint=hint)
    elif len(level := (theirs == end).arg_true()):
        message = f"{len(level):,} test rows are at the time of the last training row, {end!s}"
        result.warning("time-overlap", message, test.place(level[0], name), hint=hint)


def _unknown(train: Rows, test: Rows, name: str, result: Result) -> None:
    for side in (train, test):
        if len(blank := np.flatnonzero(side.column(name).is_null())):
            message = f"{len(blank):,} rows have no {name}, so they may overlap"
            result.unchecked("split-unknown", message, side.place(blank[0], name))
