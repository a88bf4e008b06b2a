"""Finds a document's formulas: in math markup, and typed as plain text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from chelate.readers.documents import READABLE, Document, Passage
from chelate.readers.units import unit_at
from chelate.skill import Place

from . import typed
from .wording import Wording

_CONTEXT = 400
_RELATION = re.compile(r"[=≈<>≤≥＝]|\\(?:approx|simeq|[lg]eq?|[lg]t|equiv)(?![a-z])|matrix\}")
_JOINED_BEFORE = re.compile(r"[\d×+*/−-] ?\Z")
_JOINED_AFTER = re.compile(r" ?[\d×+*/]")
_WORD = re.compile(r"[a-z]{5}|[\u4e00-\u9fff]{2}")
_EQUATION_NUMBER = re.compile(r"[.,]? ?\(\d{1,3}(?:\.\d{1,2})?[a-z]?\)")
_ARITHMETIC = re.compile(r"(?:[\d.,()=≈%/ +−×·÷]|(?<=\d )[A-Za-zµ]{1,4}\b)+")
_PROSE_BEFORE = re.compile(r"(?:[A-Za-z][a-z] [a-z]{2,}[,:]? |[\u4e00-\u9fff]{2}[，：]? ?)\(?\Z")
_PROSE_AFTER = re.compile(r"\)?[.,;]? [A-Za-z][a-z]|\)?\.\Z| ?[，。]")
_NOT_A_PROGRAM = {None, "", "text", "txt", "plain", "math", "latex", "tex"}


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
            yield Formula(passage.text, _around(passages, index), passage, index, displayed=True)
        else:
            found = [*_inline(passage, index), *_typed(passages, index, from_pdf=from_pdf)]
            yield from sorted(found, key=lambda formula: formula.offset)


def _around(passages: list[Passage], index: int) -> Wording:
    """The wording of a formula that is a passage by itself."""
    before, after = (
        "".join(p.text for p in neighbour if p.kind in ("prose", "heading"))
        for neighbour in (passages[index - 1 : index], passages[index + 1 : index + 2])
    )
    return Wording(before[-_CONTEXT:], passages[index].text, after[:_CONTEXT])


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
        cut = _JOINED_BEFORE.search(text, max(0, start - 2), start) or _JOINED_AFTER.match(
            text, end
        )
        wording = _wording(text, start, end)
        yield Formula(source, wording, passage, index, start + 1, may_be_cut=bool(cut))


def _typed(passages: list[Passage], index: int, *, from_pdf: bool) -> Iterator[Formula]:
    passage = passages[index]
    text = passage.without("math", "mention")
    if not typed.RELATION.search(text):
        return
    if not from_pdf:  # There, `2 x 2` may be what is left of 2x².
        text = typed.with_times_signs(text)
    starts = {offset for offset, _ in passage.marks}
    all_math = len(text) < _CONTEXT and not _WORD.search(text)
    for start, end in typed.spans(text, starts):
        source = text[start:end]
        ends_line = end + 1 in starts or end + 2 in starts or end + 1 >= len(text)
        alone = start in starts and ends_line
        whole = len(source) + 1 >= len(text)
        # A PDF sets a displayed equation on lines of its own, but breaks it up unpredictably.
        if from_pdf:
            set_off = alone or all_math or bool(_EQUATION_NUMBER.match(text, end))
        else:
            set_off = alone and ("*" in source or "^" in source)
        # A PDF's text has lost some of its fractions, roots and accents.
        garbled = from_pdf and not _is_plain_arithmetic(passage, start, end, starts)
        yield Formula(
            source,
            _around(passages, index) if whole else _wording(passage.text, start, end),
            passage,
            index,
            start,
            displayed=set_off and passage.kind == "prose",
            typed=True,
            may_be_cut=garbled or (not alone and typed.may_be_cut(passage.text, start, end)),
            may_be_label=not alone and typed.may_be_label(source),
        )


def _is_plain_arithmetic(passage: Passage, start: int, end: int, line_starts: set[int]) -> bool:
    """Whether it is numbers on one baseline, between words on its own line, so nothing was lost."""
    text = passage.text
    lead = _PROSE_BEFORE.search(text, max(start - 30, 0), start)
    return bool(
        lead
        and line_starts.isdisjoint(range(lead.start() + 1, end + 3))
        and _ARITHMETIC.fullmatch(text, start, end)
        and _PROSE_AFTER.match(text, end)
    )
