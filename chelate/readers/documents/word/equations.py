"""Word's equations (OMML) as LaTeX."""

import re
import unicodedata
from collections.abc import Callable
from xml.etree.ElementTree import Element

from chelate.readers.documents.latex.vocabulary import SYMBOLS

_COMMANDS = {
    **{
        SYMBOLS[name]: f"\\{name} "
        for name in """alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa
        lambda mu nu xi pi rho sigma tau upsilon phi varphi chi psi omega Gamma Delta Theta Lambda
        Xi Pi Sigma Phi Psi Omega times div pm mp leq geq neq approx equiv sim propto infty partial
        nabla hbar in rightarrow leftarrow leftrightarrow Rightarrow rightleftharpoons sum prod int
        oint langle rangle lfloor rfloor lceil rceil""".split()
        if name in SYMBOLS
    },
    **dict.fromkeys("·⋅∙", "\\cdot "),
    **{sign: f"\\{sign}" for sign in "%#{}$"},
    **dict.fromkeys("\u200b\u2061\u2062", ""),
    "−": "-",
    "∗": "*",
    "′": "'",
    "…": "\\ldots ",
    "‖": "\\|",
    "∬": "\\iint ",
    "∆": "\\Delta ",
}
_TO_LATEX = str.maketrans(_COMMANDS)
_STYLED_LETTER = re.compile("[\U0001d400-\U0001d7ff\u210e]")
_FUNCTION = re.compile(
    r"(?<![a-zA-Z\\])((?:arc)?(?:sin|cos|tan|cot|sec|csc)h?|ln|log|exp|lim|max|min|det)(?![a-zA-Z])"
)
_ACCENTS = {
    "\u0302": "hat",
    "\u0303": "tilde",
    "\u0304": "bar",
    "\u0305": "bar",
    "‾": "bar",
    "\u0307": "dot",
    "\u0308": "ddot",
    "\u20d7": "vec",
}


def to_latex(element: Element | None) -> str:
    if element is None:
        return ""
    return "".join(
        _FORMS.get(child.tag, to_latex)(child)
        for child in element
        if not child.tag.endswith("Pr") and child.tag not in ("del", "moveFrom")
    )


def _child(element: Element, tag: str) -> Element | None:
    return next((child for child in element if child.tag == f"m:{tag}"), None)


def _part(element: Element, tag: str) -> str:
    return to_latex(_child(element, tag)).strip()


def _setting(element: Element, name: str, default: str) -> str:
    settings = _child(element, f"{element.tag[2:]}Pr")
    found = None if settings is None else _child(settings, name)
    return default if found is None else found.get("val", "on")


def _run(run: Element) -> str:
    if run.find("del") is not None:
        return ""
    text = "".join(part.text or "" for part in run.iter() if part.tag in ("m:t", "t"))
    if _setting(run, "nor", "off") in ("on", "1", "true"):
        return f"\\text{{{text.translate(str.maketrans('', '', '{}'))}}}"
    text = _STYLED_LETTER.sub(lambda letter: unicodedata.normalize("NFKC", letter[0]), text)
    return _FUNCTION.sub(r"\\\1 ", text.translate(_TO_LATEX))


def _scripts(element: Element) -> str:
    parts = {"_": _part(element, "sub"), "^": _part(element, "sup")}
    return "".join(f"{sign}{{{part}}}" for sign, part in parts.items() if part)


def _scripted(element: Element) -> str:
    # Word's base is whatever was selected, and it shows no brackets, so neither is a group made.
    return (_part(element, "e") or "{}") + _scripts(element)


def _fraction(element: Element) -> str:
    command = "binom" if _setting(element, "type", "bar") == "noBar" else "frac"
    return f"\\{command}{{{_part(element, 'num')}}}{{{_part(element, 'den')}}}"


def _root(element: Element) -> str:
    degree = _part(element, "deg")
    return f"\\sqrt{degree and f'[{degree}]'}{{{_part(element, 'e')}}}"


def _delimited(element: Element) -> str:
    opening, between, closing = (
        _setting(element, name, default).translate(_TO_LATEX)
        for name, default in (("begChr", "("), ("sepChr", "|"), ("endChr", ")"))
    )
    inside = between.join(_items(element, "e"))
    return f"\\left{opening or '.'}{inside}\\right{closing or '.'}"


def _operator(element: Element) -> str:
    sign = _setting(element, "chr", "∫").translate(_TO_LATEX).strip()
    return f"{sign}{_scripts(element)} {_part(element, 'e')}"


def _function(element: Element) -> str:
    name, argument = _part(element, "fName"), _part(element, "e")
    plain = argument.startswith("\\left") or "lim" in name
    return f"{name} {argument}" if plain else f"{name}{{{argument}}}"


def _accented(element: Element) -> str:
    accent = _ACCENTS.get(_setting(element, "chr", "\u0302"), "hat")
    return f"\\{accent}{{{_part(element, 'e')}}}"


def _grouped(element: Element) -> str:
    sign, inside = _setting(element, "chr", "⏟"), _part(element, "e")
    return f"\\xrightarrow{{{inside}}}" if sign == "→" else f"\\underbrace{{{inside}}}"


def _items(element: Element, tag: str) -> list[str]:
    return [to_latex(child).strip() for child in element if child.tag == f"m:{tag}"]


def _rows(environment: str, rows: list[str]) -> str:
    return f"\\begin{{{environment}}}" + " \\\\ ".join(rows) + f"\\end{{{environment}}}"


def _matrix(element: Element) -> str:
    return _rows("matrix", [" & ".join(_items(row, "e")) for row in element if row.tag == "m:mr"])


_FORMS: dict[str, Callable[[Element], str]] = {
    "m:r": _run,
    "m:f": _fraction,
    "m:rad": _root,
    "m:d": _delimited,
    "m:nary": _operator,
    "m:func": _function,
    "m:acc": _accented,
    "m:groupChr": _grouped,
    "m:m": _matrix,
    **dict.fromkeys(["m:sSub", "m:sSup", "m:sSubSup"], _scripted),
    "m:sPre": lambda e: f"{{}}{_scripts(e)}{_part(e, 'e')}",
    "m:bar": lambda e: f"\\overline{{{_part(e, 'e')}}}",
    "m:limLow": lambda e: f"{_part(e, 'e')}_{{{_part(e, 'lim')}}}",
    "m:limUpp": lambda e: f"\\overset{{{_part(e, 'lim')}}}{{{_part(e, 'e')}}}",
    "m:eqArr": lambda e: _rows("aligned", _items(e, "e")),
    "m:phant": lambda _: "",
}
