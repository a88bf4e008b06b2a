"""How typed references are written, whatever the style."""

import re

YEAR = re.compile(r"(?<![0-9])(?:1[5-9]|20)[0-9]{2}(?![0-9])")
NUMBER = re.compile(rf" ?[\[［(]?(?!{YEAR.pattern})([0-9]{{1,4}})(?:[\]］)]|\.(?![0-9]))\s?")
IDENTIFIER = re.compile(r"https?://\S+|\b10\.[0-9]{4}\S+|arxiv[:\s]+\S+", re.IGNORECASE)

_WORD = r"[^\W\da-z][\w'’-]++"
_FAMILY = rf"(?:(?:van|von|de[rnl]?|d[aiu]|l[ae]) ){{0,3}}{_WORD}(?: {_WORD})?"
# "Quill, A.", "Quill AB,", "A. Quill," or a Chinese name: prose does not open so.
_WITH_INITIALS = (
    rf"{_FAMILY}(?:, [A-Z]\.| [A-Z]{{1,3}}(?:[,.]| \())"
    rf"|(?:[A-Z]\.[ -]?){{1,3}}{_FAMILY}(?:,| and| et al)|[\u4e00-\u9fff]{{2,3}}[,.．]"
)
_INVERTED = rf"{_FAMILY}, {_WORD}[,. ]"
_IN_FULL = rf"{_WORD}(?: [A-Z]\.)* {_FAMILY}(?:[,.]| and| et al)|[\u4e00-\u9fff]{{2,3}}，"

# From the surest sign that a reference starts here to the loosest.
CITES_INITIALS = re.compile(rf"(?:{NUMBER.pattern})?(?:{_WITH_INITIALS})")
OPENS_LINE = re.compile(rf"{_WITH_INITIALS}|{_INVERTED}")
NAMES_AUTHOR = re.compile(rf"(?:{NUMBER.pattern})?(?:{_WITH_INITIALS}|{_INVERTED}|{_IN_FULL})")
