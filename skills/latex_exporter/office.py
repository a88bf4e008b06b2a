"""What TeX would do for a tree, done for Word and PowerPoint: numbers, chemistry and pictures."""

import re
from collections import Counter
from pathlib import Path

from chelate.readers.scripts import lowered, raised

from . import pandoc
from .figures import embedded
from .formulas import CHEMISTRY, LABEL
from .manuscript import Warn
from .pandoc import Node, node

_UNCONVERTED = re.compile(r"Could not convert TeX math (.{1,60})")
_ALREADY_NUMBERED = re.compile(r"(?:Fig(?:ure|\.)?|Table|图|表)(?:\s|\d|$)")
_GAP = "\u2003" * 2
_ROW_END = re.compile(r"\\\\|\\end\{[a-z*]+\}\Z|\Z")
_LAST_END = re.compile(r"\\end\{equation\}\Z")
_ARROWS = {"<=>": "⇌", "<-->": "⇄", "<->": "↔", "->": "→", "<-": "←"}
_ARROW = re.compile("|".join(_ARROWS))
_SCRIPT = re.compile(
    r"\^\{?(?P<raised>[\d+-]+)\}?|(?<=[A-Za-z\d)\]])(?P<charge>[+-])(?=[\s(]|$)"
    r"|(?:_\{?|(?<=[A-Za-z)\]]))(?P<lowered>\d+)\}?"
)
_LONE_SCRIPT = re.compile(r"(?:\{\})?(?:_\{?(\w+)\}?)?(?:\^\{?([\w+*-]+)\}?)?")
# LibreOffice drops a formula from where an operator lacks an operand, as in H^+ and after an &,
# and from a bracket that carries a script without its partner.
_SIGN_IN_SCRIPT = re.compile(r"(?<=[_^])(?:([-+*])|\{(\w*[-+*]+)\})")
_SCRIPTED_BRACKET = re.compile(
    r"(?<!left)(?<![bB]ig)(?<![bB]ig[gl])(?<![bB]iggl)"
    r"(?:\([^()&]{1,200}\)|\[[^\[\]&]{1,200}\])(?=[_^])"
)
_ALIGNED = re.compile(r"\\(begin|end)\{(?:aligned|align\*?|split|eqnarray\*?)\}")
_EMPTY_LAST_ROW = re.compile(r"\\\\\s*(?=\\end\{)")
_LACKS_AN_OPERAND = re.compile(
    r"(?:(?<=&)|(?<=\\\\)|(?<=\{llll\}))(?=\s*(?:[&=<>]|\\(?:approx|equiv|[lg]eq?|sim)\b))"
)


def write_office(tree: Node, kind: str, output: Path, warn: Warn) -> bytes:
    """`output` is the folder that holds the tree's pictures."""
    tree = pandoc.rewrite(tree, lambda _: None)
    # A slide's heading has no number to refer to.
    sections = kind == "docx"
    numbers = _number_captions(tree) | _number_equations(tree)
    numbers |= _section_numbers(tree) if sections else {}

    def convert(element: Node) -> list[Node] | None:
        if element["t"] == "Image":
            element["c"][2][0] = embedded(output / element["c"][2][0])
        elif element["t"] == "Math":
            return _formula(*element["c"])
        elif element["t"] == "Link" and (settings := dict(element["c"][0][2])).get("reference"):
            number = numbers.get(settings["reference"], f"[{settings['reference']}]")
            bracketed = settings.get("reference-type") == "eqref"
            element["c"][1] = pandoc.words(f"({number})" if bracketed else number)
        return None

    options = [f"--to={kind}", *["--number-sections"] * sections]
    written, messages = pandoc.write_with_messages(pandoc.rewrite(tree, convert), *options)
    for source in _UNCONVERTED.findall(messages):
        warn("formula-as-text", f"the {kind} file shows a formula as its source: {source}")
    return written


def _number_captions(tree: Node) -> dict[str, str]:
    numbers, counts = {}, Counter[str]()
    for element in pandoc.nodes(tree["blocks"], "Figure", "Table"):
        (label, _, _), (_, caption) = element["c"][:2]
        opening = next(pandoc.nodes(caption, "Plain", "Para"), None)
        first = next(pandoc.nodes(opening, "Str"), {"c": ""})
        if opening and not _ALREADY_NUMBERED.match(first["c"]):
            counts[element["t"]] += 1
            numbers[label] = str(counts[element["t"]])
            opening["c"][:0] = [node("Str", f"{element['t']}\xa0{numbers[label]}:"), {"t": "Space"}]
    return numbers


def _number_equations(tree: Node) -> dict[str, str]:
    """Only those with a label get a number."""
    numbers: dict[str, str] = {}
    for formula in pandoc.nodes(tree["blocks"], "Math"):
        text = formula["c"][1]
        for label in LABEL.findall(text):
            number = numbers.setdefault(label, str(len(numbers) + 1))
            before, _, after = text.partition(f"\\label{{{label}}}")
            ending = _LAST_END if _LAST_END.search(after) else _ROW_END
            text = before + ending.sub(rf"\\text{{{_GAP}({number})}}\g<0>", after, count=1)
        formula["c"][1] = text
    return numbers


def _section_numbers(tree: Node) -> dict[str, str]:
    """As pandoc's `--number-sections` counts them."""
    numbers, path = {}, list[int]()
    for heading in pandoc.nodes(tree["blocks"], "Header"):
        level, (label, classes, _), _ = heading["c"]
        if "unnumbered" not in classes:
            path = [*path, *[0] * level][:level]
            path[-1] += 1
            numbers[label] = ".".join(map(str, path))
    return numbers


def _formula(style: Node, text: str) -> list[Node]:
    if (scripts := _LONE_SCRIPT.fullmatch(text)) and any(scripts.groups()):  # As in CO$_2$.
        kinds = zip(("Subscript", "Superscript"), scripts.groups(), strict=True)
        return [
            node(kind, pandoc.words(script.replace("-", "−"))) for kind, script in kinds if script
        ]
    if text in ("+", "=", "<", ">"):
        return pandoc.words(text)
    text = CHEMISTRY.sub(_chemistry, text)
    text = _SIGN_IN_SCRIPT.sub(lambda s: f"{{\\text{{{(s[1] or s[2]).replace('-', '−')}}}}}", text)
    text = _SCRIPTED_BRACKET.sub(lambda b: f"\\left{b[0][:-1]}\\right{b[0][-1]}", text)
    if "&" in text:
        text = _ALIGNED.sub(
            lambda edge: rf"\{edge[1]}{{array}}" + "{llll}" * (edge[1] == "begin"), text
        )
        text = _LACKS_AN_OPERAND.sub("\\\\text{\u200b}", _EMPTY_LAST_ROW.sub("", text))
    return [node("Math", style, text)]


def _chemistry(found: re.Match[str]) -> str:
    """mhchem's usual notation as text, since pandoc knows none of it."""

    def script(part: re.Match[str]) -> str:
        return (lowered if part["lowered"] else raised)(part[part.lastgroup or 0])

    text = _ARROW.sub(lambda arrow: _ARROWS[arrow[0]], found[0][len(r"\ce{") : -1])
    text = _SCRIPT.sub(script, text).replace("*", "·")
    plain = found[0].startswith(r"\ce") and not re.search(r"[\\{}$^_]", text)
    return f"\\text{{{text}}}" if plain else found[0]
