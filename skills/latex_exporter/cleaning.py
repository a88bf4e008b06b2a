"""Makes a tree safe to write: nothing raw is left, and every picture is beside the export."""

import re
from collections.abc import Callable
from typing import Any

from . import pandoc
from .formulas import Unsettable, settable
from .manuscript import Warn
from .pandoc import NO_ATTRIBUTES, Node, node

_UNPRINTABLE = re.compile(
    r"\x1b\[[\d;]*[a-zA-Z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\ufdd0-\ufdef\ufffe\uffff]"
)
_END_OF_CODE = re.compile(r"\\end(?=\{(?:[vV]erbatim|frame))")
# Pandoc copies other attributes and classes into TeX as options, languages or environments.
_KEPT_CLASSES = re.compile(r"unnumbered|references|hanging-indent|csl-[a-z-]+")
_KEPT_ATTRIBUTES = frozenset(["width", "height", "reference", "reference-type", "entry-spacing"])
_PLAIN_VALUE = re.compile(r"[\w:.+-]+%?", re.ASCII)
_SHARE_OF_LINE = re.compile(r"([\d.]*)\s*\\(?:text|line|column)width")
_ATTRIBUTES_AT = {
    **dict.fromkeys(["Code", "CodeBlock", "Div", "Span", "Link", "Image", "Figure", "Table"], 0),
    "Header": 1,
}
_LINE_CHARACTERS = 80
_LONGEST_WORD = 12


def cleaned(tree: Any, place_picture: Callable[[str], str | None], warn: Warn) -> Any:
    """`place_picture` gives the path beside the export for a picture's name, if there is one."""

    def clean(element: Node) -> list[Node] | None:
        kind, content = element["t"], element.get("c", [])
        if kind in _ATTRIBUTES_AT:
            content[_ATTRIBUTES_AT[kind]] = _plain_attributes(*content[_ATTRIBUTES_AT[kind]])
        if kind in _LABELLING:
            _LABELLING[kind](element)
        if kind == "Str":
            element["c"] = _UNPRINTABLE.sub("", content)
        elif kind in ("Code", "CodeBlock"):
            content[1] = _END_OF_CODE.sub(r"\\end ", _UNPRINTABLE.sub("", content[1]))
        elif kind in ("RawInline", "RawBlock") or (kind == "Header" and not content[2]):
            return []
        elif kind == "Underline":
            return [node("Emph", content)]
        elif kind == "Strikeout":
            return [node("Str", "[struck\xa0out:\xa0"), *content, node("Str", "]")]
        elif kind == "Table":
            return _table(element)
        elif kind == "Math":
            return _formula(element, warn)
        elif kind == "Image":
            return _picture(element, place_picture(content[2][0]), warn)
        return None

    return pandoc.rewrite(tree, clean)


def _plain_attributes(name: str, classes: list[str], pairs: list[list[str]]) -> list[Any]:
    sized = [[key, _SHARE_OF_LINE.sub(_as_percent, value)] for key, value in pairs]
    return [
        name,
        list(filter(_KEPT_CLASSES.fullmatch, classes)),
        [[k, v] for k, v in sized if k in _KEPT_ATTRIBUTES and _PLAIN_VALUE.fullmatch(v)],
    ]


def _name_table(wrapper: Node) -> None:
    """Pandoc puts a table's label around it, where it would refer to the section's number."""
    attributes, blocks = wrapper["c"]
    if len(blocks) == 1 and blocks[0]["t"] == "Table" and not blocks[0]["c"][0][0]:
        blocks[0]["c"][0][0], attributes[0] = attributes[0], ""


def _name_after_caption(numbered: Node) -> None:
    """The same holds for a label inside a caption."""
    attributes, caption = numbered["c"][:2]
    for span in pandoc.nodes(caption, "Span"):
        if not attributes[0]:
            attributes[0], span["c"][0][0] = span["c"][0][0], ""


_LABELLING = {"Div": _name_table, "Table": _name_after_caption, "Figure": _name_after_caption}


def _as_percent(share: re.Match[str]) -> str:
    return f"{float(share[1]) * 100:g}%" if re.fullmatch(r"\d*\.?\d+", share[1]) else "100%"


def _formula(math: Node, warn: Warn) -> list[Node]:
    style, written = math["c"][0], _UNPRINTABLE.sub("", math["c"][1])
    try:
        return [node("Math", style, settable(written, display=style["t"] == "DisplayMath"))]
    except Unsettable as reason:
        warn("formula-as-text", f"a formula is shown as its source, because it holds {reason}")
        return [node("Code", NO_ATTRIBUTES, " ".join(written.split()))]


def _picture(image: Node, placed: str | None, warn: Warn) -> list[Node]:
    attributes, description, (name, _) = image["c"]
    if placed:
        return [node("Image", attributes, description, [placed, ""])]
    warn("missing-figure", f"the picture {name[:100]} is not in the project, or cannot be shown")
    return [node("Emph", pandoc.words(f"[missing picture: {_UNPRINTABLE.sub('', name[:100])}]"))]


def _table(table: Node) -> list[Node]:
    _, (_, caption), columns, head, bodies, foot = table["c"]
    body = [row for _, _, heads, rows in bodies for row in heads + rows]
    rows = [cells for _, cells in [*head[1], *body, *foot[1]]]
    if any(pandoc.nodes(rows, "Table", "Figure")) or sum(map(len, rows)) == 1:
        # Word lays captioned things out in a table, and TeX cannot nest them.
        return [*caption, *(block for cells in rows for cell in cells for block in cell[4])]
    _fit_columns(columns, rows)
    return [table]


def _fit_columns(columns: list[Any], rows: list[Any]) -> None:
    """Without widths, TeX sets each cell on one line, however far that runs off the page."""
    longest, unbroken = [1] * len(columns), [1] * len(columns)
    for cells in rows:
        for index, cell in enumerate(cells[: len(columns)]):
            parts = pandoc.nodes(cell, "Str", "Code", "Math")
            lengths = [len(p["c"] if p["t"] == "Str" else p["c"][1]) + 1 for p in parts]
            longest[index] = max(longest[index], sum(lengths))
            unbroken[index] = max([unbroken[index], *lengths])
    if sum(longest) + 2 * len(columns) > _LINE_CHARACTERS:
        weights = [
            max(length**0.6 + 1, 0.7 * min(word, _LONGEST_WORD))
            for length, word in zip(longest, unbroken, strict=True)
        ]
        for column, weight in zip(columns, weights, strict=True):
            column[1] = node("ColWidth", weight / sum(weights))
    else:
        for column in columns:
            column[1] = {"t": "ColWidthDefault"}
