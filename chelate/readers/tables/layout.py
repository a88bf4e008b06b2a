"""Finds the table among a file's rows: under its titles and header, and above its footnotes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

import polars as pl

from chelate.errors import Unverifiable
from chelate.gates.finding import Severity
from chelate.readers.dialect import NUMBER, Row, regular_rows
from chelate.readers.tables.cells import Block, Remark, place
from chelate.readers.tables.spellings import MISSING

_DATE_OR_TIME = re.compile(r"\d{1,4}[-/.:]\d{1,2}[-/.:]\d{1,4}([ T]\d[\d:.+\-Z APM]*)?")
_BELOW_DETECTION = re.compile(r"[<>≤≥].*|n\.?d\.?|bdl|lod|loq|missing|unknown|#.*[!?]", re.I)
_FOOTNOTE = re.compile(
    r"[#*†‡©]|(notes?|sources?|abbreviations?|注|备注|(数据|资料)?来源)\s*[:：.]|\(\d+ rows?\)",
    re.I,
)
_SUMMARY = re.compile(
    r"((grand )?totals?|sum(me)?|mean|average|median|s\.d\.|st\.? ?dev|合计|总计|平均值?)[:：]?",
    re.I,
)
_SET_HEADER = "If that is wrong, set `header` to the header's number."
_MOST_HEADER_ROWS = 3
_MOST_SETTINGS = 40
_MOST_FOOTNOTES = 50


@dataclass
class Layout:
    path: str
    unit: str
    names: list[str] = field(default_factory=list)
    unnamed: set[str] = field(default_factory=set)
    header: Row | None = None
    start: int = 1
    """The first line or row that can be data."""
    narrowest: int = 0
    """How many cells a row needs: it may leave out empty columns without a name at the end."""
    remarks: list[Remark] = field(default_factory=list)

    def remark(self, severity: Severity, rule: str, message: str, row: Row, hint: str) -> Remark:
        return Remark(severity, rule, message, place(self.path, self.unit, row.number), hint)

    def block(self, rows: Sequence[Row], *, first: bool, last: bool) -> Block:
        """Sort rows into data, notes and remarks."""
        width = len(self.names)
        notes = [r for r in rows if r.number < self.start and r != self.header] if first else []
        body = [row for row in rows if row.number >= self.start]
        remarks = list(self.remarks) if first else []
        if last:
            end = self._end_of_data(body)
            body, notes = body[:end], notes + body[end:]
            for _ in range(_summaries(body)):
                row = body.pop()
                message = f'"{_text(row)[:60]}" sums the table up, and is not read as data'
                hint = "If it is data, give it another label."
                remarks.append(self.remark("warning", "total-row", message, row, hint))
        data: list[Row] = []
        for row in body:
            if row.cells[0].startswith("#") and (len(row.cells) != width or row.filled == 1):
                notes.append(row)
            elif remark := self._fault(row):
                remarks.append(remark)
            else:
                data.append(row)
        padded = (row.cells[:width] + [""] * (width - len(row.cells)) for row in data)
        columns = list(zip(*padded, strict=True)) or [()] * width
        frame = pl.DataFrame(
            pl.Series(name, [cell or None for cell in column], pl.String)
            for name, column in zip(self.names, columns, strict=True)
        )
        numbers = pl.Series([row.number for row in data], dtype=pl.Int64)
        return Block(frame, numbers, remarks, {row.number: _text(row) for row in notes})

    def _fault(self, row: Row) -> Remark | None:
        width = len(self.names)
        if row.open_quote:
            message = "a quotation mark opens a cell and never closes it"
            return self.remark("error", "unreadable-row", message, row, "Close or remove it.")
        if len(row.cells) < self.narrowest or any(row.cells[width:]):
            message = f"this row has {len(row.cells)} cells, and the table has {width} columns"
            hint = (
                "Put quotation marks around a cell that holds the delimiter."
                if len(row.cells) > width
                else "Write a delimiter for each empty cell, and see if the file was cut short."
            )
            return self.remark("error", "unreadable-row", message, row, hint)
        if self.header and width > 1 and row.cells == self.header.cells:
            message = "this row repeats the header, and is not read as data"
            return self.remark("warning", "repeated-header", message, row, "Delete the row.")
        return None

    def _end_of_data(self, body: Sequence[Row]) -> int:
        """A last row that was cut short must not pass for a footnote, so one needs a sign."""
        width, end = len(self.names), len(body)
        for index in range(len(body) - 1, max(len(body) - _MOST_FOOTNOTES, 0), -1):
            row = body[index]
            opening = next(cell for cell in row.cells if cell)
            marked = bool(_FOOTNOTE.match(opening)) and not _BELOW_DETECTION.fullmatch(opening)
            short = len(row.cells) < self.narrowest
            sparse = short or (row.filled == 1 and width > 1)
            worded = marked and " " in opening and not any(map(_is_value, row.cells[1:]))
            if _is_value(opening) or not (sparse or worded):
                break
            apart = row.number > body[index - 1].number + 1
            if marked or apart or (row.filled == 1 and len(opening.split()) >= 5):
                end = index
        return end


def find_layout(rows: Sequence[Row], path: str, unit: str, header: int | None) -> Layout:
    """`rows` are the first that hold anything, and `header` is the user's word on it."""
    layout = Layout(path, unit)
    body = regular_rows(rows) or list(rows)
    if header is None:
        headers, layout.start = _Search(layout, rows, body).run()
    else:
        headers, layout.start = [row for row in rows if row.number == header], header + 1
        if header and not headers:
            raise Unverifiable(
                f"`header` is {header}, but that {unit} is empty or too far down",
                place(path, unit, header),
                rule="header",
            )
    below = [row for row in rows if row.number >= layout.start]
    below = regular_rows(below) or below
    layout.header = headers[0] if headers else None
    _name_columns(layout, _labels(layout, headers, below), below)
    return layout


class _Search:
    """Tells a header from data by the columns that, further down, hold numbers or dates."""

    def __init__(self, layout: Layout, rows: Sequence[Row], body: Sequence[Row]) -> None:
        self.layout, self.rows = layout, rows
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
            if not _has_repeats(first):
                message = f'"{_text(row)}" is read as part of the header, and not as data'
                self._warn("header", message, row)
        return [first, *further], [first, *further][-1].number + 1

    def _warn(self, rule: str, message: str, row: Row) -> None:
        self.layout.remarks.append(self.layout.remark("warning", rule, message, row, _SET_HEADER))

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
        return len(row.cells) == self.width and bool(cells) and all(map(_is_value, cells))

    def _is_label(self, row: Row) -> bool:
        cells = self._numeric_cells(row)
        values = any(_is_value(cell) or _BELOW_DETECTION.fullmatch(cell) for cell in cells)
        return len(row.cells) == self.width and bool(cells) and not values

    def _is_title(self, row: Row, following: Sequence[Row]) -> bool:
        """A row with words in it that is narrower than the header under it."""
        if not following or len(following[0].cells) != self.width:
            return False
        under = following[0]
        narrower = len(row.cells) != self.width or row.filled < under.filled - 1
        return narrower and self._is_label(under) and not _has_repeats(under)

    def _is_scale(self, row: Row, following: Sequence[Row]) -> bool:
        """A header of years, doses or wavelengths, after a name for the rows."""
        if row.cells[0] == "":
            return all(other.cells[0] for other in following)
        cells = self._numeric_cells(row)
        if all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells) and len(cells) > 1:
            return True
        ordered = _rises(cells) and not any(_rises(self._numeric_cells(r)) for r in following)
        counted = cells == [str(index) for index in range(len(cells))]
        return len(cells) > 2 and ordered and (counted or not _is_value(row.cells[0]))

    def _after_settings(self, full: Sequence[Row]) -> int:
        """Skip an instrument's settings, which can be as wide as a narrow table."""
        for index, row in enumerate(full[1:_MOST_SETTINGS], 1):
            above, below = full[:index], full[index + 1 :]
            if not (self._is_label(row) and any(map(self._is_data, below[:_MOST_HEADER_ROWS]))):
                continue
            apart = row.number > above[-1].number + 1 and row.cells != full[0].cells
            pairs = self.numeric == [0, 1] and self.width == 2 and self._is_data(below[0])
            pairs = pairs and not _has_repeats(above[-1])
            ragged = len(above[-1].cells) != self.width
            data = sum(map(self._is_data, above))
            if (apart or ragged or pairs) and data < len(below) and not _units([row]):
                if data:
                    message = f"the {self.layout.unit}s above this header are not read as data"
                    self._warn("header", message, row)
                return index
        return 0

    def _without_header(self, first: Row) -> tuple[list[Row], int]:
        above = [row for row in self.rows if row.number < first.number]
        if above and above[-1].is_comment:
            # NumPy and gnuplot write the header as a comment.
            opening, *rest = above[-1].cells
            cells = [opening.lstrip("#%/! "), *rest]
            cells = cells[1:] if len(cells) > self.width and not cells[0] else cells
            if len(cells) == self.width and not any(map(_is_value, cells)):
                return [Row(above[-1].number, cells)], above[-1].number + 1
        elif above and len(above[-1].cells) == self.width and above[-1].filled > 1:
            return [above[-1]], above[-1].number + 1
        # Rows above the first full one are data too, if they hold values in the right places.
        first = next((row for row in above if self._is_data(row)), first)
        message = "there is no header, so the columns are named column_1, column_2 and so on"
        self._warn("no-header", message, first)
        return [], first.number


def _labels(layout: Layout, headers: Sequence[Row], body: Sequence[Row]) -> list[str]:
    if not headers:
        return []
    labels = headers[0].cells
    if len(headers) > 1 and _has_repeats(headers[0]):
        # The upper row names groups of columns, such as PASCO's runs.
        pairs = zip(headers[1].cells, labels, strict=False)
        return [f"{name} {group}".strip() for name, group in pairs]
    if body and len(body[0].cells) == len(labels) + 1 and all(row.cells[-1] for row in body):
        firsts = [row.cells[0] for row in body]
        counted = firsts == [str(number + 1) for number in range(len(firsts))]
        if len(body) > 1 and (counted or not any(map(_is_value, firsts))):
            message = "the header is one cell short, so the first column is read as row names"
            hint = "Give the first column a name."
            layout.remarks.append(layout.remark("warning", "header", message, headers[0], hint))
            return ["", *labels]
    return labels


def _name_columns(layout: Layout, labels: list[str], body: Sequence[Row]) -> None:
    labels = [" ".join(label.split()) for label in labels]
    width = len(body[0].cells) if body else 0
    if not labels or not any(any(row.cells[len(labels) :]) for row in body):
        labels += [""] * (width - len(labels))
    named = [index + 1 for index, label in enumerate(labels) if label]
    layout.narrowest = max(named, default=len(labels))
    taken, uses = set(labels), Counter[str]()
    for position, label in enumerate(labels, 1):
        name = stem = label or f"column_{position}"
        while name in taken and (uses[stem] or not label):
            uses[stem] += 1
            name = f"{stem}_{uses[stem]}"
        uses[stem] = uses[stem] or 1
        taken.add(name)
        layout.names.append(name)
        if not label:
            layout.unnamed.add(name)
    if layout.header and (repeated := [label for label in uses if uses[label] > 1]):
        message = f"more than one column is named {', '.join(repeated[:5])}"
        hint = "Give each its own name. Until then, the later ones end in _2, _3 and so on."
        layout.remarks.append(
            layout.remark("warning", "duplicate-name", message, layout.header, hint)
        )


def _summaries(body: Sequence[Row]) -> int:
    """How many rows at the end hold only a word such as "Total" and numbers."""

    def is_summary(row: Row) -> bool:
        words = [cell for cell in row.cells if cell and not NUMBER.fullmatch(cell)]
        if len(words) != 1 or row.filled < 2 or not _SUMMARY.fullmatch(words[0]):
            return False
        return sum(words[0] in other.cells for other in body) == 1  # Or else it is a category.

    count = 0
    while count < min(len(body) // 3, 5) and is_summary(body[-1 - count]):
        count += 1
    return count


def _is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or _DATE_OR_TIME.fullmatch(cell))


def _holds_values(column: Sequence[str]) -> bool:
    present = [cell for cell in column if cell not in MISSING]
    return sum(map(_is_value, present)) > len(present) * 0.6


def _is_rule(row: Row) -> bool:
    """A line drawn under the header."""
    return all(re.fullmatch(r"[-=+: ]{3,}", cell) for cell in row.cells if cell)


def _has_repeats(row: Row) -> bool:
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


def _text(row: Row) -> str:
    return " ".join(cell for cell in row.cells if cell)[:200]
