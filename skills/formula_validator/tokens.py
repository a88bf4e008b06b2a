"""Cuts LaTeX or plain math into tokens, and the tokens into statements."""

import re
import unicodedata
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal["number", "name", "function", "upright", "unit", "begin", "end", "mark"]

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
    "sigma tau upsilon phi chi psi omega"
)
_LETTERS = {*_GREEK.split(), *_GREEK.title().split(), "hbar", "ell"}
_LETTERS |= {f"var{name}" for name in ("epsilon", "theta", "phi", "rho", "sigma", "kappa")}
GREEK = "|".join(sorted(_LETTERS))
_CIRCULAR = ["sin", "cos", "tan", "cot", "sec", "csc"]
TRIGONOMETRIC = frozenset([*_CIRCULAR, *(f"{name}h" for name in _CIRCULAR)])
_FUNCTIONS = {
    **{name: name for name in TRIGONOMETRIC},
    **{f"{arc}{name}": f"a{name}" for name in TRIGONOMETRIC for arc in ("a", "ar", "arc")},
    **{name: name for name in ["exp", "ln", "log", "lg", "sqrt", "erf", "erfc", "det", "abs"]},
    **{name: name for name in ["floor", "factorial", "binomial", "log10", "log2"]},
    **dict.fromkeys(["tr", "Tr", "trace"], "trace"),
    "Abs": "abs",
}
_SAME_AS = {
    "*": r"\cdot \times × · ⋅ ∗",
    "/": r"\div ÷",
    "-": "− –",
    "^": "**",
    "=": "== ＝",
    "≈": r"\approx \simeq ≃",
    "≡": r"\equiv := \coloneqq \triangleq",
    "<": r"\lt",
    ">": r"\gt",
    "≤": r"\le \leq \leqslant <=",
    "≥": r"\ge \geq \geqslant >=",
    "≠": r"\ne \neq !=",
    "∼": r"\sim \propto ∝ \ll \gg \in ∈ \cong",
    "→": r"\to \rightarrow ->",
    "⇒": r"\Rightarrow \implies \Longrightarrow \iff \Leftrightarrow \therefore ⟹ ⇔",
    "|": r"\lvert \rvert \vert",
    "(": r"\{ （",
    ")": r"\} ）",
    ";": r"\quad \qquad \forall ， ；",
    "%": r"\%",
    "°": r"\degree",
    r"\frac": r"\dfrac \tfrac \cfrac",
    r"\binom": r"\dbinom \tbinom",
    r"\infty": "∞",
    r"\partial": "∂",
}
_MARKS = {spelling: mark for mark, spellings in _SAME_AS.items() for spelling in spellings.split()}
RELATIONS = frozenset("=≈≡<>≤≥≠∼")
_OPENING, _CLOSING = frozenset("([{"), frozenset(")]}")
_ROWS = r"(?:equation|align|aligned|alignat|flalign|gather|gathered|split|multline|eqnarray)\*?"
_BRACED = r"(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*"
_THOUSANDS = r"(?:(?:,|\{,\}|\\,)\d{3})+(?!\d)"
_TOKEN = re.compile(
    r"(?P<space>(?u:\s)+|[\u200b\u2061\u2062~$]|\\[,;:! ]"
    r"|\\(?:left|right|[bB]igg?[lr]?)(?![A-Za-z])\.?"
    r"|\\(?:displaystyle|textstyle|limits|nolimits|nonumber|notag|boxed)(?![A-Za-z])"
    rf"|\\(?:label|tag|hspace|hskip|phantom)\*?\{{{_BRACED}\}}|\\(?:begin|end)\{{{_ROWS}\}})"
    r"|\\(?P<edge>begin|end)\{(?P<environment>\w+)\*?\}"
    rf"|\\(?:SI|qty|num)\{{(?P<amount>[\d.eE+-]+)\}}(?:\{{(?P<of>{_BRACED})\}})?"
    rf"|\\(?:si|unit)\{{(?P<unit>{_BRACED})\}}"
    rf"|(?:\\(?:text(?:rm|it|normal)?|math(?:rm|it)|mbox|operatorname) *\{{|\{{\\rm\b)"
    rf"(?P<upright>{_BRACED})\}}"
    rf"|(?P<number>(?:[1-9]\d{{0,2}}{_THOUSANDS}(?:\.\d+)?|\d+(?:(?:\.|\{{,\}})\d+)?"
    r"|\.\d+)(?:[eE][-+]?\d+(?![\^.]\d))?)"
    r"|(?P<raised>[⁻⁺]?[⁰¹²³⁴-⁹]+)|(?P<lowered>[₀-₉]+)"
    r"|(?P<letters>[A-Za-z][A-Za-z0-9]*(?:_(?![{\\])[A-Za-z0-9]*)*)"
    r"|(?P<mark>\\\\(?:\[\w+\])?|\\[A-Za-z]+|\\.|\*\*|[=<>!:]=|->|\.\.\.|.)",
    re.S | re.A,
)
_CONNECTIVE = re.compile(
    r"\W*(?:for|if|when|where|with|and|or|so|since|then|thus|hence|as|by|provided)\b|.*:\s*$|\(.*\)$"
)


class Token(NamedTuple):
    kind: Kind
    text: str
    start: int
    end: int


def tokenize(source: str, declared: Container[str] = (), *, plain: bool = False) -> list[Token]:
    """In LaTeX `ab` is a product. In `plain` math it is a name, unless `a` and `b` are."""
    tokens: list[Token] = []
    alone = set(re.findall(r"(?<![A-Za-z_])[A-Za-z](?![A-Za-z])", source))
    at = 0
    while match := _TOKEN.match(source, at):
        start, at = match.span()
        if word := match["letters"]:
            word = _first_name(word, declared, alone, plain=plain)
            at = start + len(word)
            tokens.append(Token(*_word(word, declared), start, at))
        else:
            tokens += (Token(kind, text, start, at) for kind, text in _spelt(match, declared))
    return tokens


def symbol_name(written: str) -> str:
    """One name for `theta1`, `\\theta_{1}` and `θ₁`."""
    spelt = "".join(map(_letter, unicodedata.normalize("NFKC", written)))
    base, _, below = re.sub(r"\\(?:math|text)[a-z]*|[\\{}$\s]", "", spelt).partition("_")
    stem = base.rstrip("0123456789")
    below = base[len(stem) :] + re.sub("[_,]", "", below)
    return f"{stem}_{below}" if below else stem


def _letter(character: str) -> str:
    name = unicodedata.name(character, "").replace("LAMDA", "LAMBDA").split()
    if name[:1] == ["GREEK"] and name[-1].lower() in _LETTERS:
        return name[-1].title() if "CAPITAL" in name else name[-1].lower()
    return "hbar" if character in "ħℏ" else character


def _first_name(run: str, declared: Container[str], alone: set[str], *, plain: bool) -> str:
    """The name that a run of letters starts with."""
    letters = re.split(r"[\d_]", run)[0]
    subscript_follows = run == f"{letters}_"
    if run in _FUNCTIONS or (symbol_name(run) in declared and not subscript_follows):
        return run
    if plain:
        known = (c in alone or c in declared for c in letters)
        product = len(letters) > 1 and letters not in _LETTERS and all(known)
        return run[0] if product else run
    word = len(letters) > 2 and (letters in _LETTERS or subscript_follows)
    return letters if word or letters in _FUNCTIONS or letters in declared else run[0]


def _word(word: str, declared: Container[str]) -> tuple[Kind, str]:
    if word in _FUNCTIONS and word not in declared:
        return "function", _FUNCTIONS[word]
    return ("mark", r"\infty") if word in ("oo", "inf") else ("name", symbol_name(word))


def _spelt(match: re.Match[str], declared: Container[str]) -> list[tuple[Kind, str]]:
    if match["edge"]:
        return [("begin" if match["edge"] == "begin" else "end", match["environment"])]
    if match["amount"]:
        sign: list[tuple[Kind, str]] = [("mark", "-")] * match["amount"].startswith("-")
        unit: list[tuple[Kind, str]] = [("unit", match["of"])] if match["of"] else []
        return [*sign, ("number", match["amount"].lstrip("+-").lower()), *unit]
    if match["unit"]:
        return [("unit", match["unit"])]
    if word := (match["upright"] or "").strip():
        if word in ("d", "e", "i") or (word in _FUNCTIONS and word != "sec"):
            return [_word(word, declared)]
        return [("upright", word)]
    if digits := match["number"]:
        if re.match(rf"[1-9]\d{{0,2}}{_THOUSANDS}", digits):
            digits = re.sub(r"[,{}\\]", "", digits)
        return [("number", digits.replace("{,}", ".").lower())]
    if script := match["raised"] or match["lowered"]:
        mark = "^" if match["raised"] else "_"
        spelt = f"{mark}{{{unicodedata.normalize('NFKC', script)}}}"
        return [(token.kind, token.text) for token in tokenize(spelt)]
    return [_mark(match["mark"], declared)] if match["mark"] else []


def _mark(text: str, declared: Container[str]) -> tuple[Kind, str]:
    name = _letter(text) if len(text) == 1 else text[1:]
    if name in _LETTERS or (text[0] == "\\" and name in _FUNCTIONS):
        return _word(name, declared)
    if text == "√":
        return "function", "sqrt"
    return "mark", "\\\\" if text.startswith("\\\\") else _MARKS.get(text, text)


@dataclass
class Statement:
    """Sides joined by relations: `a = b ≈ c`."""

    sides: list[list[Token]] = field(default_factory=lambda: [[]])
    relations: list[Token] = field(default_factory=list)
    follows: bool = False
    """Whether an arrow says that it follows from the statement before."""


def statements(tokens: list[Token]) -> list[Statement]:
    found = [Statement()]
    for role, token in _roles(tokens):
        if role == "break":
            follows = token.text in "⇒→" or (found[-1].follows and found[-1].sides == [[]])
            found.append(Statement(follows=follows))
        elif role == "relation":
            found[-1].relations.append(token)
            found[-1].sides.append([])
        else:
            found[-1].sides[-1].append(token)
    return [statement for statement in found if statement.sides != [[]]]


def _roles(tokens: list[Token]) -> Iterator[tuple[str, Token]]:
    depth = 0
    for index, token in enumerate(tokens):
        mark = token.text if token.kind == "mark" else ""
        depth += mark in _OPENING or token.kind == "begin"
        depth -= mark in _CLOSING or token.kind == "end"
        if depth:
            yield "part", token
        elif mark in RELATIONS:
            yield "relation", token
        elif mark in ("&", "\\\\", ";"):
            if not _goes_on(tokens, index):
                yield "break", token
        elif mark in (",", "."):
            yield "part" if _is_within_number(tokens, index) else "break", token
        elif mark in ("⇒", "→") or (token.kind == "upright" and _CONNECTIVE.match(token.text)):
            yield "break", token
        else:
            yield "part", token


def _is_within_number(tokens: list[Token], index: int) -> bool:
    """True for the marks in `3,14` and `0.\\overline{3}`, which the parser then refuses."""
    if not 0 < index < len(tokens) - 1:
        return False
    before, mark, after = tokens[index - 1 : index + 2]
    digits = after.kind == "number" or after.text in (r"\overline", r"\bar", r"\dot")
    return before.kind == "number" and digits and after.start == mark.end


def _goes_on(tokens: list[Token], index: int) -> bool:
    """Whether an operator or a relation carries the statement over a break in the layout."""
    layout = ("&", "\\\\", ";")
    after = [t.text for t in tokens[index + 1 : index + 40] if t.text != "&"]
    before = [t.text for t in tokens[max(0, index - 6) : index] if t.text not in layout]
    first = next((text for text in after if text not in layout), "")
    if first == "-":  # A row that has a relation of its own starts anew.
        row = after[after.index("-") :]
        return "=" not in (row[: row.index("\\\\")] if "\\\\" in row else row)
    joining = RELATIONS | set("+-*/")
    return (
        first in joining or first in (r"\pmod", r"\mod") or bool(before and before[-1] in joining)
    )
