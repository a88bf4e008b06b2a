"""A document's sentences in one spelling, so that one pattern reads a number in any format.

`$\\chi^2_{(2)} = 25{,}0$` and `χ²₍₂₎＝25,0` differ only in their spaces afterwards.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

from chelate.gates.finding import Place
from chelate.readers.documents.model import READABLE, Document, Passage

UNRENDERED = "\ufffc"
"""Stands for inline code that is not rendered yet, which a document shows as an ellipsis."""

_STYLES = (
    "mathrm mathit mathbf mathsf mathnormal boldsymbol bm text textrm textit textbf textnormal "
    "emph mbox operatorname ensuremath rm it bf left right big Big displaystyle num SI si"
)
_MACROS = {
    **dict.fromkeys([*_STYLES.split(), "!"], ""),
    **dict.fromkeys([",", ";", ":", " ", "\\", "quad", "qquad", "thinspace"], " "),
    **dict.fromkeys(["le", "leq", "leqslant"], "≤"),
    **dict.fromkeys(["ge", "geq", "geqslant"], "≥"),
    **dict.fromkeys(["lt", "ll", "textless"], "<"),
    **dict.fromkeys(["gt", "gg", "textgreater"], ">"),
    **dict.fromkeys(["approx", "simeq", "sim"], "≈"),
    **dict.fromkeys(["%", "percent"], "%"),
    "times": "×",
    "cdot": "·",
    "pm": "±",
    "textsuperscript": "^",
    "textsubscript": "_",
}
_CHARACTERS = str.maketrans(
    {
        **dict.fromkeys("−–‐‑‒", "-"),
        **dict.fromkeys("≦⩽", "≤"),
        **dict.fromkeys("≧⩾", "≥"),
        **dict.fromkeys("{}$`\u200b\u2060\u00ad", ""),
        **dict.fromkeys("~\n", " "),
        "≪": "<",
        "≫": ">",
        "⋅": "·",
        "【": "[",
        "】": "]",
        "ᵪ": "χ",
    }
)
_TOKEN = re.compile(
    r"\\(?P<macro>[A-Za-z]+|.)"
    r"|(?P<raised>[⁻⁺]?[⁰¹²³⁴-⁹]+)|(?P<lowered>[₀-₎][₀-₎,]*)"
    r"|(?<=\d)(?P<group>[\u2009\u202f])(?=\d{3}\b)"
    r"|(?P<comma>[，、])"
    r"|(?<=\d)(?P<point>·)(?=\d)(?!10[-−^⁻⁰¹²³⁴-⁹])"
    # Some publishers' fonts give this character for an equals sign.
    r"|(?<= )(?P<equals>¼)(?= [-−.\d])"
)
_SPACES = re.compile(r" {2,}")
SENTENCE_END = re.compile(
    r"[。！？]|(?<!\bvs)(?<!\bal)(?<!\be\.g)(?<!\bi\.e)(?<!\bFig)(?<!\bEq)(?<!\bcf)(?<!\badj)[.!?]"
    r"\s+(?=[A-Z\u4e00-\u9fff])"
)


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    passage: Passage
    start: int

    def place(self, offset: int) -> Place:
        return self.passage.place(self.start + offset)


def flatten(text: str) -> str:
    """`text` without LaTeX, full-width forms, typographic signs or doubled spaces."""
    text = _TOKEN.sub(_spell, text.replace("\\,", "\u2009").replace("…", UNRENDERED))
    text = unicodedata.normalize("NFKC", text).translate(_CHARACTERS)
    return _SPACES.sub(" ", text)


def flat_passages(document: Document) -> list[Passage]:
    """What a reader sees of `document`, displayed math included, each passage flattened."""
    shown = document.of(*READABLE, "math")
    return [_flattened(passage) for passage in shown if passage.kind != "math" or passage.display]


def sentences(passage: Passage) -> Iterator[Sentence]:
    start = 0
    for end in [*(stop.end() for stop in SENTENCE_END.finditer(passage.text)), len(passage.text)]:
        if end > start:
            yield Sentence(passage.text[start:end], passage, start)
        start = end


def _flattened(passage: Passage) -> Passage:
    lines, marks, length = [" "], [], 0
    for text, place in passage.lines():
        line = flatten(text)
        if line := line.lstrip(" ") if lines[-1].endswith(" ") else line:
            lines.append(line)
            marks.append((length, place))
            length += len(line)
    return replace(
        passage, text="".join(lines[1:]), marks=tuple(marks) or passage.marks[:1], inline=()
    )


def _spell(token: re.Match[str]) -> str:
    match token.lastgroup:
        case "macro":
            name = token["macro"]
            return _MACROS[name] if name in _MACROS else _greek(name) or f"{token[0]} "
        case "raised":
            return f"^{token[0]}"
        case "lowered":
            return f"_{token[0]}"
        case "comma":  # Never a decimal comma.
            return ", "
        case "point":
            return "."
        case "equals":
            return "="
    return ""


def _greek(name: str) -> str | None:
    case = "CAPITAL" if name[0].isupper() else "SMALL"
    letter = name.removeprefix("var").removeprefix("text").upper().replace("LAMBDA", "LAMDA")
    try:
        return unicodedata.lookup(f"GREEK {case} LETTER {letter}")
    except KeyError:
        return None
