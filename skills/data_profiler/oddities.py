"""What is worth a look in a table, though it may be right."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from chelate.readers.dialect import NUMBER
from chelate.readers.tables import MISSING, Batch, Remark, non_numbers, present
from chelate.skill import Place

from .columns import Cells, Column
from .profile import Profile

_FIRST_LOOK = 100
_FENCE = 3.5
"""In interquartile ranges from the median: Tukey's "far out"."""
_GENE_COLUMN = re.compile(r"(?<![a-z])genes?(?![a-z])|gene_?(name|id)|symbol|hgnc|基因", re.I)
_GENE = re.compile(r"[A-Z][A-Za-z]*\d*[A-Z0-9][A-Za-z0-9-]{0,8}")
_MONTH = "(?i:feb|mar|apr|sept?|oct|nov|dec)"
_DAY_AND_MONTH = rf"\d{{1,2}}[-/ ]{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d{{1,2}}月\d{{1,2}}日"
_DATE_OR_SERIAL = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}( 00:00:00)?|(3[6-9]|4[0-7])\d{3}"


def search(batch: Batch) -> dict[Any, Cells]:
    """Odd cells in the columns of text, by rule and column."""
    found = {}
    for values in batch.frame:
        if values.dtype != pl.String:
            continue
        first = [cell for cell in present(values).head(_FIRST_LOOK) if cell not in MISSING]
        masks = {}
        if _mostly(NUMBER, first):
            masks["mixed-types"] = non_numbers(values)
        elif _GENE_COLUMN.search(values.name) and "date" not in values.name.lower():
            masks["gene-date"] = values.str.contains(f"^({_DAY_AND_MONTH}|{_DATE_OR_SERIAL})$")
        elif _mostly(_GENE, first):
            masks["gene-date"] = values.str.contains(f"^({_DAY_AND_MONTH})$")
        for rule, mask in masks.items():
            if cells := Cells.where(mask, values, batch.place):
                found[rule, values.name] = cells
    return found


def _mostly(pattern: re.Pattern[str], cells: list[str]) -> bool:
    return sum(pattern.fullmatch(cell) is not None for cell in cells) > len(cells) * 0.6


def oddities(profile: Profile, path: str) -> Iterator[Remark]:
    if repeats := profile.repeats.get(None):
        message = (
            f"{repeats.count:,} of {profile.rows:,} rows repeat an earlier one; "
            f"this repeats {position(repeats.value)}"
        )
        yield _warning("duplicate-rows", message, repeats.at, "Delete any that were entered twice.")
    for column in profile.columns:
        yield from _odd_cells(profile, column)
        yield from _odd_column(profile, column, Place(path, column=column.name))


def position(at: Place) -> str:
    return f"line {at.line}" if at.line else f"row {at.row}"


def such_as(cells: Cells) -> str:
    more = f" (and {cells.count - 1:,} more)" if cells.count > 1 else ""
    return f'"{str(cells.value).strip()[:60]}"{more}'


def _warning(rule: str, message: str, at: Place, hint: str | None = None) -> Remark:
    return Remark("warning", rule, message, at, hint)


def _odd_cells(profile: Profile, column: Column) -> Iterator[Remark]:
    if cells := profile.found.get(("mixed-types", column.name)):
        message = f"{such_as(cells)} is text among numbers, so the whole column is read as text"
        yield _warning("mixed-types", message, cells.at, "Keep remarks in a column of their own.")
    if cells := profile.found.get(("gene-date", column.name)):
        message = f"{such_as(cells)} looks like a gene name that a spreadsheet turned into a date"
        hint = "Import the source again as text: MARCH1 and MARC1 both become 1-Mar."
        yield _warning("gene-date", message, cells.at, hint)
    for value, cells in column.codes.items():
        share = f"{cells.count:,} of {profile.rows:,} cells"
        if np.isfinite(value):
            message = f"{value:.10g}, in {share}, looks like a code for no value"
            hint = "Empty these cells. The profile counts them as missing."
            yield _warning("sentinel", message, cells.at, hint)
        else:
            hint = "Look for a division by zero. The profile leaves them out."
            yield _warning("infinite", f"{value} is in {share}", cells.at, hint)


def _odd_column(profile: Profile, column: Column, at: Place) -> Iterator[Remark]:
    missing = profile.rows - column.count - sum(cells.count for cells in column.codes.values())
    if missing == profile.rows:
        yield _warning("empty-column", "this column has no values", at)
    elif missing > profile.rows / 2:
        yield _warning("missing", f"{missing:,} of {profile.rows:,} values are missing", at)
    if not (column.low and column.high):
        return
    if column.low.value == column.high.value:
        if column.count > 2:
            yield _warning("constant", f"every value is {such_as(column.low)}", at)
    elif column.dtype.is_numeric():
        yield from _outliers(profile, column, column.low, column.high)
    elif column.dtype == pl.String:
        yield from _spelled_twice(profile.values(column), at)
    if column.dtype.is_temporal() and re.fullmatch(r"(?i)gene[ _.]?(name|symbol)?s?", column.name):
        message = "this column of gene names holds only dates"
        yield _warning("gene-date", message, at, "Import the source again as text.")


def _outliers(profile: Profile, column: Column, low: Cells, high: Cells) -> Iterator[Remark]:
    """Far out, and past a gap: a small or skewed sample often has values that are only far out."""
    values = np.sort(profile.values(column).to_numpy()).astype(float)
    if len(values) < 8:
        return
    lower, middle, upper = values[[len(values) // 4, len(values) // 2, -1 - len(values) // 4]]
    worst = low if middle - low.value > high.value - middle else high
    distances = np.sort(np.abs(values - middle))
    distances[-1] = abs(worst.value - middle)  # A sample may have missed it.
    far = distances[1:] > _FENCE * (upper - lower)
    apart = np.flatnonzero(far & (distances[1:] > (2 + 10 / len(values)) * distances[:-1]))
    if lower == upper or not len(apart):
        return
    others = len(values) - 2 - int(apart[0])
    about = "" if profile.sample.height == profile.rows else "about "
    more = f", as do {about}{round(others * column.count / len(values)):,} more" * (others > 0)
    message = f"{worst.value:.6g} lies far from the middle half, {lower:.6g} to {upper:.6g}{more}"
    yield _warning("outlier", message, worst.at, "See if it is a slip or is in another unit.")


def _spelled_twice(values: pl.Series, at: Place) -> Iterator[Remark]:
    levels = values.unique(maintain_order=True)
    if len(levels) > min(len(values) / 2, 200):
        return
    seen: dict[str, str] = {}
    for level in levels:
        # Case tells genotypes and units apart: Aa and AA, mM and mm.
        if len(level) > 2 and (first := seen.setdefault(level.casefold(), level)) != level:
            message = f'"{first[:60]}" and "{level[:60]}" differ only in case'
            yield _warning("spelling", message, at, "Write each category in one way.")
            return
