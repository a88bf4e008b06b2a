"""Titles and names: from TeX to what is printed, and from that to what can be compared."""

import re
import unicodedata
from functools import cache

from chelate.readers.tex import ACCENTS, MACROS

_TEX = re.compile(
    r"""\\(?P<accent>[`'^~=."]|[urHvdckb](?![A-Za-z]))[\s{]{0,4}+
        (?:\\(?P<dotless>[ij])(?![A-Za-z])\ ?|(?P<letter>[^\W\d_]))
    | \\(?:href|noopsort|noop)\{[^{}]*+\}
    | \\(?P<macro>[A-Za-z]++)\s*+
    | \\(?P<symbol>.)
    | ---?|[{}$~]""",
    re.VERBOSE | re.DOTALL,
)
_SIGNS = {"--": "–", "---": "—", "~": " "}
_AND = re.compile(r"[{}]|(?<=\s)and(?=\s)", re.IGNORECASE)
# Chinese and Japanese have no spaces, so each of their characters is a word.
_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_IDEOGRAPHS}]|[^\W_{_IDEOGRAPHS}]+")
_UNDECOMPOSED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})


def plain(tex: str) -> str:
    """TeX as it reads in print, on one line."""
    return " ".join(_TEX.sub(_printed, tex).split())


def _printed(match: re.Match[str]) -> str:
    if accent := match["accent"]:
        letter = match["dotless"] or match["letter"]
        return unicodedata.normalize("NFC", letter + ACCENTS[accent])
    if symbol := match["symbol"]:
        return symbol if symbol in "&%$#_{}" else " " if symbol in "\\,; \n" else ""
    return _macro(match["macro"]) if match["macro"] else _SIGNS.get(match[0], "")


@cache
def _macro(name: str) -> str:
    if name.endswith("TeX"):
        return name
    if name in ("textbraceleft", "textbraceright"):
        return "{" if name.endswith("left") else "}"
    text = getattr(MACROS.get_macro_spec(name), "simplify_repl", None)
    return text if isinstance(text, str) and "%" not in text and name != "today" else ""


def words(text: str) -> list[str]:
    """The words of printed text, without case, accents or punctuation."""
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", text).casefold().translate(_UNDECOMPOSED)
        text = "".join(c for c in decomposed if not unicodedata.combining(c))
    return _WORD.findall(text.lower())


def split_names(tex: str) -> list[str]:
    """The names in an `author` field, without a closing `others`. Braces hide an `and`."""
    names, depth, start = [], 0, 0
    for match in _AND.finditer(tex):
        if match[0] in "{}":
            depth += 1 if match[0] == "{" else -1
        elif not depth:
            names.append(tex[start : match.start()].strip())
            start = match.end()
    return [name for name in [*names, tex[start:].strip()] if name not in ("", "others")]


def surname(name: str) -> str:
    """The last word of the family name in `Ada van Dijk` or `van Dijk, Ada`, as `words` has it."""
    parts = words(name.partition(",")[0])
    if parts[-1:] in (["jr"], ["sr"], ["ii"], ["iii"]):
        parts.pop()
    return parts[-1] if parts else ""
