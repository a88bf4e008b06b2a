"""Plain text, and the text that was extracted from a PDF."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from chelate.gates.finding import Place
from chelate.readers.documents.draft import at_one_place, placed, recast
from chelate.readers.documents.markdown.inline import DISPLAY_MATH, INLINE_MATH
from chelate.readers.documents.reading import Reading
from chelate.readers.documents.reference_list import REFERENCES_HEADING
from chelate.readers.source import Input

Line = tuple[str, Place]

_MATH = re.compile(f"{DISPLAY_MATH}|{INLINE_MATH}")
_NUMBERED_ENTRY = re.compile(r"\s*\[\d{1,4}\]\s*[^\W\da-z]")
_CAPTION = re.compile(r"(?:Figure|Fig\.|Table|图|表) ?S?\d+[.:：]")
_FOOTNOTE = re.compile(r"[¹²³⁴-⁹][⁰¹²³⁴-⁹]? ?\w{1,20} ")
_BROKEN_WORD = re.compile(r"(?<![^\s(“\"'])([^\W\d_]{2,40})[-\u00ad‐]$")
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_ADDRESS = re.compile(r"(?:https?://|\b10\.\d{4,9}/)\S{0,200}[-/_]$|https?:$|\b10\.\d{4,9}/$")
_DIGITS = re.compile(r"\d+")
_SENTENCE_END = re.compile(r"[.!?。！？][)”\"’]?$")


def read_plain(reading: Reading, source: Input) -> None:
    text = reading.text_of(source)
    if source.converted:
        _read_pages(reading, text, source.path)
        return
    lines = [(line, Place(source.path, n)) for n, line in enumerate(text.split("\n"), 1)]
    for paragraph in _paragraphs(lines):
        _write_typed(reading, paragraph)


def _paragraphs(lines: list[Line]) -> Iterator[list[Line]]:
    paragraph: list[Line] = []
    for text, place in lines:
        alone = not text.strip() or REFERENCES_HEADING.fullmatch(text.strip())
        if paragraph and (alone or _NUMBERED_ENTRY.match(text)):
            yield paragraph
            paragraph = []
        if not alone:
            paragraph.append((text, place))
        elif text.strip():
            yield [(text, place)]
    if paragraph:
        yield paragraph


def _write_typed(reading: Reading, lines: list[Line]) -> None:
    """Typed text keeps its line breaks, since nothing tells a wrapped line from a list."""
    source = placed([text for text, _ in lines], (place for _, place in lines))

    def write(start: int, end: int) -> None:
        for number, line in enumerate(source.text[start:end].split("\n")):
            if number:
                reading.paragraph.break_line()
            reading.paragraph.add(line, source.place(start))
            start += len(line) + 1

    done = 0
    for math in _MATH.finditer(source.text):
        write(done, math.start())
        group = "display" if math["display"] else "math"
        reading.math(source.cut(*math.span(group)), display=group == "display")
        done = math.end()
    write(done, len(source.text))
    reading.end_paragraph()


def _read_pages(reading: Reading, text: str, path: str) -> None:
    pages = [
        [(line.strip(), Place(path, page=number)) for line in page.strip().split("\n")]
        for number, page in enumerate(text.split("\f"), 1)
    ]
    furniture = _running_lines(pages)
    words = frozenset(_WORD.findall(text.lower()))
    lines: list[Line] = []
    for page in pages:
        for edge in (0, -1):
            while page and (not page[edge][0] or _DIGITS.sub("0", page[edge][0]) in furniture):
                reading.comment(at_one_place(*page.pop(edge)))
        if lines and page and (_SENTENCE_END.search(lines[-1][0]) or _is_inset(page)):
            lines.append(("", lines[-1][1]))
        lines += page
    for paragraph in _resumed(_paragraphs(lines)):
        _write_paragraph(reading, paragraph, words)


def _write_paragraph(reading: Reading, lines: list[Line], words: frozenset[str]) -> None:
    """A table may follow the text with no gap. One tab alone may set off a list item's number."""
    least = 1 if _is_inset(lines) else 2
    prose: list[Line] = []
    for tabbed, run in groupby(lines, lambda line: line[0].count("\t") >= least):
        rows = list(run)
        if not tabbed or len(rows) == 1:
            prose += rows
            continue
        _write_wrapped(reading, prose, words)
        prose = []
        for row, place in rows:
            reading.aside(recast(at_one_place(row, place), "table"))
    _write_wrapped(reading, prose, words)


def _is_inset(paragraph: list[Line]) -> bool:
    """Whether it is a footnote, a caption or a table, which a page sets amid the text."""
    first = paragraph[0][0]
    is_table = len(paragraph) > 1 and all("\t" in text for text, _ in paragraph)
    return is_table or bool(_FOOTNOTE.match(first) or _CAPTION.match(first))


def _resumed(paragraphs: Iterable[list[Line]]) -> list[list[Line]]:
    """With each sentence that an inset interrupted put together again."""
    ordered: list[list[Line]] = []
    unfinished: list[Line] = []
    for paragraph in paragraphs:
        if _is_inset(paragraph):
            ordered.append(paragraph)
            continue
        if unfinished and unfinished is not ordered[-1] and not _is_heading(paragraph):
            unfinished += paragraph
        else:
            ordered.append(unfinished := paragraph)
        if len(unfinished) == 1 or _SENTENCE_END.search(unfinished[-1][0]):
            unfinished = []
    return ordered


def _is_heading(paragraph: list[Line]) -> bool:
    return len(paragraph) == 1 and not _SENTENCE_END.search(paragraph[0][0])


def _write_wrapped(reading: Reading, lines: list[Line], words: frozenset[str]) -> None:
    with reading.block("caption" if lines and _CAPTION.match(lines[0][0]) else "prose"):
        for (line, place), (following, _) in pairwise([*lines, ("", Place())]):
            reading.paragraph.add(_unwrapped(line, following, words), place)


def _running_lines(pages: list[list[Line]]) -> set[str]:
    """Page numbers, headers and footers, with each number as 0. They would split sentences."""
    seen: Counter[str] = Counter()
    for page in pages:
        blocks = [list(block) for filled, block in groupby((t for t, _ in page), bool) if filled]
        edges = [block[0] for block in blocks[:2] + blocks[-2:] if len(block) == 1]
        seen.update({_DIGITS.sub("0", line) for line in edges if "=" not in line})
    return {"0", *(line for line, count in seen.items() if count >= max(3, len(pages) / 3))}


def _unwrapped(line: str, following: str, words: frozenset[str]) -> str:
    """A line with the ending that joins it to the next. `words` are the document's own."""
    tail = line[-250:]
    if _ADDRESS.search(tail):
        return line
    broken, rest = _BROKEN_WORD.search(tail), _WORD.match(following)
    if broken and rest and rest[0][0].islower():
        compound = f"{broken[1]}-{rest[0]}".lower() in words
        return line if compound else line[:-1]
    return line if rest and tail[-1] == "-" and tail[-2:-1].islower() else line + "\n"
