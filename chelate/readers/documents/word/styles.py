"""What Word's styles and fonts say about a paragraph or a run of text."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from chelate.readers.documents.model import Kind

# Built-in styles keep their English names in every language, unlike their ids.
_KINDS: dict[Kind, re.Pattern[str]] = {
    "heading": re.compile(r"heading ?\d|(?:sub)?title$"),
    "caption": re.compile(r".*caption"),
    "reference": re.compile(r".*bibliography$"),
    "code": re.compile(r"source ?code|html preformatted"),
}
_MAX_INHERITANCE = 20
# The Symbol font draws these in place of the characters that are stored.
_SYMBOL_FONT = str.maketrans(
    "abcdefghijklmnopqrstuvwxyzDFGLPQSWXY-\xa3\xb3\xb4\xb8\xb9\xbb\xae\xac\xab\xde\xa5\xd7\xa2\xb6",
    "αβχδεφγηιϕκλμνοπθρστυϖωξψζΔΦΓΛΠΘΣΩΞΨ−≤≥×÷≠≈→←↔⇒∞⋅′∂",
)
_PRIVATE_USE = {0xF000 + code: code for code in range(0x20, 0x100)}


def symbol_text(symbol: Element) -> str:
    code = symbol.get("char", "")
    if not re.fullmatch(r"[0-9a-cA-CfF][0-9a-fA-F]{1,3}", code):
        return ""
    character = chr(int(code, 16))
    if symbol.get("font") == "Symbol":
        return character.translate(_PRIVATE_USE).translate(_SYMBOL_FONT)
    # AutoCorrect turns a typed "-->" into an arrow from Wingdings.
    return "→" if character in "\uf0e0\uf0e8" else character


def _value(element: Element, path: str) -> str | None:
    found = element
    for tag in path.split("/"):  # ElementTree finds a bare tag much faster than a path.
        if (child := found.find(tag)) is None:
            return None
        found = child
    return found.get("val", "true")


class Styles:
    def __init__(self, root: Element | None) -> None:
        styles = [] if root is None else root.findall("style")
        self._styles = {style.get("styleId"): style for style in styles}

    def _lineage(self, style_id: str | None) -> Iterator[Element]:
        for _ in range(_MAX_INHERITANCE):
            if style_id is None or (style := self._styles.get(style_id)) is None:
                return
            yield style
            style_id = _value(style, "basedOn")

    def kind(self, paragraph: Element) -> Kind | None:
        style_id = _value(paragraph, "pPr/pStyle")
        names = [_value(style, "name") for style in self._lineage(style_id)] or [style_id]
        for name in filter(None, names):
            for kind, pattern in _KINDS.items():
                if pattern.match(name.lower()):
                    return kind
        return None

    def look(self, piece: Element, paragraph: Element) -> str:
        """`math`, `hidden`, `superscript`, `subscript` or `baseline`."""
        if piece.tag != "r":
            return "math"
        holders = [
            piece,
            *self._lineage(_value(piece, "rPr/rStyle")),
            *self._lineage(_value(paragraph, "pPr/pStyle")),
        ]

        def setting(path: str) -> str | None:
            return next(filter(None, (_value(holder, path) for holder in holders)), None)

        if setting("rPr/vanish") in ("true", "1", "on"):
            return "hidden"
        return setting("rPr/vertAlign") or "baseline"

    @staticmethod
    def spelled(text: str, run: Element) -> str:
        fonts = run.find("rPr/rFonts")
        if fonts is not None and fonts.get("ascii") == "Symbol":
            return text.translate(_PRIVATE_USE).translate(_SYMBOL_FONT)
        return text
