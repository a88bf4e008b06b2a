"""The text inside a Markdown block: its markup removed, and its math and citations noted."""

import html
import re
from bisect import bisect_right
from functools import cached_property
from urllib.parse import unquote

from chelate.readers.documents.draft import recast
from chelate.readers.documents.latex import read_fragment
from chelate.readers.documents.latex.cursor import Cursor
from chelate.readers.documents.latex.expansion import expanded
from chelate.readers.documents.latex.formulas import add_formula
from chelate.readers.documents.latex.macros import DEFINERS
from chelate.readers.documents.latex.vocabulary import SILENT
from chelate.readers.documents.model import Mention
from chelate.readers.scripts import lowered, raised

DISPLAY_MATH = r"\$\$(?P<display>(?>\\.|\$(?!\$)|(?!\n[ \t]*\n[ \t]*\n|\n#|```)[^$\\]|\\\n)++)\$\$"
# Pandoc's rule, which leaves "$5 to $10" alone. Jupyter also allows space on both sides.
INLINE_MATH = (
    r"\$(?P<math>(?![\s$])(?>\\.|[^$\\`])++(?<!\s)"
    r"|[ ](?=[^$\n]*[=\\^_])(?![\d.,]+\s+[a-z]{2})(?>\\.|[^$\\`\n])++(?<=[ ]))\$(?!\d)"
)
_BRACKETED = r"(?>\\.|[^\[\]\\]|\[(?>\\.|[^\[\]\\])*+\])*+"
# Not a state, as in [Ag(CN)2](aq).
_TARGET = (
    r"\((?!(?:aq|[slg])\))\s*+(?P<{}><[^<>\n]*>|(?>[^\s()]|\([^\s()]*+\))*+)"
    r"""(?:\s+["'][^\n()]*["'])?\s*\)"""
)
_TAGS = (
    "a|b|i|u|p|em|strong|span|div|font|center|small|big|mark|ins|img|br|hr|table|thead|tbody|tr|td"
    "|th|ul|ol|li|h[1-6]|figure|figcaption|caption|details|summary|blockquote|code|pre|kbd|section"
)
_RULES = {
    "comment": r"<!--(?P<hidden>(?>(?!<!--|-->)(?s:.))*+)-->",
    "code": r"(?<!`)(?P<ticks>`++)(?P<source>(?>[^`]|(?!(?P=ticks)(?!`))`++){1,2000}+)"
    r"(?P=ticks)",
    "displayed": DISPLAY_MATH,
    "inline_math": INLINE_MATH,
    "delimited": r"\\\((?P<round>(?>\\[^()]|[^\\])++)\\\)"
    r"|\\\[(?P<square>(?>\\[^\[\]]|[^\\])++)\\\]",
    "bookdown": r"\\?@ref\((?P<referred>[^()\s]+)\)",
    "command": r"\\(?P<name>[a-zA-Z]+)\*?",
    "line_break": r"\\\n|(?<! ) {2,}+\n|<br ?/?>",
    "escaped": r"\\(?P<sign>[!-/:-@\[-`{-~ ])",
    "image": rf"!\[(?P<alt>{_BRACKETED})\]{_TARGET.format('file')}",
    "footnote": rf"\^\[(?P<note>{_BRACKETED})\]",
    "definition": r"^\[(?!\^)[^\[\]\n]+\]: +(?P<defined>[^\s]+)(?P<title> +[\"'(].*)?$",
    "boundary": r"^\[\^[^\[\]\s]+\]:|^ *:::+ *[\w-]*",
    "dropped": r"\[\^[^\[\]\s]+\]|\{\{<[^<>\n]*>\}\}",
    "link": rf"\[(?P<label>{_BRACKETED})\](?:{_TARGET.format('address')}|(?=\{{[.#]|\{{\w+=))",
    "address_only": r"<(?P<angled>https?://[^\s<>]+)>|https?://[^\s<>|\[\]*]+",
    "citation": r"(?<![A-Za-z0-9_./@])@(?:\{(?P<braced>[^{}\s]+)\}"
    r"|(?P<key>[A-Za-z0-9_](?>[^\W\u3400-\u9fff]|[:.#$%&+?<>~/-](?=[A-Za-z0-9_]))*+"
    r"|[\u3400-\u9fff][\w:-]*+))",
    "attributes": r"\{(?:[#.][a-zA-Z]|-(?=\})|(?:width|height|style|fig-\w+|layout[\w-]*)=)"
    r"[^{}\n]*+\}",
    "script": r"<(?P<tag>su[bp])>(?P<tagged>[^<>]{1,80})</su[bp]>"
    r"|(?<!~)~(?P<low>[\w+−,.()-]{1,20})~(?!~)|\^(?![\d+-]*[+-]\+|\d*[+-]+[A-Z])(?P<high>[\w+−–,.*†-]{1,20})\^",
    "struck": r"~~(?P<deleted>[^~]+)~~|<(?:del|s|style|script)\b[^<>]*>(?P<unseen>[^<]*)</\w+>",
    "html": rf"<(?P<closes>/?)(?P<element>{_TAGS})(?:\s+[\w-]+ *=[^<>]*+)? ?/?>",
    "entity": r"&#?\w{1,30};",
    "emphasis": r"\*{1,3}|_{1,3}",
    "bar": r"\|",
}
_NEXT = re.compile(
    r"(?=[<`$\\@!^\[{~&*_|:]|  |https?:|^ )(?:"
    + "|".join(f"(?P<{name}>{pattern})" for name, pattern in _RULES.items())
    + ")",
    re.MULTILINE,
)
_QUARTO_LABEL = re.compile(
    r"(?:fig|tbl|eq|sec|lst|thm|lem|cor|prp|cnj|def|exm|exr|sol|rem|alg|tip|nte|wrn|imp|cau)[-:]",
    re.IGNORECASE,
)
_EVALUATED = re.compile(r"(r) (?! *[=<>≈*/^])|\{(r|python|julia)\} ")
_IDENTIFIER = re.compile(r"(?<=[{ ])#([\w:.-]+)")
_HTML_ADDRESS = re.compile(r"""\b(src|href|id)=["']([^"']+)""")
_LOOKS_LIKE_MATH = re.compile(r"[=^_<>\\+]")
# A reaction in SMILES is full of what Markdown takes for links, emphasis and citations.
_ATOMS = r"[\w@+=#:.*/\\()\[\]%-]"
_SMILES = re.compile(rf"(?<!\S){_ATOMS}++(?<!-)>{_ATOMS}*+>{_ATOMS}++")
_OPEN_BRACKET = re.compile(r"\[[^\[\]]*\Z")
_CLOSING_BRACKET = re.compile(r"[^\[\]]*+\](?!\([^\s()]*[./][^\s()]*\))")
_MEASURE = re.compile(r"\w @[\d.]+")
_MATH_ONLY = frozenset(["frac", "dfrac", "tfrac", "sqrt", "binom"])
_PARAMETERS = re.compile(r"(?:#\d)+")
_ADJOINING = re.compile(r"(?=[\[{])")
_EMPHASIS_ENDS = {
    run: re.compile(rf"(?<=[^\s\\]){re.escape(run)}" + (r"(?![^\W_])" if "_" in run else ""))
    for run in ("*", "**", "***", "_", "__", "___")
}
_MAX_EMPHASIS = 2000
_MAX_BRACKET = 500


class Inline(Cursor):
    def read(self, span: tuple[int, int] | None = None) -> None:
        outer = self.at, self.end
        self.at, self.end = span or outer
        closers: dict[int, int] = {}
        while found := _NEXT.search(self.text, self.at, self.end):
            if typed_end := self._end_of_typed_word(found.start()):
                self.reading.paragraph.copy(self.source, self.at, typed_end)
                self.at = typed_end
                continue
            self.reading.paragraph.copy(self.source, self.at, found.start())
            self.at = found.end()
            if found.lastgroup == "emphasis":
                self._emphasis(found, closers)
            else:
                getattr(self, f"_{found.lastgroup}")(found)
        self.reading.paragraph.copy(self.source, self.at, self.end)
        self.at, self.end = outer

    @cached_property
    def _typed_words(self) -> list[tuple[int, int]]:
        return [word.span() for word in _SMILES.finditer(self.text)] if ">" in self.text else []

    def _end_of_typed_word(self, offset: int) -> int | None:
        index = bisect_right(self._typed_words, (offset, len(self.text))) - 1
        end = min(self._typed_words[index][1], self.end) if index >= 0 else 0
        return end if end > offset else None

    def formula(self, start: int, end: int, *, display: bool) -> None:
        formula = self.source.cut(start, end)
        # A bare percent sign in inline math is a slip far more often than a comment.
        if display or "%" not in formula.text.replace("\\%", ""):
            formula = expanded(self.reading, formula)
        add_formula(self.reading, formula, display=display)

    def _write(self, text: str, found: re.Match[str]) -> None:
        self.reading.paragraph.add(text, self.source.place(found.start()))

    def _mention(self, name: str, found: re.Match[str]) -> Mention:
        return Mention(name, self.source.place(found.start()))

    def _comment(self, found: re.Match[str]) -> None:
        self.reading.comment(self.source.cut(*found.span("hidden")))

    def _code(self, found: re.Match[str]) -> None:
        start, end = found.span("source")
        if evaluated := _EVALUATED.match(found["source"]):
            # Its value is not known until the document is rendered.
            self._write("…", found)
            code = self.source.cut(start + evaluated.end(), end)
            self.reading.aside(recast(code, "code", language=evaluated[1] or evaluated[2]))
        else:
            self.reading.code(self.source.cut(start, end))

    def _displayed(self, found: re.Match[str]) -> None:
        self.formula(*found.span("display"), display=True)

    def _inline_math(self, found: re.Match[str]) -> None:
        self.formula(*found.span("math"), display=False)

    def _delimited(self, found: re.Match[str]) -> None:
        group = "round" if found["round"] else "square"
        if _LOOKS_LIKE_MATH.search(found[group]):
            self.formula(*found.span(group), display=group == "square")
        else:
            self._write(found[0][1], found)
            self.at = found.start(group)

    def _bookdown(self, found: re.Match[str]) -> None:
        self._refer(found["referred"], found)

    def _refer(self, label: str, found: re.Match[str]) -> None:
        self.reading.document.cross_references.append(self._mention(label, found))
        self.reading.mention(f"@{label}", self.source.place(found.start()))

    def _command(self, found: re.Match[str]) -> None:
        name = found["name"]
        if name == "begin":
            environment = re.escape(self.string(self.group()))
            if closing := self.seek(re.compile(rf"\\end\{{{environment}\}}")):
                self.at = closing.end()
        elif name in DEFINERS:
            self.argument()
            self.take(_PARAMETERS)
        while self.take(_ADJOINING) and (self.group() or self.group("[")):
            pass
        if name in _MATH_ONLY:
            self.reading.paragraph.copy(self.source, found.start(), self.at)
        elif self.at > found.end() or name in self.reading.macros or name in SILENT:
            read_fragment(self.reading, self.source.cut(found.start(), self.at))
        else:
            self._write(found[0], found)

    def _line_break(self, found: re.Match[str]) -> None:
        self._write(" ", found)
        if self.reading.kind != "table":
            self.reading.paragraph.break_line()

    def _escaped(self, found: re.Match[str]) -> None:
        self._write(found["sign"], found)

    def _image(self, found: re.Match[str]) -> None:
        file = unquote(found["file"].strip("<>"))
        self.reading.document.figures.append(self._mention(file, found))
        with self.reading.note("caption"):
            self.read(found.span("alt"))

    def _footnote(self, found: re.Match[str]) -> None:
        with self.reading.note("prose"):
            self.read(found.span("note"))

    def _definition(self, found: re.Match[str]) -> None:
        self.reading.document.links.append(self._mention(found["defined"].strip("<>"), found))
        if found["title"]:
            self.reading.comment(self.source.cut(*found.span("title")))

    def _boundary(self, found: re.Match[str]) -> None:
        self.reading.end_paragraph()

    def _dropped(self, found: re.Match[str]) -> None:
        """A footnote's mark or a shortcode, which is not part of the sentence."""

    def _link(self, found: re.Match[str]) -> None:
        if found["address"]:
            self.reading.document.links.append(self._mention(found["address"].strip("<>"), found))
        if found["address"] and found["label"].startswith("@"):
            self._write(found["label"], found)  # A person's handle, not a citation.
        else:
            self.read(found.span("label"))

    def _address_only(self, found: re.Match[str]) -> None:
        self._write(found["angled"] or found[0].replace("\\", ""), found)

    def _citation(self, found: re.Match[str]) -> None:
        key = found["braced"] or found["key"]
        if _QUARTO_LABEL.match(key):
            self._refer(key[0].lower() + key[1:], found)
        else:
            citation = Mention(key, self.source.place(found.start()), self._is_bare(found))
            self.reading.document.citations.append(citation)
            self.reading.mention(f"@{key}", self.source.place(found.start()))

    def _is_bare(self, citation: re.Match[str]) -> bool:
        """True outside brackets, in a link's text, and for the number in `[mAP @0.5]`."""
        start, end = citation.span()
        opened = _OPEN_BRACKET.search(self.text, max(0, start - _MAX_BRACKET), start)
        closed = _CLOSING_BRACKET.match(self.text, end, end + _MAX_BRACKET)
        return not (opened and closed) or bool(
            _MEASURE.fullmatch(self.text, max(start - 2, 0), end)
        )

    def _attributes(self, found: re.Match[str]) -> None:
        labels = _IDENTIFIER.findall(found[0])
        self.reading.document.labels += [self._mention(label, found) for label in labels]

    def _script(self, found: re.Match[str]) -> None:
        style = lowered if found["low"] or found["tag"] == "sub" else raised
        text = found["low"] or found["high"] or html.unescape(found["tagged"])
        self._write(style(text.strip("*_") or text), found)

    def _struck(self, found: re.Match[str]) -> None:
        group = "deleted" if found["deleted"] else "unseen"
        self.reading.comment(self.source.cut(*found.span(group)))

    def _html(self, found: re.Match[str]) -> None:
        document = self.reading.document
        lists = {"src": document.figures, "href": document.links, "id": document.labels}
        for attribute, value in _HTML_ADDRESS.findall(found[0]):
            lists[attribute].append(self._mention(value, found))
        if found["element"] in ("td", "th") and found["closes"]:
            self.reading.paragraph.next_cell()
        elif found["element"] in ("p", "tr", "li", "div") and self.reading.kind == "prose":
            self.reading.end_paragraph()

    def _entity(self, found: re.Match[str]) -> None:
        self._write(html.unescape(found[0]), found)

    def _emphasis(self, found: re.Match[str], closers: dict[int, int]) -> None:
        """Drop a pair of marks around words. `2*3*4` and `a_b_c` are no such pairs."""
        run, (start, end) = found[0], found.span()
        if start in closers:
            self.at = closers.pop(start)
            return
        before, after = self.text[start - 1 : start], self.text[end : end + 1]
        in_formula = before.isascii() and (before.isalnum() or before in (")", "]", "^"))
        if after.strip() and not in_formula:
            limit = min(self.end, end + _MAX_EMPHASIS)
            if closing := _EMPHASIS_ENDS[run].search(self.text, end + 1, limit):
                closers[closing.start()] = closing.end()
                return
        self._write(run, found)

    def _bar(self, found: re.Match[str]) -> None:
        if self.reading.kind == "table":
            self.reading.paragraph.next_cell()
        else:
            self._write("|", found)
