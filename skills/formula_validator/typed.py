"""Where mathematics that is typed as plain text starts and ends within a sentence."""

import re
from collections.abc import Container, Iterator

from chelate.readers.units import unit_at

RELATION = re.compile(r"[=≈<>≤≥＝]")
_OPERATORS = "-+*/^=≈<>≤≥×·÷−⋅＝"
_WORD = re.compile(r"(?:[^\s,;:，；：。、\"“”`\u4e00-\u9fff]|(?<=\d),(?=\d))+")
_SPACE = re.compile(r"[ \n\u00a0\u2009\u202f]{1,8}")
_FUNCTION = "sin|cos|tan|exp|ln|log|sqrt"
_OPERAND = re.compile(rf"(?:{_FUNCTION}|[A-Za-zα-ω](?:_\w+|\d)?)(?:[\^²³/*()].*|\.)?")
_ENDS_OPERAND = re.compile(rf"(?:[\d²³)]|(?<![A-Za-z'])(?:{_FUNCTION}|[A-Za-zα-ω](?:_\w+)?))$")
_UNMISTAKABLE = re.compile(r"[×÷*^⋅·²³√]|[A-Za-z]\(|\+[^%+]*$|\w [-−/] \d|% ?[−+] ?[\d.]+ ?% ?=")
_TIMES = re.compile(r"(\d(?: ?[A-Za-zµ%]{1,4})? )x(?= \d)")
_RANGE = re.compile(r"= ?[\d.]+[-–][\d.]+$")
_MAY_GO_BEFORE = re.compile(
    r"(?:[\d)%$}](?: \w{1,10})?|\d:|(?<![A-Za-z'])[A-Zb-z]|[^\w\s.,;:(，。：`]"
    rf"|\b(?:(?:half|root|square) of|{_FUNCTION}|times|plus|minus|over|by)) {{0,3}}\Z"
)
# What follows a result may scale it, as in "1.2 million" and "0.3 MP".
_SCALE = (
    r"thousand|[mb]illion|trillion|dozen|bn|(?:kilo|mega|giga)[a-z]+|[kKMGT][A-Z]?|[kMG][Bbp]p?x?"
)
_MAY_GO_ON = re.compile(
    rf" {{0,3}}(?:[\d$±万亿]|:\d|(?:x|times|plus|minus|over|and a|[rR]|{_SCALE})\b)"
)


def with_times_signs(text: str) -> str:
    """`text` at the same length, with the letter in `12 x 4` as the sign that it stands for."""
    return _TIMES.sub(r"\1×", text)


def spans(text: str, line_starts: Container[int]) -> Iterator[tuple[int, int]]:
    """The runs of words that operators hold together, and that have a relation among them."""
    run: list[re.Match[str]] = []
    for word in [*_WORD.finditer(text), None]:
        if run and not (word and _continues(text, run, word, word.start() in line_starts)):
            start, end = run[0].start(), run[-1].end()
            if RELATION.search(text, start, end):
                yield _trimmed(text, start, end)
            run = []
        if word:
            run.append(word)


def may_be_cut(text: str, start: int, end: int) -> bool:
    """True for the `50 + 5 = 15` of "20% of 50 + 5 = 15"."""
    before = text[max(0, start - 20) : start]
    return bool(_MAY_GO_BEFORE.search(before) or _MAY_GO_ON.match(text, end))


def may_be_label(source: str) -> bool:
    """True for "ages 18-24 = 12%" and "a ratio 260/280 = 1.8"."""
    numeric = not source[0].isalpha()
    return (numeric and not _UNMISTAKABLE.search(source)) or bool(_RANGE.search(source))


def _continues(text: str, run: list[re.Match[str]], word: re.Match[str], new_line: bool) -> bool:
    if not _SPACE.fullmatch(text, run[-1].end(), word.start()):
        return False
    signed_number = new_line and len(word[0]) > 1
    if run[-1][0][-1] in _OPERATORS or (word[0][0] in _OPERATORS and not signed_number):
        return True
    if not new_line and _OPERAND.fullmatch(word[0]) and _ENDS_OPERAND.search(run[-1][0]):
        return True  # A product or a function, as in m c^2 and sin x.
    # A unit of one or two words, as in 5 N m.
    number = run[-2] if len(run) > 1 and run[-1][0].isalpha() else run[-1]
    if new_line or not number[0][-1].isdigit():
        return False
    near_relation = RELATION.search(text, max(run[0].start(), word.start() - 200), word.end() + 100)
    return bool(near_relation and unit_at(word[0]))


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """The span without the full stop and the brackets of its sentence."""
    unclosed = text.count("(", start, end) - text.count(")", start, end)
    while text[end - 1] in ".?" or (text[end - 1] == ")" and unclosed < 0):
        unclosed += text[end - 1] == ")"
        end -= 1
    if text[start] != "(":
        return start, end
    if unclosed > 0:
        return start + 1, end
    depth = 0
    for character in text[start : end - 1]:
        if not (depth := depth + (character == "(") - (character == ")")):
            return start, end
    return start + 1, end - 1
