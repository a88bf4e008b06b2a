"""The second pass: expanded LaTeX becomes passages, citations and labels."""

import re
import unicodedata
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from chelate.readers.documents.latex import quantities, vocabulary
from chelate.readers.documents.latex.cursor import Cursor, Span
from chelate.readers.documents.latex.expansion import CODE_MARK
from chelate.readers.documents.latex.formulas import add_formula
from chelate.readers.documents.model import Kind, Mention, Passage
from chelate.readers.documents.reading import Reading
from chelate.readers.scripts import lowered, raised
from chelate.readers.tex import ACCENTS

_NEXT = re.compile(
    rf"\\(?:([a-zA-Z@]+)\*?|(?s:(.)))|\$\$?|[{{}}&~{CODE_MARK}]|\n[ \t]*\n|---?|``|''"
)
_BLANK_LINE = r"\n[ \t]*\n"
_MATH_ENDS = {
    "$": re.compile(rf"(?>\\(?:text|mbox)\{{[^{{}}]*\}}|\\.|(?!{_BLANK_LINE})[^$\\])*+(\$)", re.S),
    "$$": re.compile(r"(?>\\.|[^$\\]|\$(?!\$))*+(\$\$)", re.DOTALL),
    "(": re.compile(r"(?>\\[^()]|[^\\])*+(\\\))"),
    "[": re.compile(r"(?>\\[^\[\]]|[^\\])*+(\\\])"),
}
_KEY = re.compile(r"[^,\s](?:[^,\n]*[^,\s])?")
_SPACES = re.compile(r"[ \t]*")
_OPENS_GROUP = re.compile(r"(?:\[[^\]\n]{0,200}\])?(?=\{(?!\}))")
_ANOTHER_GROUP = re.compile(r"(?=[\[{])")
_ROW_SPACING = re.compile(r"\*?(?:\[-?[\d.]+ *[a-z]{2}\])?")
_DIMENSION = re.compile(r" *=? *-?[\d.]+(?:pt|e[mx]|[cm]m|in)\b")
_BETWEEN_NUMBERS = re.compile(r"(?<=\d)\}\{\d")
_THOUSANDS = re.compile(r"(?<=\d\\,)\d{3}")
_MENTIONS = re.compile(r"\\[a-zA-Z]*(?:cite[a-z]*|ref)\b")
# An environment's option is a title, unless it is one word or a list of settings.
_TITLE = re.compile(r"(?!\s*[a-z][-a-z *]+(?:[=,]|\Z))\s*\S+?[\s=]")
_NOTHING = re.compile("")
_OPTION = re.compile(r"\[[^\]\n]*\]")
# What follows a command that prints nothing, other than its groups.
_SETTINGS = {
    **dict.fromkeys(["toprule", "midrule", "bottomrule", "addlinespace", "footnotemark"], _OPTION),
    **dict.fromkeys(["printbibliography", "pagebreak"], _OPTION),
    "cmidrule": re.compile(r"(?:\[[^\]\n]*\])?\([lr]*\)"),
    "csname": re.compile(r"[^\n]{0,100}?\\endcsname"),
}
_DOCUMENT = re.compile(r"\\begin ?\{document\}")
_UNPRINTED = re.compile(r"\\[a-zA-Z]+|[{}$\\]")


class Body(Cursor):
    def __init__(
        self, reading: Reading, source: Passage, asides: deque[tuple[int, Passage]]
    ) -> None:
        super().__init__(reading, source)
        self._asides = asides
        self._preamble = False
        self._depth = 0
        self._tables: list[int] = []
        """For each open table, the depth of braces at which its cells lie."""
        self._outer_kinds: list[Kind] = []
        self._spanned = 0
        self._place = source.place()

    def read(self) -> None:
        self._read((0, len(self.text)))
        self._release_asides(len(self.text))
        if self._outer_kinds:
            self.reading.end_paragraph()
            self.reading.kind = self._outer_kinds[0]

    def _read(self, span: Span | None) -> None:
        if span is None:
            return
        outer = self.at, self.end, self._depth
        (self.at, self.end), self._depth = span, self._depth + 1
        while found := _NEXT.search(self.text, self.at, self.end):
            self._copy(found.start())
            self.at, self._place = found.end(), self.source.place(found.start())
            name = found[1] or found[2]
            if self._preamble and name not in vocabulary.READ_IN_PREAMBLE:
                continue
            if name:
                self._command(name)
            else:
                self._sign(found[0])
        self._copy(self.end)
        self.at, self.end, self._depth = outer

    def _copy(self, end: int) -> None:
        self._release_asides(self.at)
        if not self._preamble:
            self.reading.paragraph.copy(self.source, self.at, end)
        self._release_asides(end)

    def _release_asides(self, offset: int) -> None:
        while self._asides and self._asides[0][0] <= offset:
            passage = self._asides.popleft()[1]
            (self.reading.embed if passage.kind == "code" else self.reading.aside)(passage)

    def _write(self, text: str) -> None:
        self.reading.paragraph.add(text, self._place)

    def _sign(self, sign: str) -> None:
        if sign in "{}":
            self._depth += 1 if sign == "{" else -1
            # Two arguments of an unknown command must not run together into one number.
            self._write(" " * bool(_BETWEEN_NUMBERS.match(self.text, self.at - 1)))
        elif sign in _MATH_ENDS:
            self._math(sign)
        elif sign == "&" and self._in_row():
            for _ in range(1 + self._spanned):
                self.reading.paragraph.next_cell()
            self._spanned = 0
        elif sign[0] == "\n":
            self._end_paragraph()
        elif sign != CODE_MARK:
            self._write(vocabulary.LIGATURES.get(sign, sign))

    def _in_row(self) -> bool:
        return self._tables == [self._depth]

    def _end_paragraph(self) -> None:
        if self._tables:
            self._write(" ")
        else:
            self.reading.end_paragraph()

    def _command(self, name: str) -> None:
        if handler := _HANDLERS.get(name):
            handler(self)
        elif name in vocabulary.SILENT:
            self.take(_SETTINGS.get(name, _NOTHING))
            self.skip(vocabulary.SILENT[name])
        elif name in vocabulary.SYMBOLS:
            self._symbol(name)
        elif vocabulary.CITATION.fullmatch(name):
            self._cite(name)
        elif not (self.take(_OPENS_GROUP) or self.take(_DIMENSION) or name.startswith("if")):
            # Its meaning is unknown, and dropping it could change a number or a formula.
            self._write(f"\\{name}")

    def _symbol(self, name: str) -> None:
        self._write("" if _THOUSANDS.match(self.text, self.at) else vocabulary.SYMBOLS[name])
        if name.isalpha() and vocabulary.SYMBOLS[name].isalpha() and len(name) <= 2:
            self.take(_SPACES)

    def _accent(self, mark: str) -> None:
        letter = _UNPRINTED.sub("", self.string(self.argument()).replace("\\i", "i"))
        self._write(unicodedata.normalize("NFC", letter[:1] + mark + letter[1:]) if letter else "")

    def _script(self, style: Callable[[str], str]) -> None:
        self._write(style(_UNPRINTED.sub("", self.string(self.argument())).replace("--", "-")))

    def _quantity(self, name: str) -> None:
        count, has_unit = quantities.QUANTITIES[name]
        # The units package writes a number where siunitx has its settings.
        given = [text for text in map(self.string, self.options()) if "=" not in text and not count]
        numbers = "".join(given) + "–".join(
            quantities.number(self.string(self.group())) for _ in range(count)
        )
        unit = quantities.unit(self.string(self.group()).replace("\\%", "%")) if has_unit else ""
        self._write(f"{numbers}°" if name == "ang" else f"{numbers} {unit}".strip())

    def _math(self, opener: str) -> None:
        start = self.at
        if found := self.take(_MATH_ENDS[opener]):
            formula = self.source.cut(start, found.start(1))
            add_formula(self.reading, formula, display=opener in ("$$", "["))
        else:
            self._write(opener)

    def _ensured_math(self) -> None:
        if span := self.group():
            add_formula(self.reading, self.source.cut(*span), display=False)

    def _chemistry(self, name: str) -> None:
        start = self.at - len(name) - 1
        if self.group():
            add_formula(self.reading, self.source.cut(start, self.at), display=False)

    def _block(self, kind: Kind, *, note: bool = False) -> None:
        self.options()
        outer, self._preamble = self._preamble, False
        if span := self.group():
            with (self.reading.note if note else self.reading.block)(kind):
                self._read(span)
        self._preamble = outer

    def _keys(self, span: Span | None) -> list[Mention]:
        found = _KEY.finditer(self.text, *span) if span else ()
        return [Mention(key[0], self.source.place(key.start())) for key in found]

    def _cite(self, name: str) -> None:
        self.group("<")
        while self.group("("):  # Notes on a whole list of citations.
            pass
        self.skip(name.lower().endswith("volcite"))
        notes, keys = self.options(), self._keys(self.group())
        while name.endswith("cites") and self.take(_ANOTHER_GROUP):
            notes += self.options()
            if not (more := self._keys(self.group())):
                break
            keys += more
        for note in notes:
            self._read_mentions(note)
        document = self.reading.document
        document.cites_all |= any(key.name == "*" for key in keys)
        # mcite marks a key that joins the one before it with a star.
        keys = [replace(key, name=key.name.lstrip("*")) for key in keys if key.name != "*"]
        document.citations += [key for key in keys if not re.search(r"[#\\]", key.name)]
        if keys and name != "nocite":
            self.reading.mention(f"[{'; '.join(f'@{key.name}' for key in keys)}]", self._place)

    def _read_mentions(self, option: Span) -> None:
        """An option that cites or refers is text, such as a theorem's source."""
        if _MENTIONS.search(self.text, *option):
            with self.reading.note("prose"):
                self._read(option)

    def _subfigure(self) -> None:
        for caption in self.options()[-1:]:
            self._caption(caption)

    def _caption(self, option: Span) -> None:
        with self.reading.note("caption"):
            self._read(option)

    def _refer(self, name: str) -> None:
        for _ in range(vocabulary.CROSS_REFERENCES[name]):
            span = self.group()
            # Only cleveref takes a list: elsewhere a comma is part of the label.
            listed = "cref" in name.lower() or "cpageref" in name.lower()
            whole = [Mention(self.string(span), self._place)] if span else []
            for label in self._keys(span) if listed else whole:
                self.reading.document.cross_references.append(label)
                self.reading.mention(f"@{label.name}", label.place)

    def _hyperref(self) -> None:
        if label := self.string(self.group("[")):
            self.reading.document.cross_references.append(Mention(label, self._place))

    def _list(self, name: str) -> None:
        self.options()
        span = self.group()
        mentions: list[Mention] = getattr(self.reading.document, vocabulary.FILE_LISTS[name])
        if name == "bibliography":
            for file in self._keys(span):
                mentions.append(Mention(file.name.removesuffix(".bib") + ".bib", file.place))
        elif span:
            mentions.append(Mention(self.string(span), self._place))

    def _link(self, prefix: str = "", *, shown: bool = True) -> None:
        if address := self.string(self.group()).replace("\\", ""):
            self.reading.document.links.append(Mention(prefix + address, self._place))
            self._write(address if shown else "")

    def _item(self) -> None:
        self._end_paragraph()
        self._read(self.group("["))
        self._write(" ")

    def _bibitem(self) -> None:
        self.reading.end_paragraph()
        self.options()
        self.reading.document.listed_keys += self._keys(self.group())

    def _line_break(self) -> None:
        self.take(_ROW_SPACING)
        if self._in_row():
            self._spanned = 0
            self.reading.end_paragraph()
        elif self._tables:
            self._write(" ")
        else:
            self.reading.paragraph.break_line()

    def _multicolumn(self) -> None:
        count = self.string(self.group())
        self._spanned = int(count) - 1 if count.isdecimal() and len(count) < 3 else 0
        self.skip(1)

    def _first_of_two(self) -> None:
        self.options()
        self._read(self.group())
        self.skip(1)

    def _document_class(self) -> None:
        self.skip(1)
        self._preamble = bool(self.seek(_DOCUMENT))

    def _begin(self) -> None:
        written = self.string(self.group())
        name = written.removesuffix("*")
        if name in ("document", "abstract", "frontmatter"):
            self._preamble = False
        if self._preamble:
            return
        if name in vocabulary.MATH:
            self._math_environment(written, name)
            return
        self._end_paragraph()
        self.skip(vocabulary.TABLES.get(name, 0) + vocabulary.LAYOUTS.get(name, 0))
        self.skip(written == "tabular*")
        for option in self.options():
            if _TITLE.match(self.text, *option):
                self._caption(option)
            else:
                self._read_mentions(option)
        if name in vocabulary.TABLES or name == "thebibliography":
            self._outer_kinds.append(self.reading.kind)
            self.reading.kind = "table" if name in vocabulary.TABLES else "reference"
        if name in vocabulary.TABLES:
            self._tables.append(self._depth)

    def _end(self) -> None:
        name = self.string(self.group()).removesuffix("*")
        if name in vocabulary.TABLES and self._tables:
            self._tables.pop()
        self._end_paragraph()
        if (name in vocabulary.TABLES or name == "thebibliography") and self._outer_kinds:
            self.reading.kind = self._outer_kinds.pop()
        if name == "abstract" and self._depth == 1:
            self._preamble = bool(self.seek(_DOCUMENT))

    def _math_environment(self, written: str, name: str) -> None:
        self.skip(name in ("alignat", "IEEEeqnarray"))
        if closing := self.seek(re.compile(rf"\\end ?\{{{re.escape(written)}\}}")):
            formula = self.source.cut(self.at, closing.start())
            self.at = closing.end()
            add_formula(self.reading, formula, display=name != "math", rows=vocabulary.MATH[name])


_HANDLERS: dict[str, Callable[[Body], None]] = {
    **{name: partial(Body._block, kind=kind) for name, kind in vocabulary.BLOCKS.items()},
    **{name: partial(Body._block, kind=kind, note=True) for name, kind in vocabulary.NOTES.items()},
    **{name: partial(Body._accent, mark=mark) for name, mark in ACCENTS.items()},
    **{name: partial(Body._refer, name=name) for name in vocabulary.CROSS_REFERENCES},
    **{name: partial(Body._list, name=name) for name in vocabulary.FILE_LISTS},
    **{name: partial(Body._quantity, name=name) for name in quantities.QUANTITIES},
    **{name: partial(Body._chemistry, name=name) for name in ("ce", "ch", "pu")},
    **{name: partial(Body._math, opener=name) for name in "(["},
    **dict.fromkeys(["\\", "newline", "tabularnewline", "linebreak"], Body._line_break),
    **dict.fromkeys(["texorpdfstring", "replaced"], Body._first_of_two),
    **dict.fromkeys(vocabulary.SUBFIGURES, Body._subfigure),
    "textsuperscript": partial(Body._script, style=raised),
    "textsubscript": partial(Body._script, style=lowered),
    "url": Body._link,
    "href": partial(Body._link, shown=False),
    "doi": partial(Body._link, prefix="https://doi.org/"),
    "hyperref": Body._hyperref,
    "ensuremath": Body._ensured_math,
    "item": Body._item,
    "bibitem": Body._bibitem,
    "par": Body._end_paragraph,
    "multicolumn": Body._multicolumn,
    "documentclass": Body._document_class,
    "begin": Body._begin,
    "end": Body._end,
}
