"""Which of a manuscript's result numbers the steps' outputs account for."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import islice

from chelate.readers.documents import Passage
from chelate.readers.numerals import NUMBER, numeral

from .claims import Printed, occurrences
from .wording import content

_NUMBER = re.compile(rf"(?<![A-Za-z\d_.,/^@:-])(?! )(?:{NUMBER})")
_NOT_A_RESULT = re.compile(
    r"(?i)(?:\b(?:sections?|tables?|fig(?:ure)?s?|eq(?:uation)?s?|chapter|version|v|python|doi"
    r"|arxiv)\.?|[<>≤≥§图表]|\b(?:α|alpha) ?=) ?\(?$"
)
_NOT_A_RESULT_BEFORE = re.compile(r"/| ?% ?(?:CI|confidence|credible)")
_WORDS_BEFORE = re.compile(r"(?:(?<!\S)[^\s\d]+ ){0,3}[^\s\d]{0,12}$")
_WORD_AFTER = re.compile(r" ?[^\s\d,.;:()]{1,12}(?![^\s,.;:()])|")
_MOST_CANDIDATES = 50


class Outputs:
    """The steps' numbers, each with its `file#key`."""

    def __init__(self, values: Sequence[tuple[Decimal, str]]) -> None:
        self._values = sorted(values)

    def behind(self, printed: Printed) -> list[tuple[Decimal, str]]:
        """The values that round to `printed`, the one whose key best fits its words first."""
        number = numeral(printed.text)
        found = []
        for scale in (1, 100) if printed.is_percent else (1,):
            first = bisect_left(self._values, (number.low / scale, ""))
            nearby = self._values[first : first + _MOST_CANDIDATES]
            found += [entry for entry in nearby if printed.agrees_with(entry[0])]
        words = set(content(printed.before))
        return sorted(found, key=lambda e: -len(words & set(content(e[1].replace("_", " ")))))


def result_numbers(passages: Sequence[Passage]) -> Iterator[Printed]:
    """Decimals and percentages. Whole numbers are more often years, counts and labels."""
    for passage in passages:
        for found in _NUMBER.finditer(passage.text) if passage.kind != "heading" else ():
            printed = Printed(passage, *found.span())
            if (
                (numeral(found[0]).decimals > 0 or printed.is_percent)
                and not _NOT_A_RESULT.search(printed.before)
                and not _NOT_A_RESULT_BEFORE.match(passage.text, found.end())
            ):
                yield printed


def claim_text(printed: Printed, value: Decimal, passages: Sequence[Passage]) -> str | None:
    """Words for a claim of this number, if they catch no other number that differs from it."""
    before = _WORDS_BEFORE.search(printed.before)
    after = _WORD_AFTER.match(printed.passage.text, printed.end)
    text = f"{before[0] if before else ''}{{}}{after[0] if after else ''}".strip()
    caught = list(islice(occurrences(text, passages), _MOST_CANDIDATES)) if text != "{}" else []
    return text if printed in caught and all(p.agrees_with(value) for p in caught) else None
