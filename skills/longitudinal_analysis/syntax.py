"""Reads formulas and lavaan models, and writes them out again in a form that cannot run code.

R evaluates the terms of both. So R never sees the user's text: only tokens that were accepted
here, with a stand-in for each name that is not a plain one.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

_FORMULA_FUNCTIONS = frozenset(
    "I log log2 log10 log1p exp sqrt abs scale poly factor as.factor ordered relevel as.numeric "
    "offset sin cos pmin pmax ns bs c".split()
)
_ARGUMENTS = frozenset("center scale degree raw ref levels base df knots".split())
_FORMULA_SIGNS = frozenset("~ + - * / : ^ | || ( ) , = == != < > <= >= %in%".split())
_MODEL_FUNCTIONS = frozenset("c start label equal lower upper exp log sqrt abs pnorm".split())
_RELATIONS = frozenset("=~ <~ ~~ ~".split())
_OPERATORS = _RELATIONS | {":=", "==", "<", ">"}
_MODEL_SIGNS = _OPERATORS | frozenset("+ - * / : ^ ( ) ,".split())
_CONSTANTS = frozenset(["TRUE", "FALSE", "NA", "pi"])
_RESERVED = re.compile(
    r"if|else|repeat|while|function|for|in|next|break|NULL|Inf|NaN|NA_.*|zz\d+zz"
)
_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<name>[^\W\d_][\w.]*|`[^`\n]+`)"
    r"""|(?P<string>(?P<quote>["'])[\w. -]+(?:(?:=~|~~|~)[\w.]+)?(?P=quote))"""
    r"|(?P<sign>=~|<~|~~|:=|[=!<>]=|\|\||%in%|\S)"
)
LONGEST = 100_000


class Refused(Exception):
    """The text is no model, or holds something that a model does not need."""


class Token(NamedTuple):
    kind: str
    text: str


_EDGE = Token("sign", "")


@dataclass
class Syntax:
    text: str = ""
    """What R is given."""
    columns: list[str] = field(default_factory=list)
    """The variables that it takes from the data. A formula's response comes first."""
    groups: list[str] = field(default_factory=list)
    """A formula's grouping columns."""
    waves: dict[str, float] = field(default_factory=dict)
    """A growth model's repeated measures, each with its time."""
    _stand_ins: dict[str, str] = field(default_factory=dict)

    def in_r(self, name: str) -> str:
        if re.fullmatch(r"[A-Za-z][A-Za-z0-9_.]*", name) and not _RESERVED.fullmatch(name):
            return name
        return self._stand_ins.setdefault(name, f"zz{len(self._stand_ins)}zz")

    def restore(self, answer: Any) -> Any:
        """R's answer, with the user's names in place of their stand-ins."""
        if isinstance(answer, str) and self._stand_ins:
            names = {stand_in: name for name, stand_in in self._stand_ins.items()}
            return re.sub(r"zz\d+zz", lambda found: names.get(found[0], found[0]), answer)
        if isinstance(answer, dict):
            return {key: self.restore(value) for key, value in answer.items()}
        return list(map(self.restore, answer)) if isinstance(answer, list) else answer

    def spell(self, tokens: list[Token]) -> str:
        return " ".join(self.in_r(t.text) if t.kind == "name" else t.text for t in tokens)


def read_formula(text: str) -> Syntax:
    syntax = Syntax()
    tokens = list(_checked(_tokens(text), _FORMULA_SIGNS, _FORMULA_FUNCTIONS))
    signs = [token.text for token in tokens if token.kind == "sign"]
    if signs.count("~") != 1 or tokens[0].text == "~" or not {"|", "||"} & set(signs):
        raise Refused("it needs a response, one ~ and a random effect, as in y ~ t + (1 | id)")
    grouping = False
    for token in tokens:
        if token.kind == "sign":
            grouping = token.text in ("|", "||") or (grouping and token.text != ")")
        elif token.kind == "name":
            syntax.columns.append(token.text)
            syntax.groups += [token.text] if grouping else []
    if not syntax.groups:
        raise Refused("it needs a grouping column after |")
    syntax.columns = list(dict.fromkeys(syntax.columns))
    syntax.text = syntax.spell(tokens)
    return syntax


def read_model(text: str) -> Syntax:
    syntax = Syntax()
    lines, variables = [], []
    loadings: dict[str, dict[str, float | None]] = {}
    for statement in _statements(text):
        tokens = list(_checked(statement, _MODEL_SIGNS, _MODEL_FUNCTIONS))
        operators = [t.text for t in tokens if t.kind == "sign" and t.text in _OPERATORS]
        # A second one could spell R's assignment, once lavaan has removed the spaces.
        if len(operators) != 1 or tokens[0].text in _OPERATORS or tokens[-1].text in _OPERATORS:
            line = " ".join(token.text for token in tokens)
            raise Refused(
                f"each line needs one operator, such as =~ or ~, between two sides: {line}"
            )
        lines.append(syntax.spell(tokens))
        terms = list(_terms(tokens)) if operators[0] in _RELATIONS else []
        variables += [name for name, _ in terms]
        if operators[0] in ("=~", "<~") and terms:
            loadings.setdefault(terms[0][0], {}).update(terms[1:])
    syntax.columns = [name for name in dict.fromkeys(variables) if name not in loadings]
    if not syntax.columns:
        raise Refused("it names no variable of the data")
    syntax.text = "\n".join(lines)
    syntax.waves = _waves(list(loadings.values()))
    return syntax


def _tokens(text: str) -> list[Token]:
    if len(text) > LONGEST:
        raise Refused(f"it is longer than {LONGEST:,} characters")
    return [Token(t.lastgroup or "", t[0].strip("`") or t[0]) for t in _TOKEN.finditer(text)]


def _statements(text: str) -> list[list[Token]]:
    """As in lavaan, a line without an operator continues the one before it."""
    statements: list[list[Token]] = []
    for line in re.split(r"[\n;]", re.sub(r"[#!].*", "", text)):
        tokens = _tokens(line)
        if statements and not any(t.kind == "sign" and t.text in _OPERATORS for t in tokens):
            statements[-1] += tokens
        elif tokens:
            statements.append(tokens)
    return statements


def _checked(
    tokens: list[Token], signs: frozenset[str], functions: frozenset[str]
) -> Iterator[Token]:
    """The tokens, in which only variables and labels are still of the kind `name`."""
    for token, following in pairwise([*tokens, _EDGE]):
        ends_a_value = token.kind != "sign" or token.text == ")"
        if token.kind == "sign" and token.text not in signs:
            raise Refused(f"{token.text} has no place in it")
        if following == ("sign", "(") and ends_a_value:
            if token.text not in functions:
                allowed = ", ".join(sorted(functions, key=str.lower))
                raise Refused(f"it calls {token.text}, but may call only {allowed}")
        elif following == ("sign", "="):
            if token.text not in _ARGUMENTS:
                raise Refused(f"{token.text} = is not an argument that it may set")
        elif (ends_a_value and following.kind != "sign") or token == following == ("sign", ":"):
            raise Refused(
                f"{following.text} cannot follow {token.text}; "
                "a column whose name has spaces goes between backticks"
            )
        elif token.text not in _CONSTANTS:
            yield token
            continue
        yield Token("word", token.text)


def _terms(tokens: list[Token]) -> Iterator[tuple[str, float | None]]:
    """Each variable of a relation, with the number that its coefficient is fixed to."""
    depth, modifier = 0, ""
    for token, following in pairwise([*tokens, _EDGE]):
        depth += (token == ("sign", "(")) - (token == ("sign", ")"))
        if token.kind == "name" and not depth and following.text != "*":
            fixed = re.fullmatch(r"\(?(-?(?:\d+\.?\d*|\.\d+))\)?\*", modifier)
            yield token.text, float(fixed[1]) if fixed else None
        starts_a_term = token.kind == "sign" and token.text in _RELATIONS | {"+"}
        modifier = "" if starts_a_term else modifier + token.text


def _waves(factors: list[dict[str, float | None]]) -> dict[str, float]:
    """A growth model has a factor that loads 1 on every wave, and one whose loadings are times."""
    for level in factors:
        for slope in factors if set(level.values()) == {1} else ():
            if slope.keys() <= level.keys() and len(set(slope.values()) - {None}) > 1:
                times = [slope.get(wave, 0) for wave in level]
                return {
                    wave: index if time is None or None in times else time
                    for index, (wave, time) in enumerate(zip(level, times, strict=True))
                }
    return {}
