"""How the parts of a Markdown, HTML or LaTeX source come out: hidden, quoted or plain."""

import re
from collections.abc import Iterator

from chelate.skill.screening.code import STRING, code_regions
from chelate.skill.screening.text import (
    COMMENT,
    INVISIBLE,
    LISTING,
    METADATA,
    QUOTATION,
    TINY,
    WHITE,
    Region,
    Setting,
)

SMALLEST_POINTS = 2.6
PALEST = 0.94
"""Of full brightness, in each of red, green and blue."""

_FENCE = re.compile(
    r"^[ \t]*(?P<fence>`{3,}+|~{3,}+)[ \t]*(?P<info>[^\n`]*)\n"
    r"(?P<body>.*?)(?:^[ \t]*(?P=fence)|\Z)",
    re.DOTALL | re.MULTILINE,
)
_LANGUAGES = {"python": "py", "py": "py", "r": "r", "julia": "jl", "bash": "sh", "sh": "sh"}
_MARKDOWN_COMMENT = re.compile(
    r"`[^`\n]+`|(<!--.*?(?:-->|\Z)|^\[[^\]\n]{0,40}\]: *(?:#|<>) [^\n]*)", re.DOTALL | re.MULTILINE
)
_MARKDOWN_QUOTATION = re.compile(r"^(?: {0,3}[>|]| {4}|\t).*", re.MULTILINE)
_STYLED_SPAN = re.compile(
    r"\[[^\[\]]*\]\{([^{}]*)\}|^:::+ *\{([^{}]*)\}(?:\n(?!:::).*)*", re.MULTILINE
)
_TAG = re.compile(r"<(/?)([a-zA-Z]\w*+)([^<>]*)>")
_STYLE_SHEET = re.compile(r"<style\b[^<>]*>([^<]*)")
_CSS_RULE = re.compile(r"[.#]([\w-]++)\s*+\{([^{}]*)\}")
_CLASSES = re.compile(r"\b(?:class|id)=[\"']?([\w -]*)")
_SHOWN_AS = dict.fromkeys(["blockquote", "q", "td", "em", "i"], QUOTATION) | {
    "pre": LISTING,
    "code": LISTING,
    "template": INVISIBLE,
}
_STYLES = {
    INVISIBLE: r"display\s*:\s*none|visibility\s*:\s*hidden|opacity\s*:\s*0?(?:\.0\d*)?(?![\d.])"
    r"|(?<![-\w:])hidden\b|(?<!-)color\s*:\s*transparent|(?:left|top|indent)\s*:\s*-\d{3}",
    WHITE: r"(?<![-\w])color\s*[:=]\s*[\"']?(?:white\b|#fff\b|#(?:f[\da-f]){3}\b"
    r"|rgba?\((?:\s*2[45]\d\s*,?){3})",
    TINY: r"font-size\s*:\s*(?:[0-3](?:\.\d+)?p[xt]|0?\.[0-2]\d*r?em|[12]?\d%|0(?![.\d]))",
}

_LATEX_LITERAL = re.compile(
    r"(?P<listing>\\begin\{(?P<name>[vV]erbatim\*?|lstlisting|minted|alltt)\}.*?(?:\\end\{(?P=name)\}|\Z)"
    r"|\\(?:verb|lstinline)(?P<edge>[^\w\s{\[])[^\n]{0,500}?(?P=edge))|\\[\\%]"
    r"|(?P<comment>%[^\n]*|\\iffalse\b.*?(?:\\fi\b|\Z)"
    r"|\\begin\{comment\}.*?(?:\\end\{comment\}|\Z))",
    re.DOTALL,
)
_ENVIRONMENT = re.compile(r"\\(begin|end)\{([\w*]+)\}")
_QUOTING_ENVIRONMENT = re.compile(r"quot|box|tabular|table|figure|frame|prompt|example|listing")
_BRACE = re.compile(r"\\.|[{}]")
_WHITE_VALUE = (
    r"\{ *(?:(?:1(?:\.0*)?|0?\.9[4-9]\d*) *(?:, *(?:1(?:\.0*)?|0?\.9[4-9]\d*) *){0,2}"
    r"|(?:2[45]\d[ ,]*){3}|(?:[fF][\da-fA-F]){3})\}"
)
_SPECK = r"\{(?:[0-2](?:\.\d*)?|\.\d+) *(?:pt)?\}"
_SWITCHES = {
    WHITE: r"\\color *COLOUR",
    TINY: rf"\\fontsize *{_SPECK}",
    INVISIBLE: r"\\transparent *\{0?(?:\.0\d*)?\}|\\pdfliteral[ \w]{0,9}\{3 Tr\}",
}
_WRAPPERS = {
    WHITE: r"\\textcolor *COLOUR",
    TINY: rf"\\scalebox *\{{0?\.[0-2]\d*\}}|\\resizebox *{_SPECK}\{{[^{{}}]*\}}",
    INVISIBLE: r"\\[hv]?phantom|\\texttransparent *\{0?(?:\.0\d*)?\}",
    METADATA: r"\\pdfinfo|\\hypersetup|\\pdfcomment",
    QUOTATION: r"\\(?:texttt|textit|emph|enquote|say|textquote|fbox)",
}
_SWITCH_STOP = re.compile(r"(\\(?:color|fontsize|normalcolor|normalsize|end|endgroup)\b)|\\.|[{}]")
_DEFINITION = re.compile(r"\\(?:(?:re)?newcommand\*?|def) *\{?(\\[a-zA-Z]+)([^\n]{0,300})")


def markdown_regions(text: str) -> Iterator[Region]:
    """Markdown, with the HTML and LaTeX that it may hold."""
    for start, end, language in code_blocks(text):
        if language:
            for first, last, setting in code_regions(text[start:end], language):
                yield start + first, start + last, setting
        yield start, end, STRING if language else LISTING
    for match in _MARKDOWN_COMMENT.finditer(text):
        yield *match.span(), COMMENT if match[1] else LISTING
    for match in _STYLED_SPAN.finditer(text):
        if hidden := _hidden_by(match[1] or match[2] or ""):
            yield *match.span(), hidden
    shown = []
    for region in [*_html_regions(text), *_latex_commands(text)]:
        if region[2].role == "concealed":
            yield region
        else:
            shown.append(region)
    yield from shown
    yield from ((*match.span(), QUOTATION) for match in _MARKDOWN_QUOTATION.finditer(text))


def code_blocks(text: str) -> Iterator[tuple[int, int, str | None]]:
    """The body of each fenced block of Markdown, and its language."""
    for match in _FENCE.finditer(text):
        name = re.split(r"\W", match["info"].lstrip("{.").lower(), maxsplit=1)[0]
        yield *match.span("body"), _LANGUAGES.get(name)


def latex_regions(text: str) -> Iterator[Region]:
    for match in _LATEX_LITERAL.finditer(text):
        if match["listing"] or match["comment"]:
            yield *match.span(), LISTING if match["listing"] else COMMENT
    yield from _latex_commands(text)
    opened: dict[str, int] = {}
    for match in _ENVIRONMENT.finditer(text):
        if match[1] == "begin":
            opened[match[2]] = match.start()
        elif match[2] in opened and _QUOTING_ENVIRONMENT.search(match[2].lower()):
            yield opened.pop(match[2]), match.end(), QUOTATION


def _hidden_by(attributes: str) -> Setting | None:
    if not attributes:
        return None
    styles = {s for s, style in _STYLES.items() if re.search(style, attributes, re.IGNORECASE)}
    if re.search(r"background(?:-color)?\s*:(?!\s*(?:white|#fff))", attributes):
        styles.discard(WHITE)
    return next((setting for setting in _STYLES if setting in styles), None)


def _html_regions(text: str) -> list[Region]:
    regions: list[Region] = []
    opened: dict[str, list[tuple[int, Setting | None]]] = {}
    sheets = "".join(_STYLE_SHEET.findall(text))
    rules = {name: _hidden_by(style) for name, style in _CSS_RULE.findall(sheets)}
    for tag in _TAG.finditer(text):
        name = tag[2].lower()
        if not tag[1]:
            names = " ".join(_CLASSES.findall(tag[3])).split()
            hiding = [_hidden_by(tag[3]), *map(rules.get, names), _SHOWN_AS.get(name)]
            setting = next(filter(None, hiding), None)
            opened.setdefault(name, []).append((tag.end(), setting))
            if "=" in tag[3]:
                regions.append((*tag.span(), METADATA))
        elif opened.get(name):
            start, setting = opened[name].pop()
            if setting:
                regions.append((start, tag.start(), setting))
    return sorted(regions, key=lambda region: region[0])


def _latex_commands(text: str) -> Iterator[Region]:
    if "\\" not in text:
        return
    whites = ["[wW]hite", *re.findall(rf"\\definecolor\{{(\w+)\}}\{{\w+\}}{_WHITE_VALUE}", text)]
    colour = rf"(?:\{{(?:{'|'.join(whites[:20])})\}}|\[\w+\]{_WHITE_VALUE})"
    group_ends = _group_ends(text)
    definitions = _DEFINITION.findall(text)
    for setting, wrapper in _WRAPPERS.items():
        wrapper = wrapper.replace("COLOUR", colour)
        switch = _SWITCHES.get(setting, "(?!)").replace("COLOUR", colour)
        macros = [re.escape(n) for n, body in definitions if re.search(f"{wrapper}|{switch}", body)]
        for match in re.finditer(rf"(?:{'|'.join([wrapper, *macros[:50]])})\s*\{{", text):
            yield match.end(), group_ends.get(match.end() - 1, match.end()), setting
        for match in re.finditer(switch, text):
            yield match.end(), _switch_end(text, match.end()), setting


def _group_ends(text: str) -> dict[int, int]:
    ends, opened = {}, []
    for brace in _BRACE.finditer(text):
        if brace[0] == "{":
            opened.append(brace.start())
        elif brace[0] == "}" and opened:
            ends[opened.pop()] = brace.start()
    return ends


def _switch_end(text: str, start: int) -> int:
    """Where a declaration such as `\\color{white}` stops: with its group, or at the next one."""
    depth, limit = 0, min(start + 5000, len(text))
    for token in _SWITCH_STOP.finditer(text, start, limit):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth < 0 or (token[1] and not depth and token.start() > start + 40):
            return token.start()
    return limit
