"""Rewrites Unicode, LaTeX and mhchem chemistry in one plain notation: `2 Fe^{3+} + SO4^{2-} →`."""

import re
import unicodedata
from bisect import bisect_right
from dataclasses import dataclass

FORWARD, BOTH_WAYS, BACKWARD = "→", "⇌", "←"

_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,80}\}){0,80}\}){0,80}\}"
_LABELS = r"(?:\[[^\[\]\n]{0,80}\]){0,2}"
# TeX draws a long arrow from minus signs and heads, which is how a PDF's text has it.
_ARROWS = {
    BOTH_WAYS: r"(?:−{0,9}[↽⇀]){2}−{0,9}"
    r"|<<?=+>>?|<-+>|[⇌⇋⇄⇆↔⟷⇔⟺⥂⥄⮀⮂]"
    r"|\\(?:[lL]ong)?(?:rightleft|[lL]eftright)(?:harpoons|arrows?)",
    FORWARD: r"(?:--\w[\w ,°]{0,30}-)?[-−–—]{1,4}>|={1,3}>|=[\u4e00-\u9fff△Δ]{1,8}=|[→⟶⇾⇒⟹⭢⮕]"
    # Dingbats, and the arrows of Word's Wingdings and Symbol fonts when they are pasted as text.
    r"|[➔➙➛-➞➡🠂🠆🡂🡒🡢🡪🡲🡺\uf0ae\uf0e0\uf0e8]\ufe0f?"
    r"|(?<=[ }])−{1,12}→|\\(?:[lL]ong|text)?[rR]ightarrow|\\(?:to|implies)\b",
    BACKWARD: r"<-{1,2}(?= )|[←⟵]−{0,12}|\\(?:long)?leftarrow",
}
_ARROW = "|".join(_ARROWS.values())
_LONG = "rightarrow|leftrightarrow|rightleftharpoons|leftrightharpoons|longequal"
VERB = r"\b(?:(?:reacts? )?to )?(?:yield|give|form|produce)s?\b|反应生成|生成"
MAY_REACT = re.compile(
    rf"[=＝═>]|\\x(?:{_LONG})|{_ARROW}|\+.{{0,80}}(?:{VERB})|(?:{VERB}).{{0,80}}\+"
)
_TOKEN = re.compile(
    rf"(?:(?<= )\^(?P<drawn_over>{_GROUP})(?=−))?(?P<arrow>{_ARROW})(?P<label>{_LABELS}(?=\s))?"
    rf"|\\x(?P<long>{_LONG})(?P<over>{_LABELS}\s*{_GROUP})"
    rf"|\\(?:overset|underset|stackrel)(?P<above>{_GROUP})\s*\{{?"
    rf"(?:\\(?:over|under)set{_GROUP}\s*\{{?)?(?P<under>{_ARROW}|=)\}}?"
    r"|\\[dt]?frac\s*\{?(?P<top>\d{1,3}?)\}?\s*\{?(?P<bottom>(?<=\{)\d{1,3}(?=\})|\d)\}?"
    rf"|(?P<raised>\^{_GROUP}|[⁰¹²³⁴-⁹⁺⁻]+|\^[-+](?=_))(?P<late>_\d|_\{{\d+\}})?"
    rf"|_(?P<lowered>{_GROUP}|\d)"
    r"|(?P<verbatim>\\(?:ce|ch|text\w*|mbox)\s*\{)"
    r"|(?P<dropped>\\(?:label|tag|begin|end|hspace)\*?\{[^{}]{0,80}\})"
    r"|\\(?P<macro>[A-Za-z]+|.)"
    r"|(?P<gap>(?<=[A-Za-z\d})]) {1,4}(?=[A-Z]))"
    r"|(?P<character>[${}&~₀-₎ₐ-ₜ¼-¾⅐-⅞−–⋅∙•＋＝（）［］\u00a0\u2009\u202f\u200b])",
    re.S,
)
_MACROS = {
    **dict.fromkeys([",", ";", ":", " "], " "),
    **dict.fromkeys(["!", "rm", "mathrm", "mathit", "mathbf", "mathsf", "left", "right"], ""),
    **dict.fromkeys(["operatorname", "displaystyle", "ensuremath", "boxed", "pu"], ""),
    **dict.fromkeys(["cdot", "bullet"], "·"),
    **dict.fromkeys(["uparrow", "downarrow"], "↑"),
    "ast": "*",
    "ell": "l",
    "equiv": "≡",
    "nu": "ν",
    "gamma": "γ",
    "Delta": "Δ",
    "prime": "'",
    "\\": " ; ",
    "quad": " ; ",
    "qquad": " ; ",
}
_CHARACTERS = {"&": " ", "~": " ", "−": "-", "–": "-", "⋅": "·", "∙": "·", "•": "·", "⁄": "/"}
_CHARACTERS |= dict.fromkeys("${}\u200b", "")
_BARE_SUBSCRIPT = re.compile(r"[\d.]+|[\d.]*\([a-z, ]+\)")


@dataclass(frozen=True)
class Plain:
    text: str
    _starts: list[tuple[int, int]]

    def origin(self, offset: int) -> int:
        """Where the character at `offset` came from."""
        here, there = self._starts[bisect_right(self._starts, offset, key=lambda s: s[0]) - 1]
        return there + offset - here


def plain(source: str, *, math: bool = False) -> Plain:
    """What is written over an arrow follows it, as `→⟨MnO2⟩`."""
    pieces, starts = [], [(0, 0)]
    length = done = 0
    # In mathematics a space means nothing, except within the braces of \ce or \text.
    groups: list[bool] = []
    for token in _TOKEN.finditer(source):
        if token[0] == "$":
            math = not math
        elif token[0] == "{" or token["verbatim"]:
            groups.append(bool(token["verbatim"]) or groups[-1:] == [True])
        elif token[0] == "}" and groups:
            groups.pop()
        spelt = _spell(token, keep_gaps=not math or groups[-1:] == [True])
        pieces += [source[done : token.start()], spelt]
        length += token.start() - done + len(spelt)
        done = token.end()
        starts.append((length, done))
    return Plain("".join(pieces) + source[done:], starts)


def _spell(token: re.Match[str], *, keep_gaps: bool) -> str:
    if arrow := token["arrow"] or token["under"] or token["long"]:
        kinds = (kind for kind, written in _ARROWS.items() if re.fullmatch(written, arrow))
        label = _inner("".join(filter(None, token.group("label", "over", "above", "drawn_over"))))
        default = BOTH_WAYS if "left" in arrow else FORWARD
        return f" {next(kinds, default)}{f'⟨{label}⟩' if label else ''} "
    if token["top"]:
        return f" {token['top']}/{token['bottom']} "
    if token["raised"]:
        if re.match(r"\^\{\d?[-+][-+=].*[A-Z]", token[0]):  # Markdown's reading of Fe^2++Ce^4+.
            return f"^{plain(token[0][2:-1]).text}^"
        return f"{(token['late'] or '').strip('_{}')}^{{{_inner(token['raised'].lstrip('^'))}}}"
    if token["lowered"]:
        inner = _inner(token["lowered"])
        return inner if _BARE_SUBSCRIPT.fullmatch(inner) else f"_{inner}"
    if token["macro"]:
        return _MACROS.get(token["macro"], token[0])
    if token["gap"]:
        return token[0] if keep_gaps else ""
    if token["character"]:
        spelt = _characters(token[0])
        return f" {spelt}" if "/" in spelt else spelt
    return ""


def _inner(group: str) -> str:
    text = re.sub(r"\\([A-Za-z]+|.)", lambda macro: _MACROS.get(macro[1], ""), group)
    return _characters(text).replace(" ", "").replace("_", "")


def _characters(text: str) -> str:
    return "".join(_CHARACTERS.get(c, c) for c in unicodedata.normalize("NFKC", text))
