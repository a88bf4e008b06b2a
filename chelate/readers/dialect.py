"""How lines of text divide into cells. The planner uses it too, so it imports nothing heavy."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

SPACES = " "
"""The delimiter of a file whose cells are set apart by any run of blanks."""
NO_DELIMITER = "\x1f"
"""The delimiter of a file with one column."""
NUMBER = re.compile(r"[-+−]?(?:\d[\d.,'’\u00a0\u202f]*|[.,]\d+)(?:[eEdD][-+]?\d+)?")

# In order of preference: the commas of `1,5;2,5` are as regular as its semicolons.
_DELIMITERS = ["\t", ";", "|", ",", SPACES]
_WORD = re.compile(r'"([^"]*)"|(\S+(?: [(\[][^)\]]{1,20}[)\]])?)')
_MOST_OPEN_QUOTES = 50

csv.field_size_limit(2**31 - 1)


class Row(NamedTuple):
    number: int
    """Its first line, or its row in a sheet."""
    cells: list[str]
    open_quote: bool = False

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith(("#", "%", "//", "!"))


def split(lines: Sequence[str], delimiter: str, first: int = 1) -> Iterator[Row]:
    """The rows that hold anything. `lines` keep their ends, and the first has number `first`."""
    if delimiter == SPACES:
        rows: Iterator[Row] = (
            Row(number, [quoted or bare for quoted, bare in _WORD.findall(line)])
            for number, line in enumerate(lines, first)
        )
    else:
        rows = _split_quoted(lines, delimiter, first)
    return (row for row in rows if any(row.cells))


def _split_quoted(lines: Sequence[str], delimiter: str, first: int) -> Iterator[Row]:
    """A quote that never closes spoils its own line, and does not swallow the later ones."""
    start = 0
    for _ in range(_MOST_OPEN_QUOTES):
        offset = start
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
        for cells in reader:
            end = offset + reader.line_num
            runs_on = end > start + 1 or (end == len(lines) and lines[start].count('"') % 2)
            if runs_on and not _well_quoted(lines[start:end], delimiter):
                break
            yield Row(first + start, [cell.strip() for cell in cells])
            start = end
        else:
            return
        yield Row(first + start, [lines[start].strip()], open_quote=True)
        start += 1
    for number, line in enumerate(lines[start:], first + start):
        yield next(_split_quoted([line], delimiter, number))


def _well_quoted(lines: Sequence[str], delimiter: str) -> bool:
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True


def regular_rows(rows: Sequence[Row]) -> list[Row]:
    """The rows of the commonest width above one."""
    wide = [row for row in rows if len(row.cells) > 1]
    widths = Counter(len(row.cells) for row in wide if not row.is_comment)
    width = max(widths, key=widths.__getitem__, default=0)
    return [row for row in wide if len(row.cells) == width]


def share_of_numbers(rows: Sequence[Row]) -> float:
    cells = [cell for row in rows for cell in row.cells if cell]
    return sum(NUMBER.fullmatch(cell) is not None for cell in cells) / max(len(cells), 1)


def find_delimiter(lines: Sequence[str]) -> str:
    """The delimiter that gives the most rows of one width."""
    text = "".join(lines)
    content = [line.strip() for line in lines if line.strip()]
    if len(content) > 1 and _one_column_of_decimal_commas(content):
        return NO_DELIMITER
    best, most = NO_DELIMITER, 0
    for delimiter in _DELIMITERS:
        if delimiter not in text or most >= len(content):
            continue
        rows = list(split(lines, delimiter))
        regular = regular_rows(rows)
        if len(regular) > most and _divides(delimiter, rows, regular):
            best, most = delimiter, len(regular)
    return best


def _one_column_of_decimal_commas(lines: Sequence[str]) -> bool:
    named = not re.search(r"[,;\t]", lines[0]) and not lines[0].startswith("#")
    return named and all(re.fullmatch(r"-?\d+(,\d+)?([eE][-+]?\d+)?|NA", x) for x in lines[1:])


def _divides(delimiter: str, rows: Sequence[Row], regular: Sequence[Row]) -> bool:
    """Whether it sets cells apart, and does not merely occur in some of them."""
    undivided = sum(len(row.cells) == 1 and not row.is_comment for row in rows)
    numbers = share_of_numbers(regular[-20:])
    if delimiter == SPACES:
        stray = any(re.search(r"[,;|]$|;", cell) for cell in regular[-1].cells)
        labels = undivided > 0 and len(regular[0].cells) == 2 and numbers <= 0.5
        return numbers > 0.1 and len(regular) > undivided and not stray and not labels
    return len(rows[0].cells) > 1 or len(regular) > undivided or numbers >= 0.5
