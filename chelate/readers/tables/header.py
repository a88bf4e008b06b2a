"""Finds a table's header, under titles and an instrument's settings."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile

from chelate.readers.dialect import NUMBER, Row
from chelate.readers.tables.spellings import MISSING

_DATE_OR_TIME = re.compile(r"\d{1,4}[-/.:]\d{1,2}[-/.:]\d{1,4}([ T]\d[\d:.+\-Z APM]*)?")
BELOW_DETECTION = re.compile(r"[<>≤≥].*|n\.?d\.?|bdl|lod|loq|missing|unknown|#.*[!?]", re.I)
_MOST_HEADER_ROWS = 3
_MOST_SETTINGS = 40


class HeaderSearch:
    """Tells a header from data by the columns that, further down, hold numbers or dates."""

    def __init__(self, rows: Sequence[Row], body: Sequence[Row]) -> None:
        self.rows = rows
        self.assumptions: list[tuple[str, str, Row]] = []
        """For each, a rule, a message and the row."""
        self.width = len(body[0].cells)
        lower = body[len(body) // 2 :][-30:] if len(body) > 1 else []
        columns = list(zip(*(row.cells for row in lower), strict=False))
        self.used = sum(any(column) for column in columns) or body[0].filled
        self.numeric = [index for index, column in enumerate(columns) if _holds_values(column)]

    def run(self) -> tuple[list[Row], int]:
        """The header's rows, and the number at which the data starts."""
        full = [row for row in self.rows if self._is_full(row)] or list(self.rows)
        full = full[self._after_settings(full) :]
        first = full[0]
        if self._is_data(first) and not self._is_scale(first, full[1:2]):
            return self._without_header(first)
        if self._is_title(first, full[1:3]):
            first, full = full[1], full[1:]
        further = list(takewhile(self._is_label, self._under(first)))
        if len(further) >= _MOST_HEADER_ROWS or (len(self.numeric) < 2 and not _units(further)):
            further = []
        further = further or list(takewhile(_is_rule, self._under(first)[:1]))
        for row in further:
            if not has_repeats(first):
                message = f'"{text_of(row)}" is read as part of the header, and not as data'
                self.assumptions.append(("header", message, row))
        return [first, *further], [first, *further][-1].number + 1

    def _under(self, row: Row) -> list[Row]:
        return [other for other in self.rows if other.number > row.number][:_MOST_HEADER_ROWS]

    def _is_full(self, row: Row) -> bool:
        # "#", "# of eggs" and "% cover" can be names, but only in a row as wide as the table.
        commented = row.is_comment and len(row.cells) != self.width
        if commented or re.match("# (?!of )|##", row.cells[0]):
            return False
        # The header over row names has nothing in their place.
        corner = not row.cells[0] and len(row.cells) == self.width == self.used
        return row.filled + corner > self.used / 2

    def _numeric_cells(self, row: Row) -> list[str]:
        cells = [row.cells[index] for index in self.numeric if index < len(row.cells)]
        return [cell for cell in cells if cell not in MISSING]

    def _is_data(self, row: Row) -> bool:
        cells = self._numeric_cells(row)
        return len(row.cells) == self.width and bool(cells) and all(map(is_value, cells))

    def _is_label(self, row: Row) -> bool:
        cells = self._numeric_cells(row)
        values = any(is_value(cell) or BELOW_DETECTION.fullmatch(cell) for cell in cells)
        return len(row.cells) == self.width and bool(cells) and not values

    def _is_title(self, row: Row, following: Sequence[Row]) -> bool:
        """A row that is narrower than the header under it, or a sentence that commas split."""
        if not following or len(following[0].cells) != self.width:
            return False
        under = following[0]
        narrower = len(row.cells) != self.width or row.filled < under.filled - 1
        sentence = len(row.cells[0].split()) > 2 and any(map(is_value, row.cells))
        return (narrower or sentence) and self._is_label(under) and not has_repeats(under)

    def _is_scale(self, row: Row, following: Sequence[Row]) -> bool:
        """A header of years, doses or wavelengths, after a name for the rows."""
        if row.cells[0] == "":
            return all(other.cells[0] for other in following)
        cells = self._numeric_cells(row)
        if all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells) and len(cells) > 1:
            return True
        ordered = _rises(cells) and not any(_rises(self._numeric_cells(r)) for r in following)
        counted = cells == [str(index) for index in range(len(cells))]
        return len(cells) > 2 and ordered and (counted or not is_value(row.cells[0]))

    def _after_settings(self, full: Sequence[Row]) -> int:
        """Skip an instrument's settings, which can be as wide as a narrow table."""
        if self.width == 2 and self.numeric == [0, 1]:
            # Pairs of a name and a value can run straight into the data, with no header.
            start = next((index for index, row in enumerate(full) if self._is_data(row)), 0)
            if start > _MOST_HEADER_ROWS and any(map(is_value, full[start - 1].cells[1:])):
                return start
        for index, row in enumerate(full[1:_MOST_SETTINGS], 1):
            above, below = full[:index], full[index + 1 :]
            if not (self._is_label(row) and any(map(self._is_data, below[:_MOST_HEADER_ROWS]))):
                continue
            apart = row.number > above[-1].number + 1 and row.cells != full[0].cells
            pairs = self.numeric == [0, 1] and self.width == 2 and self._is_data(below[0])
            pairs = pairs and not has_repeats(above[-1])
            ragged = len(above[-1].cells) != self.width
            data = sum(map(self._is_data, above))
            if (apart or ragged or pairs) and data < len(below) and not _units([row]):
                if data:
                    message = "what stands above this header is not read as data"
                    self.assumptions.append(("header", message, row))
                return index
        return 0

    def _without_header(self, first: Row) -> tuple[list[Row], int]:
        above = [row for row in self.rows if row.number < first.number]
        if above and above[-1].is_comment:
            # NumPy and gnuplot write the header as a comment.
            opening, *rest = above[-1].cells
            cells = [opening.lstrip("#%/! "), *rest]
            cells = cells[1:] if len(cells) > self.width and not cells[0] else cells
            if len(cells) == self.width and not any(map(is_value, cells)):
                return [Row(above[-1].number, cells)], above[-1].number + 1
        elif (
            above
            and len(above[-1].cells) == self.width
            and above[-1].filled > 1
            and not any(map(is_value, above[-1].cells))
        ):
            return [above[-1]], above[-1].number + 1
        # Rows above the first full one are data too, if they hold values in the right places.
        first = next((row for row in above if self._is_data(row)), first)
        message = "there is no header, so the columns are named column_1, column_2 and so on"
        self.assumptions.append(("no-header", message, first))
        return [], first.number


def is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or _DATE_OR_TIME.fullmatch(cell))


def _holds_values(column: Sequence[str]) -> bool:
    present = [cell for cell in column if cell not in MISSING]
    return sum(map(is_value, present)) > len(present) * 0.6


def _is_rule(row: Row) -> bool:
    """A line drawn under the header."""
    return all(re.fullmatch(r"[-=+: ]{3,}", cell) for cell in row.cells if cell)


def has_repeats(row: Row) -> bool:
    """Whether most of its names are shared, as those of groups of columns are."""
    return row.filled > 1 and len(set(row.cells) - {""}) <= row.filled / 2


def _units(rows: Sequence[Row]) -> bool:
    cells = [cell for row in rows for cell in row.cells if cell]
    unit = r"[(\[].*[)\]]|[kmµμnc]?(s|m|g|V|A|Hz|Pa|N|K|W|L)|°?[CF]|%|min|h|sec|deg|a\.u\."
    return bool(cells) and all(re.fullmatch(unit, cell) for cell in cells)


def _rises(cells: Sequence[str]) -> bool:
    """Whether these are numbers that go up in equal steps."""
    try:
        steps = {round(float(b) - float(a), 6) for a, b in pairwise(cells)}
    except ValueError:
        return False
    return len(steps) == 1 and steps.pop() > 0


def text_of(row: Row) -> str:
    return " ".join(cell for cell in row.cells if cell)[:200]
