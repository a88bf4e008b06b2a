"""The first pass: includes and the author's macros are put in place, and comments set aside."""

import posixpath
import re
from collections import deque
from pathlib import PurePosixPath

from chelate.readers.documents.draft import Draft, at_one_place, numbered, recast
from chelate.readers.documents.latex.cursor import Cursor
from chelate.readers.documents.latex.macros import DEFINERS, define, substitute
from chelate.readers.documents.model import Mention, Passage
from chelate.readers.documents.reading import Reading
from chelate.readers.includes import LATEX_INCLUDE, VERBATIM, latex_candidates, latex_target

CODE_MARK = "\ufdd0"
"""Stands where verbatim text was. Unicode reserves it for such use."""

_NEXT = re.compile(
    r"%(?P<comment>.*)(?:\n[ \t]*+(?!\n))?"
    r"|\\(?:url|href|path|doi)\{[^{}\s]*+\}"
    r"|\\(?P<name>(?:begin|end) ?\{[^{}\n]{1,60}\}|[a-zA-Z@]+)|\\."
    r"|^<<(?P<chunk>.*)>>=[ \t]*$",
    re.MULTILINE,
)
_VERBATIM = re.compile(rf"begin\{{({VERBATIM}|tikzpicture|pgfpicture)\}}")
_VERBATIM_OPTIONS = re.compile(r"(?:\[[^\]]{0,1000}\])?(?:\{([^{}\n]*)\})?")
_LANGUAGE = re.compile(r"language *= *\{?(\w+)")
_LABEL = re.compile(r"label *= *\{?([^\s,{}\]]+)")
_INLINE_CODE = re.compile(
    r"\*?(?:\[[^\]\n]{0,200}\])?(?:\{(?P<braced>[^{}\n]*)\}|([^a-zA-Z\s])(?P<code>.{0,500}?)\2)"
)
_CONDITIONAL = re.compile(r"%.*|\\(?:(if(?!thenelse|f\b)[a-zA-Z@]*+(?!\{))|(fi|else)\b|.)")
_DEFINITION = re.compile(rf"^\\({'|'.join(sorted(DEFINERS))})(?![a-zA-Z@])", re.MULTILINE)
_CHUNK_END = re.compile(r"^@[ \t]*$", re.MULTILINE)
_DOCUMENT_CLASS = re.compile(r"^[^%\n]*\\documentclass", re.MULTILINE)
_ACTED_ON = DEFINERS | frozenset(
    """verb Verb lstinline mintinline Sexpr iffalse usepackage endinput end{document} input
    include subfile subfileinclude InputIfFileExists import subimport inputfrom subinputfrom
    includefrom subincludefrom""".split()
)


def expanded(reading: Reading, source: Passage) -> Passage:
    """A formula or a name, with the author's macros put in place."""
    return Expansion(reading).of(source)[0]


class Expansion:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self._output = Draft()
        self._asides: deque[tuple[int, Passage]] = deque()
        self._folders = [posixpath.dirname(reading.main.path)]
        self._preamble = False

    def of(self, source: Passage) -> tuple[Passage, deque[tuple[int, Passage]]]:
        """The expanded text, and the comments and code with their offsets in it."""
        if not _DOCUMENT_CLASS.search(source.text):
            # A part names files from its main document's folder, which may be any above it.
            self._folders = [str(up) for up in PurePosixPath(self.reading.main.path).parents]
        self._expand(source)
        return self._output.finish(source.place()), self._asides

    def _expand(self, source: Passage) -> None:
        cursor, copied = Cursor(self.reading, source), 0
        while found := _NEXT.search(source.text, cursor.at):
            cursor.at = found.end()
            name = (found["name"] or "").replace(" ", "")
            if name in ("documentclass", "begin{document}"):
                self._preamble = name == "documentclass"
            if found.lastgroup and (not name or self._acts_on(name)):
                self._output.copy(source, copied, found.start())
                copied = cursor.at if self._act(cursor, found, name) else found.start()
        self._output.copy(source, copied)

    def _acts_on(self, name: str) -> bool:
        return (
            name in _ACTED_ON
            or name in self.reading.macros
            or (name[-1] == "}" and bool(_VERBATIM.match(name)))
        )

    def _act(self, cursor: Cursor, found: re.Match[str], name: str) -> bool:
        """Consume what was found, or return False to leave it in the text."""
        source = cursor.source
        if found["comment"] is not None:
            self._set_aside(recast(source.cut(*found.span("comment")), "comment"))
        elif not name:
            self._block(cursor, _CHUNK_END, "r")
        elif verbatim := _VERBATIM.match(name):
            self._verbatim(cursor, verbatim[1])
        elif name in DEFINERS:
            define(cursor, name)
        elif name in ("verb", "Verb", "lstinline", "mintinline", "Sexpr"):
            return self._inline_code(cursor, name)
        elif name == "usepackage":
            self._local_packages(cursor)
        elif name == "iffalse":
            self._switched_off(cursor)
        elif name in ("endinput", "end{document}"):
            self._set_aside(recast(source.cut(cursor.at), "comment"))
            self._output.add("\n\n" * (name != "endinput"), source.place(cursor.at))
            cursor.at = cursor.end
        elif name not in self.reading.macros:
            return self._include(cursor, found.start())
        elif replacement := substitute(cursor, self.reading.macros[name], self._output.last_piece):
            self._expand(replacement)
        else:
            cursor.at = found.end()
            return False
        return True

    def _set_aside(self, passage: Passage) -> None:
        self._asides.append((self._output.length, passage))
        if passage.kind == "code":
            self._output.add(CODE_MARK, passage.place())

    def _verbatim(self, cursor: Cursor, environment: str) -> None:
        options = cursor.take(_VERBATIM_OPTIONS)
        assert options  # Every part of the pattern is optional.
        if label := _LABEL.search(options[0]):
            self.reading.document.labels.append(Mention(label[1], cursor.source.place(cursor.at)))
        named = _LANGUAGE.search(options[0])
        language = options[1] if environment == "minted" else named[1].lower() if named else None
        language = "tikz" if environment.endswith("picture") else language
        end = re.compile(rf"\\end ?\{{{re.escape(environment)}\}}")
        self._block(cursor, end, language, comment=environment == "comment")

    def _block(
        self, cursor: Cursor, end: re.Pattern[str], language: str | None, *, comment: bool = False
    ) -> None:
        closing = cursor.seek(end)
        body = cursor.source.cut(cursor.at, closing.start() if closing else None)
        cursor.at = closing.end() if closing else cursor.end
        code = recast(body, "code", display=True, language=language)
        self._set_aside(recast(body, "comment") if comment else code)

    def _inline_code(self, cursor: Cursor, name: str) -> bool:
        if name == "mintinline":
            cursor.skip(1)
        if code := cursor.take(_INLINE_CODE):
            span = code.span("code" if code["braced"] is None else "braced")
            if name == "Sexpr":  # Its value is not known until the document is rendered.
                self._output.add("…", cursor.source.place(span[0]))
            else:
                self._set_aside(recast(cursor.source.cut(*span), "code"))
        return bool(code)

    def _local_packages(self, cursor: Cursor) -> None:
        """Authors often keep their macros in a .sty file of their own."""
        cursor.options()
        for name in cursor.string(cursor.group()).split(","):
            if package := self.reading.find([f"{name.strip()}.sty"], self._folders):
                text = self.reading.text_of(package)
                inside = Cursor(self.reading, at_one_place(text, cursor.source.place()))
                while found := inside.seek(_DEFINITION):
                    inside.at = found.end()
                    define(inside, found[1])

    def _switched_off(self, cursor: Cursor) -> None:
        start, depth = cursor.at, 0
        stop = cursor.at = cursor.end
        for found in _CONDITIONAL.finditer(cursor.text, start):
            if found[2] and depth == 0:
                stop, cursor.at = found.span()
                break
            depth += bool(found[1]) - (found[2] == "fi")
        self._set_aside(recast(cursor.source.cut(start, stop), "comment"))

    def _include(self, cursor: Cursor, start: int) -> bool:
        include = LATEX_INCLUDE.match(cursor.text, start)
        if not include:
            return False
        cursor.at = include.end()
        name, place = latex_target(include), cursor.source.place(start)
        if "\\" in name:
            name = expanded(self.reading, at_one_place(name, place)).text.strip()
        found = self.reading.find(latex_candidates(name), self._folders)
        optional = self._preamble or include[0].startswith("\\InputIfFileExists")
        for part in self.reading.include(found, Mention(name, place), text=not optional):
            outer, folder = self._folders, posixpath.dirname(part.path)
            moves = include["folder"] is not None or include[0].startswith("\\subfile")
            self._folders = [folder, *outer] if moves else [*outer, folder]
            self._expand(numbered(self.reading.text_of(part), part.path))
            self._folders = outer
        return True
