"""The ways in which people write numbers, dates and missing values, and which one a column uses."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import polars as pl

from chelate.gates.finding import Severity
from chelate.readers.dialect import NUMBER

_FORMULA_ERRORS = "#DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC! #ERROR!".split()
_FORMULA_ERRORS += [f"Err:{code}" for code in range(501, 541)]  # LibreOffice's.
NO_VALUE = ["", *"NA N/A n/a #N/A <NA> NaN nan NAN NaT NULL null".split(), *_FORMULA_ERRORS]
MISSING = frozenset([*NO_VALUE, "na", "N.A.", "n.a.", "None", "none", r"\N", *"-–—.?", "--", "---"])
"""What stands for a missing number or date. Among words, only `NO_VALUE` does."""

# As a Chinese keyboard types them. Its comma is left out, since that separates the items of a list.
NARROWED = dict(zip("０１２３４５６７８９．＋－／：％", "0123456789.+-/:%", strict=True))

_GROUP = r"['’ \u00a0\u202f]"
_EXPONENT = r"([eEdD][-+−]?[0-9]+)?"
_CLOCK = r"[ T][0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.,][0-9]+)?)?"
_EITHER = r"[-+−]?([1-9][0-9]{0,2}MARK[0-9]{3}|[0-9]+)"


class Doubt(NamedTuple):
    """What to say of a column's first cell that matches `sign`. That cell fills `message`."""

    severity: Severity
    rule: str
    sign: str
    message: str
    hint: str


def _ambiguous(what: str, hint: str) -> Doubt:
    message = f'in "{{}}" {what}, so the column is left as text'
    return Doubt("unchecked", "ambiguous", r"[-/.,－／．]\d", message, hint)


_NA_AS_CODE = Doubt(
    "warning",
    "na-as-text",
    r"^\s*NA\s*$",
    '"{}" is read as a code like the others here, and not as a missing value',
    "Leave the cell empty if the value is missing.",
)
FAILED_FORMULA = Doubt(
    "warning",
    "formula-error",
    f"^(?:{'|'.join(_FORMULA_ERRORS).replace('?', '[?]')})",
    "a formula gave {}, so this cell and any like it are missing",
    "Mend the formula in the spreadsheet.",
)
_FRACTION = Doubt(
    "warning",
    "percent",
    "[%％]",
    '"{}" and the rest are read as fractions, so 100% is 1',
    "Give bounds as fractions too, or move the % sign to the header.",
)


@dataclass(frozen=True)
class Spelling:
    pattern: str
    """Matches every value so written, in Python and in polars."""
    parse: Callable[[pl.Expr], pl.Expr]
    """Gives null for a value that is not so written."""
    doubt: Doubt | None = None
    direct: bool = False
    """Whether `parse` needs no `pattern`, and can be tried before blanks are stripped."""

    def read(self, cells: pl.Expr) -> pl.Expr:
        if self.direct:
            return self.parse(cells)
        return self.parse(pl.when(cells.str.contains(f"^(?:{self.pattern})$")).then(cells))

    def admits(self, cell: str) -> bool:
        return re.fullmatch(self.pattern, cell) is not None


def _integer(cells: pl.Expr) -> pl.Expr:
    return cells.cast(pl.Int64, strict=False)


def _float(cells: pl.Expr) -> pl.Expr:
    return cells.cast(pl.Float64, strict=False)


def _unless_code(cells: pl.Expr) -> pl.Expr:
    """`02134` is a postcode or an identifier, whose zero counts. `007` may be a day."""
    return pl.when(~cells.str.starts_with("0") | (cells.str.len_bytes() < 5)).then(_integer(cells))


def _grouped(decimal: str) -> list[Spelling]:
    """Whole numbers, then any numbers, that may have marks between their thousands."""
    mark = f"(?:{_GROUP}|{'[.]' if decimal == ',' else ','})"
    whole = rf"(?:[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{2,3}})*{mark}[0-9]{{3}}|[0-9]+)"
    fraction = rf"[{decimal}][0-9]"

    def plain(cells: pl.Expr) -> pl.Expr:
        bare = cells.str.replace_all(mark, "")
        return bare.str.replace_many([",", "−", "D", "d"], [".", "-", "e", "e"])

    number = rf"[-+−]?(?:(?:{whole}(?:{fraction}*)?|{fraction}+){_EXPONENT}|[iI]nf)"
    return [
        Spelling(rf"[-+−]?{whole}", lambda cells: _integer(plain(cells))),
        Spelling(number, lambda cells: _float(plain(cells))),
    ]


def _percent(number: Spelling) -> Spelling:
    """The fraction that the spreadsheet held. An exponent, unlike a division, is exact."""
    return Spelling(
        rf"(?:{number.pattern})\s?%",
        lambda cells: number.parse(cells.str.replace(r"\s?%", "e-2")),
        _FRACTION,
    )


def _money(sign: str, number: Spelling) -> Spelling:
    return Spelling(
        f"-?[{sign}](?:{number.pattern})",
        lambda cells: number.parse(cells.str.replace(f"[{sign}]", "")),
    )


def _either(mark: str) -> Spelling:
    what = f"the {'comma' if mark == ',' else 'point'} could mark decimals or thousands"
    doubt = _ambiguous(what, 'Set `decimal` to "." or ",".')
    return Spelling(_EITHER.replace("MARK", f"[{mark}]"), lambda cells: cells, doubt)


def _moments(pattern: str, *formats: str) -> Iterator[Spelling]:
    """A date in one of `formats`, and then the same with a time of day."""

    def day(cells: pl.Expr) -> pl.Expr:
        bare = cells.str.strip_suffix(" 00:00:00")
        return pl.coalesce(bare.str.to_date(form, strict=False) for form in formats)

    def moment(cells: pl.Expr) -> pl.Expr:
        clocks = [" %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", ""]
        bare = cells.str.replace(r"([0-9])T", "$1 ").str.replace(r"(:[0-9]{2}),", "$1.")
        return pl.coalesce(
            bare.str.to_datetime(form + clock, time_unit="us", strict=False)
            for form in formats
            for clock in clocks
        )

    yield Spelling(f"(?:{pattern})(?: 00:00:00)?", day)
    yield Spelling(f"(?:{pattern})(?:{_CLOCK}(?: [AaPp][Mm])?)?", moment)


def _iso_date(cells: pl.Expr) -> pl.Expr:
    """The length keeps `01-02-24` from being read as a day of the year 1."""
    days = cells.str.to_date("%Y-%m-%d", strict=False, cache=False)  # The cache is slower.
    return pl.when(cells.str.len_bytes() == 10).then(days)


def _zoned(cells: pl.Expr) -> pl.Expr:
    bare = cells.str.replace(" ?UTC$", "Z").str.replace(" ", "T")
    return bare.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="us", strict=False)


def _dates(order: str | None) -> Iterator[Spelling]:
    iso = "[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}"
    yield Spelling("[0-9]{4}-[0-9]{2}-[0-9]{2}", _iso_date, direct=True)
    yield from _moments(iso, "%Y-%m-%d")
    yield Spelling(f"{iso}{_CLOCK}(?:Z| ?UTC|[-+][0-9:]{{2,5}})", _zoned)
    year_first = "[0-9]{4}[/.年][0-9]{1,2}[/.月][0-9]{1,2}日?"
    yield from _moments(year_first, "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日")
    for digits, year in (("[0-9]{4}", "%Y"), ("[0-9]{2}", "%y")):
        if order != "mdy":
            yield from _moments(f"[0-9]{{1,2}}[.][0-9]{{1,2}}[.]{digits}", f"%d.%m.{year}")
        if order is None:
            month = "(?:0?[1-9]|1[0-2])"
            pattern = f"{month}[-/]{month}[-/]{digits}(?:{_CLOCK}(?: [AaPp][Mm])?)?"
            doubt = _ambiguous(
                "the day could come first or second", 'Set `dates` to "dmy" or "mdy".'
            )
            yield Spelling(pattern, lambda cells: cells, doubt)
        for way in [order] if order else ["dmy", "mdy"]:
            formats = (f"%{way[0]}{mark}%{way[1]}{mark}{year}" for mark in "/-.")
            yield from _moments(f"[0-9]{{1,2}}[-/.][0-9]{{1,2}}[-/.]{digits}", *formats)
        named = (
            f"[0-9]{{1,2}}[- ]?[A-Za-z]{{3,9}}[- ]?{digits}|[A-Za-z]{{3,9}} [0-9]{{1,2}},? {digits}"
        )
        forms = ["%d-%B-", "%d %B ", "%d%B", "%B %d, ", "%B %d "]
        yield from _moments(named, *(form + year for form in forms))


def _text(cells: pl.Expr) -> pl.Expr:
    return cells.str.strip_chars().replace(NO_VALUE, None)


EMPTY = Spelling("", lambda cells: pl.when(False).then(cells), direct=True)
_TWO_LETTERS = Spelling("[A-Z]{2}", lambda cells: cells, _NA_AS_CODE)
"""Codes of countries, continents or species, among which `NA` is a value."""
TEXT = Spelling("(?s:.*)", _text, direct=True)


@cache
def spellings(decimal: str | None, semicolons: bool, dates: str | None) -> tuple[Spelling, ...]:
    """A column has the first of these that reads all of its values."""
    integer = Spelling("[-+]?[0-9]+", _unless_code, direct=True)
    digits = Spelling("[0-9]+", lambda cells: cells)
    point = Spelling(r"[-+]?([0-9.]+([eE][-+]?[0-9]+)?|(?i:inf|infinity))", _float, direct=True)
    if decimal == ",":
        numbers = [*_grouped(","), point, *_grouped(".")]
    else:
        doubtful = [] if decimal else [_either(mark) for mark in ",." if mark == "," or semicolons]
        numbers = [*doubtful, point, *_grouped("."), *_grouped(",")]
    marks = [decimal] if decimal else ",." if semicolons else ".,"
    numbers += [_percent(_grouped(mark)[1]) for mark in marks]
    if marks[0] == ".":
        numbers += [_money(sign, _grouped(".")[1]) for sign in "$£¥"]
    truth = Spelling("(?i:true|false)", lambda cells: cells.str.to_lowercase() == "true")
    return (EMPTY, integer, digits, *numbers, truth, *_dates(dates), _TWO_LETTERS, TEXT)


_SHOWS_DECIMALS = [
    (
        pl.first().str.contains(rf"^[-+−]?[0-9{other}]*[{mark}][0-9]+{_EXPONENT}$")
        & ~pl.first().str.contains(rf"^[-+−]?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}$")
    )
    .any()
    .alias(mark)
    for mark, other in (".,", ",.")
]


def non_numbers(cells: pl.Series) -> pl.Series:
    """Which cells of a column of text hold neither a number nor a sign that there is none."""
    number, cells = NUMBER.pattern.replace(r"\d", "[0-9]"), cells.str.replace_many(NARROWED)
    return ~cells.str.contains(f"^(?:{number})$") & ~cells.is_in(sorted(MISSING))


def decimal_mark(frame: pl.DataFrame) -> str | None:
    """The mark that the table's numbers show to be decimal, if they show just one."""
    if frame.is_empty():
        return None
    cells = pl.concat(frame.head(2000).get_columns(), rechunk=True)
    seen = cells.to_frame().select_seq(_SHOWS_DECIMALS).row(0, named=True)
    shown = [mark for mark in seen if seen[mark]]
    return shown[0] if len(shown) == 1 else None
