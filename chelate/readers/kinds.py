"""Which kinds of input a file is. The planner calls this, so it imports nothing heavy."""

import io
import json
import re
from pathlib import Path

from chelate.readers.dialect import (
    SPACES,
    Row,
    find_delimiter,
    regular_rows,
    share_of_numbers,
    split,
)

_SUFFIXES = {
    "document": ".md .markdown .qmd .rmd .tex .ltx .docx .ipynb .txt",
    "notebook": ".ipynb",
    "pdf": ".pdf",
    "bibliography": ".bib",
    "table": ".csv .tsv .tab .xlsx .xlsm .xls .ods .parquet",
    "json": ".json .jsonl .ndjson",
    "script": ".py .r .sh .bash .zsh .jl .m .js .pl .do .ipynb .qmd .rmd",
    "settings": ".toml .yaml .yml .ini .cfg .conf .env .pem .key",
    "image": ".png .jpg .jpeg .gif .svg .tif .tiff .webp .bmp .eps",
    "video": ".mp4 .mov .avi .mkv .webm .m4v",
    "mesh": ".obj .stl .ply .glb",
    "lab-capture": ".cap",
    "reactions": ".rsmi .smi",
    "dataset": ".h5 .hdf5 .h5ad .nc .npy .npz .mat .sav .dta .rds .rdata .feather .arrow .fits",
}
_BY_SUFFIX = {
    suffix: frozenset(kind for kind, listed in _SUFFIXES.items() if suffix in listed.split())
    for suffixes in _SUFFIXES.values()
    for suffix in suffixes.split()
}
KINDS = frozenset({*_SUFFIXES, "lab-export"})

_SETTINGS = re.compile(
    r"\.env(\..*)?|(((dev|test|docs?)[-_])?requirements[\w.-]*|constraints|runtime|apt|robots|cmake(lists|cache)"
    r"|licen[cs]e([-_.].*)?|copying|notice|authors|sources|top_level|entry_points)\.txt"
)
_INSTRUMENT_TEXT = (".txt", ".dat", ".log")
_DELIMITED = (".csv", ".tsv", ".tab")
_HEAD_BYTES = 8192
RUN_LABEL = re.compile(
    r"(?<!\w)(Run|Ensayo|Serie|Durchlauf|Mesure|运行) ?(#|Nr\.? ?|n° ?)(?P<number>\d{1,9})"
)
"""How PASCO's software marks a column's run."""
_PASCO = re.compile(rf'(\) |\A"?){RUN_LABEL.pattern}')
_PHYPHOX = re.compile(
    r"^\"?(Time|Zeit|t) \(s\)\"?[,;\t]\"?((Linear |Absolute )?Acceleration|Gyroscope"
    r"|Magnetic [Ff]ield|Gravity|Illuminance|Pressure \(hPa|Latitude|Sound pressure level"
    r"|[XYZ] \((m/s\^2|rad/s|.{1,2}T|hPa)\))",
    re.M,
)
# Not "cairo" as the producer alone: browsers and word processors print through it too.
_PLOTTER = re.compile(
    rb"/Creator ?\((?:\xfe\xff)?(?:(?i:matplotlib|gnuplot|matlab|inkscape|origin(?:lab|pro)?\b"
    rb"|graphpad|stata|graphviz|makie|adobe illustrator)|R\))"
)
_BEFORE_RECORDS = re.compile(r'\s*+(?:\{[^\[]*"(?:data|records|rows|results)"\s*+:\s*+)?\[\s*+')
_COLUMN = re.compile(r'[{,]\s*+"[^"]*+"\s*+:\s*+\[([^\[\]{}]*+)(\]\s*+|$)')


def kinds_of(file: Path) -> frozenset[str]:
    """By its name, and by its first few kilobytes where the name leaves it open."""
    if _SETTINGS.fullmatch(file.name.lower()):
        return frozenset({"settings"})
    suffix = file.suffix.lower()
    kinds = _BY_SUFFIX.get(suffix, frozenset())
    if "pdf" in kinds and _is_plot(file):
        return frozenset({"image"})
    if "json" in kinds:
        head = _head(file).lstrip()
        return kinds | {"table"} if _holds_records(head) or _holds_columns(head) else kinds
    if suffix not in (*_INSTRUMENT_TEXT, *_DELIMITED):
        return kinds
    head = _head(file)
    if suffix in _INSTRUMENT_TEXT and not _holds_rows(head, suffix):
        return kinds
    is_export = _PASCO.search(head, endpos=1000) or _PHYPHOX.search(head, endpos=1000)
    return frozenset({"table", "lab-export"} if is_export else {"table"})


def is_workbook(file: Path) -> bool:
    """The name is no guide: instruments write text as .xls, and people rename workbooks to .csv."""
    with file.open("rb") as stream:
        signature = stream.read(4)
    named = bool(signature) and file.suffix.lower() in (".xlsx", ".xlsm", ".ods")
    return named or signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def _head(file: Path) -> str:
    """Only ASCII matters here, so the true encoding does not."""
    try:
        with file.open("rb") as stream:
            data = stream.read(_HEAD_BYTES)
    except OSError:  # The skill that reads it will say why.
        return ""
    wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    return data.decode("utf-16" if wide else "utf-8-sig", errors="replace")


def _is_plot(file: Path) -> bool:
    """Whether a plotting program wrote the PDF. That is said near its start or its end."""
    try:
        with file.open("rb") as stream:
            head = stream.read(_HEAD_BYTES)
            stream.seek(max(file.stat().st_size - 4 * _HEAD_BYTES, 0))
            ends = (head + stream.read()).replace(b"\0", b"")
    except OSError:
        return False
    # A paper carries the credits of the figures within it, beside its own.
    paper = re.search(rb"PTEX\.|pdfTeX|LuaTeX|dvipdfm", ends)
    return not paper and 0 < len(_PLOTTER.findall(ends)) == ends.count(b"/Creator")


def _holds_records(head: str) -> bool:
    """A list or lines of mostly flat objects. Results and settings in JSON are not tables."""
    opening = _BEFORE_RECORDS.match(head)
    try:
        first, end = json.JSONDecoder().raw_decode(head, opening.end() if opening else 0)
    except (ValueError, RecursionError):
        return False
    if not isinstance(first, dict) or not (opening or head[end:].lstrip().startswith("{")):
        return False
    return 2 * sum(isinstance(value, dict | list) for value in first.values()) <= len(first)


def _holds_columns(head: str) -> bool:
    """An object of nothing but lists of one length, as far as can be seen."""
    columns, position = [], 0
    while column := _COLUMN.match(head, position):
        columns.append(column)
        position = column.end()
    lengths = {len(re.sub(r'"[^"]*"', "", each[1]).split(",")) for each in columns if each[2]}
    whole = head[position:].strip() == "}" and len(columns) > 1
    cut = position == len(head) and len(columns) > 0
    return (whole or cut) and len(lengths) <= 1 and min(lengths, default=3) >= 3


def _holds_rows(head: str, suffix: str) -> bool:
    """Whether it goes on as a table. A text that merely holds one is still a document."""
    lines = list(io.StringIO(head, newline=None))
    if len(lines) > 1 and not head.endswith("\n") and len(head) > _HEAD_BYTES // 4:
        lines.pop()  # It may have been cut.
    if "\0" in head or len(lines) < 3:
        return False
    delimiter = find_delimiter(lines)
    rows = [row for row in split(lines, delimiter) if not row.is_comment]
    regular = regular_rows(rows) or rows
    if len(regular) < 2:
        return False
    among = [row for row in rows if row.number >= regular[len(regular) // 4].number]
    outside = [row for row in rows if len(row.cells) != len(regular[0].cells)]
    prose = sum(len(re.findall(r"[^\W\d]{2,} ", " ".join(row.cells))) >= 12 for row in outside)
    prose += sum(len(re.findall("[一-鿿]", "".join(row.cells))) >= 30 for row in outside)
    if prose or sum(row in outside for row in among) > max(len(among) // 10, len(among) > 2):
        return False
    numbers = share_of_numbers(regular[len(regular) // 2 :])
    if suffix == ".log" or len(regular[0].cells) == 1:
        return numbers > 0.6
    if delimiter == SPACES:
        return numbers >= 0.5
    if delimiter == "\t":  # Unless it only indents paragraphs, or follows their numbers.
        return min(row.filled for row in regular) > 1 and (numbers > 0.5 or _terse(regular))
    return numbers > 0.1 and _terse(regular)


def _terse(rows: list[Row]) -> bool:
    cells = [cell for row in rows for cell in row.cells]
    return sum(cell.count(" ") for cell in cells) < len(cells)
