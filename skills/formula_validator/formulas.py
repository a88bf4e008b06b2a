"""Finds a document's formulas: in math markup, and typed as plain text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from chelate.readers.documents import READABLE, Document, Passage
from chelate.readers.units import unit_at
from chelate.skill import Place

from .wording import Wording

_CONTEXT = 400
_RELATION = re.compile(r"[=≈<>≤≥＝]|\\(?:approx|simeq|[lg]eq?|[lg]t|equiv)(?![a-z])|matrix\}")
_NOT_A_PROGRAM = {None, "", "text", "txt", "plain", "math", "latex", "tex"}
_OPERATORS = "-+*/^=≈<>≤≥×·÷−⋅＝"
_WORD = re.compile(r"(?:[^\s,;:，；：。、\"“”`\u4e00-\u9fff]|(?<=\d),(?=\d))+")
_UNMISTAKABLE = re.compile(r"[×÷*^⋅·²³√]|[A-Za-z]\(|\+[^%]*$|\d [-−/] \d")
_RANGE = re.compile(r"= ?[\d.]+[-–][\d.]+$")
_MAY_GO_BEFORE = re.compile(
    r"(?:[\d)%$}](?: \w{1,10}){0,2}|\d:|(?<![A-Za-z'])[A-Zb-z]|\b(?:(?:half|root|square) of|sin|cos|tan|log|ln|exp|sqrt|times|plus"
    r"|minus|over|by)|[^\w\s.,;:(，。：`]) {0,3}\Z"
)
_MAY_GO_ON = re.compile(r" {0,3}(?:[\d$±]|:\d|(?:x|times|plus|minus|over|and a|remainder|[rR])\b)")


@dataclass(frozen=True)
class Formula:
    source: str
    wording: Wording
    passage: Passage | None = None
    index: int = 0
    """Its passage's position among those that `visible` gives."""
    offset: int = 0
    displayed: bool = False
    typed: bool = False
    """Whether it is plain text, with no math markup."""
    may_be_cut: bool = False
    """Whether it may be only a part of what was written, so that it cannot be called wrong."""
    may_be_label: bool = False
    """Whether it may be no arithmetic at all, as in "ages 18-24 = 12%"."""

    @property
    def plain(self) -> bool:
        """Whether `mass` is one name, as in a program, and not a product, as in LaTeX."""
        unmarked = not re.search(r"\\(?!unit\{)|[_^]\{", self.source)
        return unmarked and (self.typed or "*" in self.source.replace("^*", ""))

    def place(self, offset: int = 0) -> Place:
        return self.passage.place(self.offset + offset) if self.passage else Place()


def visible(document: Document) -> list[Passage]:
    """Inline math and code are left out, as they are read within their sentences."""
    return [
        passage
        for passage in document.passages
        if passage.kind in READABLE or (passage.display and passage.language in _NOT_A_PROGRAM)
    ]


def find_formulas(passages: list[Passage], *, from_pdf: bool) -> Iterator[Formula]:
    for index, passage in enumerate(passages):
        if not _RELATION.search(passage.text):
            continue
        if passage.kind == "math":
            before, after = (_prose(passages, index + step) for step in (-1, 1))
            wording = Wording(before[-_CONTEXT:], passage.text, after[:_CONTEXT])
            yield Formula(passage.text, wording, passage, index, displayed=True)
        else:
            found = [*_inline(passage, index), *_typed(passages, index, from_pdf=from_pdf)]
            yield from sorted(found, key=lambda formula: formula.offset)


def _prose(passages: list[Passage], index: int) -> str:
    inside = 0 <= index < len(passages) and passages[index].kind in ("prose", "heading")
    return passages[index].text if inside else ""


def _wording(text: str, start: int, end: int) -> Wording:
    return Wording(
        text[max(0, start - _CONTEXT) : start], text[start:end], text[end : end + _CONTEXT]
    )


def _inline(passage: Passage, index: int) -> Iterator[Formula]:
    text = passage.text
    for start, end, kind in passage.inline:
        source = text[start + 1 : end - 1]
        if kind != "math" or not _RELATION.search(source):
            continue
        # In "$2 \times 3 = 6$ kg" the unit stands outside.
        if source.rstrip()[-1] in "0123456789}" and (unit := unit_at(text, end)):
            source += rf"\unit{{{text[end : unit[1]]}}}"
        cut = re.search(r"[\d×+*/−-] ?\Z", text[max(0, start - 2) : start]) or re.match(
            r" ?[\d×+*/]", text[end : end + 2]
        )
        yield Formula(
            source, _wording(text, start, end), passage, index, start + 1, may_be_cut=bool(cut)
        )


def _typed(passages: list[Passage], index: int, *, from_pdf: bool) -> Iterator[Formula]:
    passage = passages[index]
    text = passage.without("math", "mention")
    if not _RELATION.search(text):
        return
    starts = {offset for offset, _ in passage.marks}
    for start, end in _runs(text, starts):
        source = text[start:end]
        alone = start in starts and (end + 1 in starts or end + 2 in starts or end + 1 >= len(text))
        wording = _wording(passage.text, start, end)
        if alone and len(source) + 1 >= len(text):
            before, after = (_prose(passages, index + step) for step in (-1, 1))
            wording = Wording(before[-_CONTEXT:], source, after[:_CONTEXT])
        lead = "" if start in starts else passage.text[max(0, start - 20) : start]
        cut = not alone and (_MAY_GO_BEFORE.search(lead) or _MAY_GO_ON.match(passage.text, end))
        cut = cut or from_pdf  # Its text has lost its fractions and powers.
        label = not (alone or _UNMISTAKABLE.search(source)) or bool(_RANGE.search(source))
        displayed = (
            alone and not from_pdf and passage.kind == "prose" and bool(re.search(r"[*^]", source))
        )
        yield Formula(
            source,
            wording,
            passage,
            index,
            start,
            displayed,
            typed=True,
            may_be_cut=bool(cut),
            may_be_label=label,
        )


def _runs(text: str, line_starts: set[int]) -> Iterator[tuple[int, int]]:
    """The spans of words that operators hold together, and that have a relation among them."""
    run: list[re.Match[str]] = []
    for word in [*_WORD.finditer(text), None]:
        if run and not (word and _joins(text, run, word, line_starts)):
            start, end = run[0].start(), run[-1].end()
            if _RELATION.search(text, start, end):
                yield _trimmed(text, start, end)
            run = []
        if word:
            run.append(word)


def _joins(text: str, run: list[re.Match[str]], word: re.Match[str], line_starts: set[int]) -> bool:
    last = run[-1]
    gap = text[last.end() : word.start()]
    if gap.strip(" \n\u00a0\u2009\u202f") or len(gap) > 8:
        return False
    if last[0][-1] in _OPERATORS or (
        word[0][0] in _OPERATORS and not (len(word[0]) > 1 and word.start() in line_starts)
    ):
        return True
    if word.start() in line_starts or not (
        last[0][-1].isdigit() or (len(run) > 1 and last[0].isalpha() and run[-2][0][-1].isdigit())
    ):
        return False
    return (
        any(
            _RELATION.search(t)
            for t in (
                text[run[0].start() : run[0].start() + 200],
                text[word.end() : word.end() + 100],
            )
        )
        and unit_at(word[0]) is not None
    )


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """The span without the full stop and the brackets of its sentence."""
    while text[end - 1] in ".?" or (
        text[end - 1] == ")" and text.count(")", start, end) > text.count("(", start, end)
    ):
        end -= 1
    opened = text.count("(", start, end) - text.count(")", start, end)
    if text[start] == "(" and opened > 0:
        return start + 1, end
    first_closing = text.find(")", start, end)
    whole = (
        text[start] == "(" and text[end - 1] == ")" and _RELATION.search(text, start, first_closing)
    )
    return (start + 1, end - 1) if whole else (start, end)
