"""All the text of a Word file, with what Word would hide, and the notes in a workbook."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from chelate.errors import Unverifiable
from chelate.gates.finding import Place
from chelate.readers.archive import DAMAGE
from chelate.readers.source import Input
from chelate.skill.screening.markup import PALEST, SMALLEST_POINTS
from chelate.skill.screening.text import (
    COMMENT,
    DATA,
    INVISIBLE,
    LISTING,
    METADATA,
    PROSE,
    QUOTATION,
    TINY,
    WHITE,
    Region,
    Setting,
    Text,
)

LARGEST_PART = 200 << 20
_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_STRICT = b"http://purl.oclc.org/ooxml/wordprocessingml/main"
"""The same namespace in a file that was saved as Strict Open XML."""
_DELETED = Setting("comment", "in a tracked deletion")
_WORD_PARTS = r"word/(document\d?|styles|footnotes|endnotes|comments|header\d*|footer\d*)\.xml"

Format = dict[str, str]


def docx_texts(source: Input) -> list[Text]:
    parts = dict(_parts(source, rf"{_WORD_PARTS}|docProps/(core|custom)\.xml"))
    if not any(name.startswith("word/document") for name in parts):
        raise Unverifiable("this is not a Word file, so it was not scanned")
    styles = {
        style.get(f"{_W}styleId", ""): _format(style.find(f"{_W}rPr"))
        for style in parts.pop("word/styles.xml", Element("none")).iter(f"{_W}style")
    }
    at = Place(source.path)
    texts = []
    for name, root in parts.items():
        if name.startswith("docProps"):
            texts.append(Text("\n\n".join(root.itertext()), at, METADATA))
        else:
            texts.append(_story(root, styles, at, COMMENT if "comments" in name else PROSE))
            described = (e.get("descr", "") for e in root.iterfind(".//{*}docPr"))
            texts.append(Text("\n\n".join(described), at, METADATA))
    return texts


def workbook_notes(source: Input) -> Iterator[Text]:
    for name, root in _parts(source, r"xl/(comments|threadedComments/)[\w/]*\.xml|content\.xml"):
        tag = "annotation" if name == "content.xml" else "text"
        notes = ("".join(note.itertext()) for note in root.iterfind(f".//{{*}}{tag}"))
        yield Text("\n".join(notes), Place(source.path), DATA)


def _parts(source: Input, names: str) -> Iterator[tuple[str, Element]]:
    try:
        with ZipFile(source.file) as archive:
            for part in archive.infolist():
                if not re.fullmatch(names, part.filename):
                    continue
                if part.file_size > LARGEST_PART:
                    message = f"{part.filename} unpacks to more than {LARGEST_PART >> 20} MB"
                    raise Unverifiable(message, rule="limit")
                content = archive.read(part).replace(_STRICT, _W[1:-1].encode())
                yield part.filename, ElementTree.fromstring(content)
    except DAMAGE as problem:
        raise Unverifiable(f"this file could not be opened for the scan: {problem}") from None


def _story(root: Element, styles: dict[str, Format], at: Place, usual: Setting) -> Text:
    in_tables = {p for table in root.iter(f"{_W}tbl") for p in table.iter(f"{_W}p")}
    pieces: list[str] = []
    runs: list[tuple[int, int, Element, Element]] = []
    length = 0
    for paragraph in root.iter(f"{_W}p"):
        # Runs stand in a paragraph, or in a link, a change or a content control within it.
        for run in _runs(paragraph):
            words = "".join(child.text or " " for child in run if _is_text(child))
            runs.append((length, length + len(words), paragraph, run))
            pieces.append(words)
            length += len(words)
        pieces.append("\n\n")
        length += 2

    def layout(_: str) -> Iterator[Region]:
        for start, end, paragraph, run in runs:
            outer = _format(paragraph.find(f"{_W}pPr"))
            own = _format(run.find(f"{_W}rPr"))
            inherited = styles.get(outer.get("pStyle", ""), {}) | styles.get(
                own.get("rStyle", ""), {}
            )
            if run.find(f"{_W}delText") is not None:
                yield start, end, _DELETED
            elif setting := _shown_as(outer | inherited | own, paragraph in in_tables):
                yield start, end, setting

    return Text("".join(pieces), at, usual, layout)


def _runs(element: Element) -> Iterator[Element]:
    pending = [element]
    while pending:
        if (node := pending.pop()).tag == f"{_W}r":
            yield node
        else:
            pending += reversed(node)


def _is_text(element: Element) -> bool:
    return element.tag.removeprefix(_W) in ("t", "delText", "instrText", "tab", "br")


def _format(properties: Element | None) -> Format:
    return {
        child.tag.removeprefix(_W): child.get(f"{_W}fill") or child.get(f"{_W}val", "true")
        for child in ([] if properties is None else properties)
    }


def _shown_as(form: Format, in_table: bool) -> Setting | None:
    if form.get("vanish") in ("true", "1", "on"):
        return INVISIBLE
    if form.get("sz", "").isdecimal() and float(form["sz"]) / 2 < SMALLEST_POINTS:
        return TINY
    # White on a shaded paragraph or in a table's header is there to be read.
    shaded = "highlight" in form or not _is_white(form.get("shd", "auto").replace("auto", "FFFFFF"))
    if _is_white(form.get("color", "")) and not shaded:
        return PROSE if in_table else WHITE
    style = f"{form.get('pStyle')} {form.get('rStyle')}"
    if re.search("Code|Verbatim|Preformatted", style):
        return LISTING
    quoted = in_table or re.search("Quot|Block", style) or form.get("i") in ("true", "1")
    return QUOTATION if quoted else None


def _is_white(colour: str) -> bool:
    return (
        bool(re.fullmatch("[0-9A-Fa-f]{6}", colour)) and min(bytes.fromhex(colour)) > PALEST * 255
    )
