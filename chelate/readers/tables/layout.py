"""Finds the table among a file's rows: under its titles and header, and above its footnotes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from chelate.errors import Unverifiable
from chelate.gates.finding import Severity
from chelate.readers.dialect import NUMBER, Row, regular_rows
from chelate.readers.tables.cells import Block, Conventions, Remark, place
from chelate.readers.tables.header import (
    BELOW_DETECTION,
    HeaderSearch,
    has_repeats,
    is_value,
    text_of,
)

_FOOTNOTE = re.compile(
    r"[#*†‡©]|(notes?|sources?|abbreviations?|注|备注|(数据|资料)?来源)\s*[:：.]|\(\d+ rows?\)",
    re.I,
)
_SUMMARY = re.compile(
    r"((grand )?totals?|sum(me)?|mean|average|median|s\.d\.|st\.? ?dev|合计|总计|平均值?)[:：]?",
    re.I,
)
_SET_HEADER = "If that is wrong, set `header` to the header's number."
_MOST_FOOTNOTES = 100


@dataclass
class Layout:
    path: str
    unit: str
    totals: bool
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
            for _ in range(0 if self.totals else _summaries(body)):
                row = body.pop()
                message = f'"{text_of(row)[:60]}" sums the table up, and is not read as data'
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
        # A list, since polars would stack a generator's columns a thousand at a time.
        frame = pl.DataFrame(
            [
                pl.Series(name, [cell or None for cell in column], pl.String)
                for name, column in zip(self.names, columns, strict=True)
            ]
        )
        numbers = pl.Series([row.number for row in data], dtype=pl.Int64)
        return Block(frame, numbers, remarks, {row.number: text_of(row) for row in notes})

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
        numbered = bool(body) and is_value(body[0].cells[0])  # So a row of words is no data.
        for index in range(len(body) - 1, max(len(body) - _MOST_FOOTNOTES, 0), -1):
            row = body[index]
            opening = next(cell for cell in row.cells if cell)
            marked = bool(_FOOTNOTE.match(opening)) and not BELOW_DETECTION.fullmatch(opening)
            short = len(row.cells) < self.narrowest
            sparse = short or (row.filled == 1 and width > 1)
            worded = marked and " " in opening and not any(map(is_value, row.cells[1:]))
            if is_value(opening) or not (sparse or worded or numbered):
                break
            apart = row.number > body[index - 1].number + 1
            sentence = row.filled == 1 and len(opening.split()) >= 5
            wordy = sparse or worded or not any(map(is_value, row.cells))
            if wordy and (marked or apart or sentence):
                end = index
        return end


def find_layout(
    rows: Sequence[Row], path: str, unit: str, conventions: Conventions, delimiter: str = ""
) -> Layout:
    """`rows` are the first that hold anything."""
    layout, header = Layout(path, unit, conventions.totals), conventions.header
    if header is None:
        search = HeaderSearch(rows, regular_rows(rows) or rows)
        headers, layout.start = search.run()
        layout.remarks += [layout.remark("warning", *a, _SET_HEADER) for a in search.assumptions]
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
    _name_columns(layout, _labels(layout, headers, below, delimiter), below)
    return layout


def _labels(
    layout: Layout, headers: Sequence[Row], body: Sequence[Row], delimiter: str
) -> list[str]:
    if not headers:
        return []
    labels = headers[0].cells
    if len(headers) > 1 and has_repeats(headers[0]):
        # The upper row names groups of columns, such as PASCO's runs.
        pairs = zip(headers[1].cells, labels, strict=False)
        return [f"{name} {group}".strip() for name, group in pairs]
    if body and len(body[0].cells) == len(labels) + 1 and all(row.cells[-1] for row in body):
        firsts = [row.cells[0] for row in body]
        counted = firsts == [str(number + 1) for number in range(len(firsts))]
        # Between commas, the extra cell could also be the half of a number such as 1,5.
        named = delimiter != "," and len(set(firsts)) == len(firsts)
        if len(body) > 1 and (counted or named or not any(map(is_value, firsts))):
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
