"""A position among tokens, and the choices that ambiguous notation leaves to the reader."""

import re
from collections.abc import Container
from dataclasses import dataclass, field

from chelate.readers.units import read_unit, unit_at

from .tokens import Token
from .tree import Node

CLOSERS = {"(": ")", "[": "]", "{": "}"}
END = Token("mark", "", 0, 0)
_UPRIGHT_SIGN = re.compile(r"\\?%|°|\^\{?\\circ|\\degree|\\Omega")
_LONGEST_UNIT = 24


class Unsupported(Exception):
    """Notation that this parser does not know."""


class Malformed(Unsupported):
    """Not mathematics in any notation."""


@dataclass
class Reading:
    """How to take notation that has two meanings, such as `a/bc` or `log`."""

    source: str
    variables: Container[str]
    """Names with a unit or a value, which are never constants."""
    factors: Container[str]
    """Names that are not functions, so that a bracket after one is a product."""
    choices: frozenset[str] = frozenset()
    met: set[str] = field(default_factory=set)

    def takes(self, alternative: str) -> bool:
        self.met.add(alternative)
        return alternative in self.choices


class Cursor:
    """A position among tokens."""

    def __init__(self, tokens: list[Token], reading: Reading, depth: int = 0) -> None:
        self.tokens, self.reading, self.depth = list(tokens), reading, depth
        self.at = 0

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[self.at + ahead] if self.at + ahead < len(self.tokens) else END

    def next(self) -> Token:
        self.at += 1
        return self.peek(-1)

    def accept(self, mark: str) -> bool:
        found = self.peek()[:2] == ("mark", mark)
        self.at += found
        return found

    def fault(self) -> Unsupported:
        token = self.peek()
        if token is END:
            return Malformed("it ends too early")
        written = self.reading.source[token.start : token.end]
        kind = Malformed if token.text in set('"`_#@?)]}*/^') else Unsupported
        return kind(f"cannot read `{written[:30]}` at character {token.start + 1}")

    def bracketed(self) -> list[Token]:
        """The tokens within the bracket that opens here."""
        start, depth = self.at, 0
        while (token := self.next()) is not END:
            if token.kind == "mark":
                depth += (token.text in CLOSERS) - (token.text in CLOSERS.values())
            if not depth:
                return self.tokens[start + 1 : self.at - 1]
        raise Malformed("a bracket is never closed")

    def argument(self) -> list[Token]:
        """A macro's argument: a group in braces, or one character."""
        token = self.peek()
        if token.text == "{":
            return self.bracketed()
        if token.kind == "number" and len(token.text) > 1 and token.text.isdigit():
            self.tokens[self.at] = token._replace(text=token.text[1:], start=token.start + 1)
            return [token._replace(text=token.text[0], end=token.start + 1)]
        if token is END:
            raise self.fault()
        return [self.next()]

    def unit(self) -> Node | None:
        """The unit after a number. Italic letters are one only in the reading `units`."""
        first = self.peek()
        if first.kind == "unit":
            if read_unit(self.next().text) is None:
                raise Unsupported(f"{first.text} is not a known unit")
            return Node("unit", text=first.text)
        source = self.reading.source
        if first is END or (len(first.text) > 1 and first.text in self.reading.variables):
            return None
        kinds = [self.peek(n).kind for n in range(3 if first.text in ("mu", r"\frac") else 1)]
        upright = "upright" in kinds or _UPRIGHT_SIGN.match(source, first.start)
        bare = not upright and (first.kind == "name" or first.text == r"\frac")
        bare = (
            bare and source[first.start - 1] in " ,~;" and unit_at(source, first.start) is not None
        )
        if not (upright or (bare and self.reading.takes("units"))):
            return None
        for count in reversed(range(1, self._unit_extent(italic=bare) + 1)):
            written = source[first.start : self.peek(count - 1).end]
            balanced = written.count("{") == written.count("}")
            if (
                balanced
                and self.peek(count).start != self.peek(count - 1).start
                and read_unit(written)
            ):
                self.at += count
                return Node("unit", text=written)
        return None

    def _unit_extent(self, *, italic: bool) -> int:
        recent = ""
        for count in range(_LONGEST_UNIT):
            token = self.peek(count)
            is_power = bool(re.search(r"\^[{(]?-?$", recent))
            is_letter = token.kind == "name" and token.text not in ("mu", "Omega")
            in_degrees = token.text in ("C", "F") and re.search(r"(?:circ\}?|°)$", recent)
            if token is END or token.text == "+" or (is_letter and not (italic or in_degrees)):
                return count
            if (token.kind == "number" or token.text == "-") and not is_power:
                return count
            recent += token.text
        return _LONGEST_UNIT


def split(tokens: list[Token], mark: str) -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token.text in CLOSERS) - (token.text in CLOSERS.values())
        if token.text == mark and not depth:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts
