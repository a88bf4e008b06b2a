"""The paragraphs, tables, notes and comments of a Word document, with tracked changes accepted."""

import re
from collections.abc import Iterator
from itertools import groupby
from xml.etree.ElementTree import Element

from chelate.gates.finding import Place
from chelate.readers.documents.draft import at_one_place
from chelate.readers.documents.model import Kind, Mention
from chelate.readers.documents.reading import Reading
from chelate.readers.documents.word.equations import to_latex
from chelate.readers.documents.word.package import Package, open_package
from chelate.readers.documents.word.styles import Styles, symbol_text
from chelate.readers.scripts import lowered, raised
from chelate.readers.source import Input

_LEFT_OUT = frozenset(["del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr", "rt"])
_SIGNS = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOTES: dict[str, tuple[str, Kind]] = {
    "footnoteReference": ("footnotes", "prose"),
    "endnoteReference": ("endnotes", "prose"),
    "commentReference": ("comments", "comment"),
}
_FIELD_LINK = re.compile(r'HYPERLINK\s+"([^"]+)"')


def read_word(reading: Reading, source: Input) -> None:
    with open_package(source) as package:
        _Body(reading, package).read()


def _within(element: Element, *tags: str) -> Iterator[Element]:
    """The outermost descendants with these tags, through wrappers such as content controls."""
    for child in element:
        if child.tag in tags:
            yield child
        elif child.tag not in _LEFT_OUT:
            yield from _within(child, *tags)


class _Body:
    def __init__(self, reading: Reading, package: Package) -> None:
        self.reading = reading
        self.package = package
        self.relations = package.relations(package.main)
        self.styles = Styles(next(self._parts("styles"), None))
        self.notes = {
            (part, note.get("id")): note
            for part, _ in _NOTES.values()
            for root in self._parts(part)
            for note in root
        }
        self.place = Place(reading.main.path, 1)
        self.count = 0
        self.in_note = False

    def read(self) -> None:
        self._blocks(self.package.part(self.package.main))
        self.place = Place(self.reading.main.path)
        unanchored = [note for (part, _), note in self.notes.items() if part == "comments"]
        for margin in [*unanchored, *self._parts("header"), *self._parts("footer")]:
            self._note(margin, "comment")

    def _parts(self, wanted: str) -> Iterator[Element]:
        return (self.package.part(name) for kind, name in self.relations.values() if kind == wanted)

    def _blocks(self, parent: Element) -> None:
        for block in _within(parent, "p", "tbl"):
            if block.tag == "tbl":
                self._table(block)
            elif self.reading.kind in ("table", "comment"):
                self._paragraph(block)
                self.reading.paragraph.add(" ", self.place)
            else:
                self._styled_paragraph(block)

    def _styled_paragraph(self, paragraph: Element) -> None:
        kind = self.styles.kind(paragraph)
        if kind == "code":
            self._count()
            code = "".join(map(self._text, _within(paragraph, "r")))
            self.reading.code(at_one_place(code, self.place), display=True)
            return
        outer, self.reading.kind = self.reading.kind, kind or self.reading.kind
        self._paragraph(paragraph)
        # A paragraph whose end was deleted runs on into the next.
        if paragraph.find("pPr/rPr/del") is None:
            self.reading.end_paragraph()
        self.reading.kind = outer

    def _table(self, table: Element) -> None:
        for row in _within(table, "tr"):
            if row.find("trPr/del") is not None:
                continue
            with self.reading.note("comment" if self.reading.kind == "comment" else "table"):
                for cell in _within(row, "tc"):
                    self._blocks(cell)
                    span = cell.find("tcPr/gridSpan")
                    columns = "1" if span is None else span.get("val", "1")
                    for _ in range(int(columns[:2]) if columns.isdecimal() else 1):
                        self.reading.paragraph.next_cell()

    def _count(self) -> None:
        if not self.in_note:
            self.count += 1
            self.place = Place(self.reading.main.path, self.count)

    def _paragraph(self, paragraph: Element) -> None:
        self._count()
        for link in paragraph.iter("hyperlink"):
            if not self.in_note and (target := self.relations.get(link.get("id", ""))):
                self.reading.document.links.append(Mention(target[1], self.place))
        pieces = _within(paragraph, "r", "m:oMath", "m:oMathPara")
        for look, alike in groupby(pieces, lambda piece: self.styles.look(piece, paragraph)):
            if look == "math":
                self._equations(list(alike))
            else:
                self._runs(list(alike), look)

    def _equations(self, pieces: list[Element]) -> None:
        for piece in pieces:
            for equation in piece.iter("m:oMath"):
                formula = at_one_place(to_latex(equation), self.place)
                self.reading.math(formula, display=piece.tag == "m:oMathPara")

    def _runs(self, runs: list[Element], look: str) -> None:
        """Word splits text into runs anywhere, so neighbours that look alike are read as one."""
        text = "".join(map(self._text, runs))
        if look == "hidden":
            self.reading.comment(at_one_place(text, self.place))
        else:
            text = {"superscript": raised, "subscript": lowered}.get(look, str)(text)
            for number, line in enumerate(text.split("\n")):
                if number and self.reading.kind != "table":
                    self.reading.paragraph.break_line()
                self.reading.paragraph.add(" " * bool(number) + line, self.place)
        for run in runs:
            self._attachments(run)

    def _text(self, run: Element) -> str:
        parts = []
        for child in run:
            if child.tag == "t":
                parts.append(self.styles.spelled(child.text or "", run))
            elif child.tag == "sym":
                parts.append(symbol_text(child))
            elif child.tag == "object":
                parts.append("…")  # An embedded equation or chart, which cannot be read.
            else:
                parts.append(_SIGNS.get(child.tag, ""))
        return "".join(parts)

    def _attachments(self, run: Element) -> None:
        for found in _within(run, "txbxContent", "docPr", "instrText", *_NOTES):
            if found.tag == "txbxContent":
                self._note(found, "prose")
            elif found.tag == "docPr":
                self.reading.comment(at_one_place(found.get("descr", ""), self.place))
            elif found.tag == "instrText":
                links = _FIELD_LINK.findall(found.text or "")
                self.reading.document.links += [Mention(link, self.place) for link in links]
            else:
                part, kind = _NOTES[found.tag]
                if (note := self.notes.pop((part, found.get("id")), None)) is not None:
                    self._note(note, kind)

    def _note(self, note: Element, kind: Kind) -> None:
        outer, self.in_note = self.in_note, True
        with self.reading.note(kind):
            self._blocks(note)
        self.in_note = outer
