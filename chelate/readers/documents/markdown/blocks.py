"""The blocks of a Markdown text. markdown-it finds them; it keeps no positions inside them."""

import posixpath
import re
from itertools import accumulate, pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from chelate.readers.documents.draft import numbered, placed
from chelate.readers.documents.latex import read_fragment
from chelate.readers.documents.markdown.inline import DISPLAY_MATH, Inline
from chelate.readers.documents.markdown.metadata import (
    read_chunk_options,
    read_front_matter,
    read_project_settings,
)
from chelate.readers.documents.model import Kind, Mention, Passage
from chelate.readers.documents.reading import Reading
from chelate.readers.includes import markdown_targets
from chelate.readers.source import Input

_PARSER = (
    # Past its own limit on nesting it would drop text without a word.
    MarkdownIt("commonmark", {"maxNesting": 10_000})
    .enable("table")
    .disable(["inline", "text_join", "html_block", "reference", "hr"])
)
_JOINT = "\ufdd1"
# Math, comments and LaTeX environments run on through lines that look like lists or headings.
_UNBROKEN = re.compile(
    r"^[ \t>]*+(?:[-*+] +|\d+\. +)?(?P<fence>`{3,}+(?!.*`)|~{3,}+)"
    r"(?s:.*?)(?:^[ \t>]*+(?P=fence)[`~]*[ \t]*$|\Z)"
    r"|(?<!`)(?P<ticks>`++)[^`\n]*+(?P=ticks)"
    rf"|(?P<span>{DISPLAY_MATH}|\\\[(?>\\[^\[\]]|(?!\n\n)[^\\])*+\\\]"
    r"|<!--(?>(?!<!--|-->)(?s:.))*+-->"
    r"|\\begin\{(?P<name>[a-zA-Z*]+)\})|\\.",
    re.MULTILINE,
)
_QUOTED = re.compile(r"[ \t]*(?:>[ \t]?)*")
_CAPTION = re.compile(r"(?:Table)?: +(?=\S)")
_RULED = re.compile(r"^ *(?:\+[-=:]+\+[-=:+]*|-{3,}(?: +-{3,})+) *$", re.MULTILINE)
_RULE = re.compile(r"[-=:+|*_ ]*")
# It opens unlike a program, a comment or a prompt, and has a run of words or ends as a sentence.
_SENTENCES = re.compile(
    r"(?![a-z#/%>@<{\\]|\$ )(?=.*?(?:(?: [a-z]+,?){4} |[\u4e00-\u9fff]{4})"
    r"|(?:.+\n)*?.*[.?!。][)\"”*]* *$)",
    re.MULTILINE,
)
_PARAGRAPH = re.compile(r"\S.*(?:\n[ \t]*\S.*)*")
_LANGUAGE = re.compile(r"[{.=\s]*([\w+-]+)")
_COMMENT_OR_INCLUDE = re.compile(r"(?s:<!--.*?(?:-->|\Z))|(?<!`)(\{\{< *include [^<>\n]+>\}\})")


def read_markdown(reading: Reading, source: Input) -> None:
    read_blocks(reading, numbered(reading.text_of(source), source.path), source)
    if source.path == reading.main.path:
        read_project_settings(reading, source)


def read_blocks(reading: Reading, whole: Passage, source: Input) -> None:
    _Blocks(reading, read_front_matter(reading, whole), source).read()


class _Blocks:
    def __init__(self, reading: Reading, body: Passage, source: Input) -> None:
        self.reading = reading
        self.source = source
        self.body = body
        self.lines = _join_spans(reading, body.text).split("\n")
        self.starts = list(accumulate((len(line) + 1 for line in self.lines), initial=0))

    def read(self) -> None:
        in_table = False
        tokens = [Token("", "", 0), *_PARSER.parse("\n".join(self.lines))]
        _join_first_lines(tokens)
        for before, token in pairwise(tokens):
            if token.type in ("table_open", "table_close"):
                in_table = token.type == "table_open"
            elif token.map is None:
                continue
            elif token.type == "tr_open":
                self._row(self._placed(self.lines[token.map[0]].lstrip("> "), token.map[0]))
            elif token.type == "fence":
                self._fence(token, token.map[0])
            elif token.type == "code_block":
                self._indented(self._placed(token.content, token.map[0]), token.map[0])
            elif token.type == "inline" and not in_table:
                heading = before.type == "heading_open"
                self._text(self._placed(token.content, token.map[0]), heading=heading)

    def _placed(self, content: str, first: int) -> Passage:
        """A block's content, which has one line for each of the source's from `first` on."""
        start = self.starts[min(first, len(self.lines) - 1)]
        lines = content.replace(_JOINT, "\n").split("\n")
        places = []
        for _ in lines:
            places.append(self.body.place(start))
            start = self.body.text.find("\n", start) + 1 or start
        if _JOINT in content and self.lines[first].lstrip().startswith(">"):
            lines = [_QUOTED.sub("", line, count=1) for line in lines]
        return placed(lines, places)

    def _text(self, text: Passage, *, heading: bool = False) -> None:
        if _RULED.search(text.text):
            self._ruled_table(text)
            return
        if _RULE.fullmatch(text.text):
            return
        caption = _CAPTION.match(text.text)
        kind: Kind = "heading" if heading else "caption" if caption else "prose"
        done = caption.end() if caption else 0
        for include in (found for found in _COMMENT_OR_INCLUDE.finditer(text.text) if found[1]):
            self._write(text.cut(done, include.start()), kind)
            self._include(text.cut(*include.span()))
            done = include.end()
        self._write(text.cut(done) if done else text, kind)

    def _write(self, text: Passage, kind: Kind) -> None:
        with self.reading.block(kind):
            Inline(self.reading, text).read()

    def _row(self, row: Passage) -> None:
        self._write(row.cut(row.text.startswith("|")), "table")

    def _ruled_table(self, table: Passage) -> None:
        """Pandoc's grid and simple tables, a source line to a row."""
        for line, (_, place) in zip(table.text.split("\n"), table.marks, strict=False):
            if not _RULE.fullmatch(line):
                cells = line.strip() if "|" in line else re.sub(r"  +", "|", line.strip())
                self._row(placed([cells], [place]))

    def _indented(self, block: Passage, first: int) -> None:
        """Code, unless it is sentences, or stands under a footnote, an admonition or a tag."""
        above = next((line for line in self.lines[max(first - 2, 0) : first][::-1] if line), "")
        if above.startswith(("[^", "!!!", ": ", "<")) or _RULED.search(block.text):
            self._text(block)
        elif _SENTENCES.match(block.text.lstrip()):
            for paragraph in _PARAGRAPH.finditer(block.text):
                self._text(block.cut(*paragraph.span()))
        else:
            self.reading.code(block, display=True)

    def _fence(self, token: Token, first: int) -> None:
        body = self._placed(token.content, first + 1)
        header = self._placed(f"```{token.info}", first)
        named = _LANGUAGE.match(token.info)
        language = named[1].lower() if named else None
        closed = token.map and token.map[1] - first > token.content.count("\n") + 1
        if not (closed or token.level) and (gap := body.text.find("\n\n")) >= 0:
            # To pandoc it is no fence, so it must not hide the rest of the document.
            self.reading.spend(len(body.text))
            self.reading.code(body.cut(0, gap), language, display=True)
            _Blocks(self.reading, body.cut(gap), self.source).read()
        elif language == "math":
            Inline(self.reading, body).formula(0, len(body.text), display=True)
        elif token.info.strip() in ("{=latex}", "{=tex}"):
            with self.reading.block("prose"):
                read_fragment(self.reading, body)
        else:
            self.reading.code(body, language, display=True)
            if token.info.lstrip().startswith("{"):
                read_chunk_options(self.reading, header, body)
                self._include(header)
                self._include(body)

    def _include(self, text: Passage) -> None:
        main, own = (posixpath.dirname(file.path) for file in (self.reading.main, self.source))
        for name in markdown_targets(text.text):
            # Quarto takes a leading slash for the project's root.
            folders = ["", main] if name.startswith("/") else [main, own]
            found = self.reading.find([name.lstrip("/")], folders)
            for part in self.reading.include(found, Mention(name, text.place())):
                if "document" in part.kinds:
                    read_markdown(self.reading, part)
                else:
                    code = numbered(self.reading.text_of(part), part.path)
                    self.reading.code(code, display=True)


def _join_first_lines(tokens: list[Token]) -> None:
    """Make one block of a paragraph whose first line alone is indented."""
    for block, opening, rest in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if (block.type, opening.type) == ("code_block", "paragraph_open"):
            whole = block.content + rest.content
            if block.map and rest.map and block.map[1] == rest.map[0] and _SENTENCES.match(whole):
                block.content, rest.map = whole, None


def _join_spans(reading: Reading, text: str) -> str:
    """The text, at the same length, with each span that must stay whole on one line."""
    parts, done, at = [], 0, 0
    while found := _UNBROKEN.search(text, at):
        at = found.end()
        if found["name"]:
            closing = text.find(f"\\end{{{found['name']}}}", at)
            reading.spend((closing if closing >= 0 else len(text)) - at)
            at = max(at, closing)
        if found["span"]:
            parts += [text[done : found.start()], text[found.start() : at].replace("\n", _JOINT)]
            done = at
    return "".join([*parts, text[done:]])
