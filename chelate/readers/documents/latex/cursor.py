"""Reads the arguments that follow a command."""

import re

from chelate.readers.documents.model import Passage
from chelate.readers.documents.reading import Reading

Span = tuple[int, int]

# TeX skips spaces, comments and one line end before an argument, but not a blank line.
_SKIP = r"[ \t]*+(?:(?:%.*)?\n[ \t]*+(?>%.*\n[ \t]*+)*+)?"
_OPENING = {opener: re.compile(_SKIP + re.escape(opener)) for opener in "{[(<"}
_CLOSING = {"{": "}", "[": "]", "(": ")", "<": ">"}
_TOKEN = re.compile(_SKIP + r"(\\[a-zA-Z@]+|\\.|[^\s{}%])")
_BRACKETS = re.compile(r"\\(?:url|href)\{[^{}\s]*\}|\\.|%.*|[{}\])>]|\n[ \t]*\n")
_EFFORT_PER_BRACKET = 10


class Cursor:
    def __init__(self, reading: Reading, source: Passage) -> None:
        self.reading = reading
        self.source = source
        self.text = source.text
        self.at = 0
        self.end = len(source.text)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Step over the pattern if it stands here."""
        if found := pattern.match(self.text, self.at, self.end):
            self.at = found.end()
        return found

    def seek(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """The pattern's next match, without moving."""
        found = pattern.search(self.text, self.at, self.end)
        self.reading.spend((found.end() if found else self.end) - self.at)
        return found

    def group(self, opener: str = "{") -> Span | None:
        """The inside of the brackets that open here, if they do and are closed."""
        opening = _OPENING[opener].match(self.text, self.at, self.end)
        if not opening:
            return None
        depth, reached = 0, opening.end()
        for bracket in _BRACKETS.finditer(self.text, reached, self.end):
            self.reading.spend(bracket.end() - reached + _EFFORT_PER_BRACKET)
            sign, reached = bracket[0], bracket.end()
            if depth == 0 and sign == _CLOSING[opener]:
                self.at = reached
                return opening.end(), bracket.start()
            depth += (sign == "{") - (sign == "}")
            if depth < 0 or (sign[0] == "\n" and opener != "{"):
                return None
        self.reading.spend(self.end - reached)
        return None

    def options(self) -> list[Span]:
        return list(iter(lambda: self.group("["), None))

    def argument(self) -> Span | None:
        """A group, or else the single token that stands for one."""
        if span := self.group():
            return span
        token = self.take(_TOKEN)
        return token.span(1) if token else None

    def skip(self, groups: int) -> None:
        """Step over that many groups, and the options before each."""
        for _ in range(groups):
            self.options()
            self.group()

    def string(self, span: Span | None) -> str:
        return self.text[span[0] : span[1]].strip() if span else ""
