"""Where the comments and strings of a program are."""

import re
from collections.abc import Iterator
from functools import cache

from chelate.skill.screening.text import Region, Setting

STRING = Setting("string", "in a string")
VALUE = Setting("value", "in a setting")
REMARK = Setting("remark", "in a comment")

_SLASHES = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_COMMENTS = {"js": _SLASHES, "do": rf"{_SLASHES}|^[ \t]*\*[^\n]*", "m": r"%[^\n]*"}
_SETTINGS_COMMENT = re.compile(r"(?:(?<!\S)#|^;).*", re.MULTILINE)
_BEFORE_DOCSTRING = re.compile(r"(?:\A|(?:\A|\n)#[^\n]*\n|:[ \t]*\n)\s*[rR]?\Z")


def code_regions(text: str, language: str) -> Iterator[Region]:
    """A docstring counts as a comment. What is in no region is the code itself."""
    for match in _lexer(language).finditer(text):
        lead = text[max(match.start() - 200, 0) : match.start()] if match["long"] else "x"
        remark = match["comment"] or _BEFORE_DOCSTRING.search(lead)
        yield *match.span(), REMARK if remark else STRING


def settings_regions(text: str) -> Iterator[Region]:
    return ((*match.span(), REMARK) for match in _SETTINGS_COMMENT.finditer(text))


@cache
def _lexer(language: str) -> re.Pattern[str]:
    comment = _COMMENTS.get(language, r"(?<![$\\{])#[^\n]*")
    # Only in these languages does a plain string run on over lines.
    end = "" if language in ("r", "sh", "pl") else r"\n"
    return re.compile(
        rf"(?P<comment>{comment})|(?P<long>\"\"\".*?(?:\"\"\"|\Z)|'''.*?(?:'''|\Z))"
        rf"|\"(?>[^\"\\{end}]|\\.)*+\"?|(?<![\w)\]]{{2}})'(?>[^'\\{end}]|\\.)*+'?",
        re.DOTALL | re.MULTILINE,
    )
