"""A manuscript as pandoc's tree. Its parts are put in place here, since pandoc may open no file."""

import re
from collections.abc import Callable

from chelate.readers.documents import Document
from chelate.readers.documents.draft import numbered
from chelate.readers.documents.latex.expansion import CODE_MARK, Expansion
from chelate.readers.documents.latex.macros import DEFINERS
from chelate.readers.documents.latex.vocabulary import SILENT
from chelate.readers.documents.notebook import Notebook
from chelate.readers.documents.reading import Reading
from chelate.readers.includes import LATEX_SUFFIXES, MARKDOWN_SUFFIXES, markdown_targets
from chelate.readers.text import read_text
from chelate.skill import CorruptInput, Input

from . import pandoc
from .formulas import CHEMISTRY
from .pandoc import Node, node

Warn = Callable[[str, str], None]

_MARKDOWN = "markdown-blank_before_header"
_JUPYTER = f"{_MARKDOWN}+lists_without_preceding_blankline-fancy_lists-yaml_metadata_block"
# Pandoc would drop what follows these, and reads no table whose columns have settings.
_UNKNOWN_TO_PANDOC = re.compile(r"\\(?:cprotect|protect)\b")
_COLUMN_SETTING = re.compile(r"[<>]\{\\(?:ragged|centering|arraybackslash)[^{}]*\}")
_ABSTRACT = re.compile(r"\\begin\{abstract\}.*?(?:\\end\{abstract\}|\Z)", re.DOTALL)
_SKIPPED = re.compile(r"Skipped '\\([a-zA-Z]+)\*?(?:\[[^\]\n]*\])?\{[^{}]*[a-zA-Z]{2} [a-zA-Z]{2}")
_CHUNK = re.compile(
    r"^(?P<indent> *)(?P<fence>```+) *\{(?P<language>\w+)(?P<options>.*)\}[ \t]*\n"
    r"(?P<code>(?s:.*?))(?:^ *(?P=fence)[ \t]*$|\Z)",
    re.MULTILINE,
)
_HIDDEN = re.compile(r"\b(?:echo|include) *[:=] *(?:false|FALSE|F)\b")
_HIDDEN_BY_DEFAULT = re.compile(r"^ +echo: *false|opts_chunk\$set\([^)]{0,500}echo *= *F", re.M)
_CHUNK_OPTION = re.compile(r"^#\|.*\n", re.MULTILINE)
_SHORTCODE = re.compile(r"^ *\{\{< *include [^<>\n]+>\}\}", re.MULTILINE)
_NAMED_EQUATION = re.compile(r"\$\$([^$]+)\$\$\s*\{#(eq[-:][\w-]+)\}")
_BOOKDOWN_REFERENCE = re.compile(r"\\@ref\(([\w:.-]+)\)")
_BOOKDOWN_LABEL = re.compile(r"\(\\#(eq:[\w-]+)\)")
_HTML_IMAGE = re.compile(r"""<img\b[^<>]*\bsrc=["']([^"'<>]+)["'][^<>]*>""")
_HTML_SCRIPT = re.compile(r"<(su[bp])>([^<>\s]+)</\1>")


def as_tree(source: Input, document: Document, warn: Warn) -> Node:
    if source.suffix in LATEX_SUFFIXES:
        tree, messages = pandoc.read(_flat_latex(source, warn), "latex")
        if skipped := sorted(set(_SKIPPED.findall(messages))):
            names = ", ".join(f"\\{name}" for name in skipped[:10])
            warn("left-out", f"the text inside these unknown commands is left out: {names}")
        return tree
    if source.suffix == ".docx":
        return pandoc.read(source.file.read_bytes(), "docx")[0]
    if source.suffix == ".ipynb":
        try:
            return _read_markdown(_notebook_as_markdown(source), _JUPYTER)
        except (AttributeError, TypeError) as error:
            raise CorruptInput("this notebook's outputs are not in Jupyter's format") from error
    if source.suffix in MARKDOWN_SUFFIXES:
        return _read_markdown(_flat_markdown(source, source, warn), _MARKDOWN)
    return pandoc.document([_typed(passage.text) for passage in document.passages])


def _typed(text: str) -> Node:
    return node("LineBlock", [pandoc.words(line) for line in text.split("\n")])


def _flat_latex(source: Input, warn: Warn) -> str:
    reading = Reading(source)
    flat, asides = Expansion(reading).of(numbered(reading.text_of(source), source.path))
    codes = (passage for _, passage in asides if passage.kind == "code")

    def restore(_: re.Match[str]) -> str:
        code = next(codes, None)
        if code is None:
            return ""
        if code.language == "tikz":
            warn("left-out", f"the drawing at {code.place()} is left out")
            return "[drawing]"
        if code.display:
            return f"\\begin{{verbatim}}\n{code.text}\n\\end{{verbatim}}"
        fence = next((sign for sign in "|!+@#§" if sign not in code.text), "¦")
        return f"\\verb{fence}{code.text}{fence}"

    text = _COLUMN_SETTING.sub("", _UNKNOWN_TO_PANDOC.sub("", flat.text))
    text = re.sub(CODE_MARK, restore, CHEMISTRY.sub(r"\\ensuremath{\g<0>}", text))
    preamble, begin, body = text.partition("\\begin{document}")
    # Some journals want the abstract in the preamble, where pandoc does not look for it.
    abstract = _ABSTRACT.search(preamble) if begin else None
    return (
        preamble
        + begin
        + (abstract[0] if abstract else "")
        + body
        + "\n\\end{document}" * bool(begin)
    )


def _flat_markdown(source: Input, main: Input, warn: Warn, above: tuple[str, ...] = ()) -> str:
    text = read_text(source.file, source.path)
    quiet = _HIDDEN_BY_DEFAULT.search(read_text(main.file, main.path))

    def included(written: str) -> str:
        parts = (
            main.beside(name.lstrip("/")) or source.beside(name) or main.files.locate(name[1:])
            for name in markdown_targets(written)
        )
        return "\n\n".join(
            _flat_markdown(part, main, warn, (*above, source.path))
            for part in parts
            if part and part.path not in (*above, source.path)
        )

    def chunk(found: re.Match[str]) -> str:
        if markdown_targets(found[0]):
            return included(found[0])
        warn("not-rendered", "its code is not run here, so what the code produces is left out")
        if quiet or _HIDDEN.search(found[0]):
            return ""
        fence = found["indent"] + found["fence"]
        return f"{fence}{found['language']}\n{_CHUNK_OPTION.sub('', found['code'])}{fence}"

    return _SHORTCODE.sub(lambda found: included(found[0]), _CHUNK.sub(chunk, text))


def _notebook_as_markdown(source: Input) -> str:
    parts = []
    for kind, text, cell in Notebook.of(source).cells:
        if kind != "code":
            for name, attachment in (cell.get("attachments") or {}).items():
                text = text.replace(f"attachment:{name}", _picture(attachment))
            parts.append(text)
            continue
        parts.append(_fenced(text))
        for output in cell.get("outputs") or []:
            data = output.get("data", {})
            printed = "".join(output.get("text") or data.get("text/plain", ""))
            parts.append(f"![]({_picture(data)})" if _picture(data) else _fenced(printed))
    return "\n\n".join(parts)


def _picture(data: dict[str, str]) -> str:
    kind = next((kind for kind in ("image/png", "image/jpeg") if kind in data), None)
    return f"data:{kind};base64,{''.join(''.join(data[kind]).split())}" if kind else ""


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.rstrip()}\n{fence}" if text.strip() else ""


def _read_markdown(text: str, dialect: str) -> Node:
    text = _NAMED_EQUATION.sub(r"\\begin{equation}\1\\label{\2}\\end{equation}", text)
    text = _BOOKDOWN_LABEL.sub(r"\\label{\1}", _BOOKDOWN_REFERENCE.sub(r"\\ref{\1}", text))
    text = _HTML_SCRIPT.sub(lambda m: m[2].join(2 * ["~" if m[1] == "sub" else "^"]), text)
    tree, _ = pandoc.read(_HTML_IMAGE.sub(r"![](<\1>)", text), dialect)
    raw = [n["c"] for n in pandoc.nodes(tree, "RawInline", "RawBlock")]
    latex = list(dict.fromkeys(content for kind, content in raw if kind in ("tex", "latex")))
    sources = [CHEMISTRY.sub(r"\\ensuremath{\g<0>}", content) for content in latex]
    parsed = dict(zip(latex, pandoc.read_each(sources, "latex"), strict=True))

    def interpret(element: Node) -> list[Node] | None:
        """Raw LaTeX is read rather than passed on, so that it can run nothing."""
        if element["t"] not in ("RawInline", "RawBlock") or element["c"][1] not in parsed:
            return None
        written = element["c"][1]
        blocks = parsed[written]
        if element["t"] == "RawBlock":
            return blocks if blocks or _prints_nothing(written) else [pandoc.paragraph(written)]
        inlines = [inline for block in blocks if block["t"] == "Para" for inline in block["c"]]
        return inlines if inlines or _prints_nothing(written) else pandoc.words(written)

    interpreted: Node = pandoc.rewrite(tree, interpret)
    return interpreted


def _prints_nothing(latex: str) -> bool:
    name = re.match(r"\\([a-zA-Z]*)", latex)
    return bool(name and name[1] in SILENT.keys() | DEFINERS)
