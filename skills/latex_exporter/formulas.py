"""Math is the one thing that reaches TeX as written, so only known notation is let through."""

import re

from chelate.readers.documents.latex import quantities
from chelate.readers.documents.latex.vocabulary import SYMBOLS

CHEMISTRY = re.compile(r"\\(?:ce|pu)\{(?:[^{}]|\{[^{}]*\})*\}")
LABEL = re.compile(r"\\label\{([^{}]*)\}")
_NOTATION = frozenset(
    """frac dfrac tfrac cfrac binom dbinom tbinom sqrt over choose left right middle big Big bigg
    Bigg bigl bigr Bigl Bigr biggl biggr Biggl Biggr lvert rvert lVert rVert vert Vert mid lbrace
    rbrace lbrack rbrack langle rangle lfloor rfloor lceil rceil sum prod int iint iiint oint bigcup
    bigcap bigoplus bigotimes limits nolimits substack lim limsup liminf max min sup inf arg det dim
    deg exp gcd hom ker lg ln log Pr sin cos tan cot sec csc sinh cosh tanh coth arcsin arccos
    arctan mod bmod pmod operatorname mathop mathrel mathbin mathord hat widehat tilde widetilde bar
    overline underline vec dot ddot dddot check breve acute grave mathring overbrace underbrace
    overrightarrow overleftarrow overset underset stackrel xrightarrow xleftarrow not boxed cancel
    text textrm textbf textit textsf texttt textsc textnormal textup emph mbox intertext mathrm
    mathbf mathit mathsf mathtt mathcal mathbb mathfrak mathscr boldsymbol pmb rm bf it cal
    displaystyle textstyle scriptstyle scriptscriptstyle phantom hphantom vphantom smash hspace
    quad qquad dots ldots cdots vdots ddots dotsb dotsc le ge ne to gets iff implies impliedby land
    lor neg lnot colon prime dagger top bot ell hbar Re Im circ bullet star ast cdot setminus
    emptyset varnothing coloneqq triangleq leqslant geqslant lesssim gtrsim longrightarrow
    Longrightarrow Leftrightarrow Longleftrightarrow mapsto rightleftharpoons varepsilon varphi
    label ref eqref tag nonumber notag hline ensuremath ce pu""".split()
)
_ENVIRONMENTS = frozenset(
    """aligned alignedat gathered split cases array subarray matrix pmatrix bmatrix Bmatrix
    vmatrix Vmatrix smallmatrix""".split()
)
_NUMBERED = r"(?:equation|align|alignat|flalign|gather|multline|eqnarray)\*?"
_WHOLE_DISPLAY = re.compile(rf"\\begin\{{({_NUMBERED})\}}(.*)\\end\{{\1\}}", re.DOTALL)
_TOKEN = re.compile(r"\\(begin|end)\s*\{([a-zA-Z*]*)\}|\\([a-zA-Z]+)|\\.?|[{}$&#%]|\^\^", re.DOTALL)
_COMMENT = re.compile(r"(\\.)|%.*\n")
_DOUBLE_SCRIPT = re.compile(r"([_^])\s*(?:\w|\{[^{}]*\})\s*\1(?!\^)")
_QUANTITY = re.compile(r"\\(?:SI|qty|num)\{([^{}]*)\}(?:\{([^{}]*)\})?|\\(?:si|unit)\{([^{}]*)\}")
_OPENERS = {"}": "{", "\\right": "\\left"}
_SYNONYMS = {"bm": "boldsymbol", "lt": "<", "gt": ">", "degree": "^{\\circ}", "hskip": "hspace"}


class Unsettable(Exception):
    """Says why TeX must not be given a formula."""


def settable(formula: str, *, display: bool) -> str:
    """The formula in a form that compiles, and that can do nothing but print."""
    formula = re.sub(r"\n\s*\n", "\n", _COMMENT.sub(r"\1", formula)).strip()
    formula = _QUANTITY.sub(_quantity, formula)
    if _DOUBLE_SCRIPT.search(formula):
        raise Unsettable("a double subscript or superscript")
    if display and (whole := _WHOLE_DISPLAY.fullmatch(formula)):
        body, _ = _vetted(whole[2])
        return f"\\begin{{{whole[1]}}}{body}\\end{{{whole[1]}}}"
    body, has_rows = _vetted(formula)
    return f"\\begin{{aligned}}{body}\\end{{aligned}}" if has_rows else body or "{}"


def _quantity(found: re.Match[str]) -> str:
    written = f"{quantities.number(found[1] or '')} {quantities.unit(found[2] or found[3] or '')}"
    return f"\\text{{{written if found[1] else written.strip()}}}"


def _vetted(formula: str) -> tuple[str, bool]:
    """The formula, and whether it has rows or columns outside any environment."""
    opened: list[str] = []
    has_rows = False

    def vet(token: re.Match[str]) -> str:
        nonlocal has_rows
        sign, name = token[0], token[3]
        if name in _SYNONYMS:
            return "\\" * _SYNONYMS[name].isalpha() + _SYNONYMS[name]
        if (
            (name and name not in _NOTATION and name not in SYMBOLS)
            or (token[1] and token[2] not in _ENVIRONMENTS)
            or sign in ("^^", "\\", "\\(", "\\)", "\\[", "\\]")
            or (sign == "$" and not opened)
        ):
            raise Unsettable(sign)
        if token[1] == "begin" or sign in ("{", "\\left"):
            opened.append(token[2] or sign)
        elif token[1] or sign in _OPENERS:
            innermost = opened.pop() if opened else None
            if innermost != (token[2] or _OPENERS[sign]):
                raise Unsettable(f"an unmatched {sign}")
        has_rows |= sign in ("&", "\\\\") and not opened
        return f"\\{sign}" if sign in "#%" else sign

    vetted = _TOKEN.sub(vet, formula)
    if opened:
        raise Unsettable(f"an unclosed {opened[-1]}")
    return vetted, has_rows


def symbols_in(formula: str) -> dict[str, str]:
    """The character of each symbol that it names, for those that TeX's packages do not define."""
    names = (name for name in re.findall(r"\\([a-zA-Z]+)", formula) if name not in _NOTATION)
    return {name: SYMBOLS[name] for name in names if not SYMBOLS.get(name, "").isascii()}
