"""GRIM (Brown and Heathers, 2017): the mean of n whole numbers is a multiple of 1/n."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from chelate.readers.numerals import readings
from chelate.readers.prose import Sentence

from .outcome import Outcome
from .percentages import COUNT, PEOPLE

_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve".split()
_ITEM_COUNTS = {
    **{word: n for n, word in enumerate(_NUMBER_WORDS, 1)},
    **{word: n for n, word in enumerate("一二三四五六七八九十", 1)},
    "single": 1,
    "a": 1,
    "an": 1,
    "单": 1,
    "两": 2,
}
WHOLE_NUMBERS = re.compile(
    r"(?i)likert|\binteger|whole[- ]number|\b(?:\d{1,2}|four|five|six|seven|nine)[- ]point "
    r"(?:\w+ )?(?:scale|item|question)"
    r"|scale (?:\w+ )?(?:from|of) \d(?: \([^()]{1,40}\))? to \d{1,2}\b"
    r"|\b[01](?:-| to )\d{1,2} (?:rating )?scale|李克特|整数|\d ?[点级](?:量表|计分|评分)"
)
_CONTINUOUS = re.compile(r"(?i)slider|visual analog|continuous|half[- ]point|imput|weighted")
_ITEMS = re.compile(
    rf"(?i)\b(\d{{1,3}}|single|{'|'.join(_NUMBER_WORDS)}|an?(?! \S+[- ]item))"
    r"(?:[- ](?:\w{1,5}-point|\d-\d|likert(?:-type|-scale)?|integer(?:-valued)?|whole-number"
    r"|rating|scale)){0,3}[- ](?:item|question)s?\b"
    r"|(\d{1,3}|[一二三四五六七八九十单两]) ?[个道]?(?:条目|题|项目)|\bitems ?= ?(\d{1,3})"
)
_MEAN = re.compile(
    r"(?:(?<![A-Za-z])M(?:_ ?\w{1,12})? ?=|\b(?:[Mm]ean|[Aa]verage)(?: [-\w]{1,20}){0,7}?"
    r" ?(?:[=:]|\b(?:was|of|is)\b)|(?:均值|平均[分数值]|平均得分)[为是=]?)"
    r" ?(?P<value>-?\d{0,3}[.,]\d{1,4})(?![\d%])"
)
_N = re.compile(
    rf"(?<![A-Za-z])[Nn] ?= ?({COUNT})|({COUNT})(?: [a-z]{{1,15}})? {PEOPLE}|({COUNT}) ?[名位人]"
)
_NOT_A_RESPONSE = re.compile(
    r"(?i)\b(?:aged?|old|years?|months?|times?|duration|latency|ms|s|seconds|minutes|kg|cm"
    r"|difference|change|adjusted|marginal|estimated)\b|_ ?age|Mage|年龄|岁|时间"
)
_PART_OF_THE_SAMPLE = re.compile(
    r"(?i)\b(?:groups?|conditions?|among|women|men|who|exclu\w+|missing|remaining|subs\w+)\b|组|剔除"
)
_BRACKET = re.compile(r"[();]|(?<![A-Za-z])(?=M(?:_ ?\w{1,12})? ?=)")
_NEAR = 80


@dataclass(frozen=True)
class Grim:
    items: int | None
    n: int | None
    scale_mentioned: bool
    """Whether the document speaks of whole-number responses anywhere."""

    def check(self, paragraph: Sequence[Sentence]) -> Iterator[tuple[Sentence, Outcome]]:
        means = [(s, mean) for s in paragraph for mean in _MEAN.finditer(s.text)]
        responses = [(s, mean) for s, mean in means if _is_a_response(s.text, mean)]
        if not responses or not (self.items or self.scale_mentioned):
            return
        text = paragraph[0].passage.text
        stated = WHOLE_NUMBERS.search(text) and not _CONTINUOUS.search(text)
        items = self.items or (
            _only({_item_count(m) for m in _ITEMS.finditer(text)}) if stated else None
        )
        sizes = {_size(n) for n in _N.finditer(text)}
        whole_sample = None if _PART_OF_THE_SAMPLE.search(text) else _only(sizes)
        for sentence, mean in responses:
            n = _own_size(sentence.text, mean)
            if n is None and len(responses) == 1:
                n = whole_sample
            if n is None and not sizes:
                n = self.n
            if n and (outcome := _outcome(mean, n, items)):
                yield sentence, outcome


def _outcome(mean: re.Match[str], n: int, items: int | None) -> Outcome | None:
    """Without `items`, it is not known that GRIM applies."""
    printed, responses = readings(mean["value"])[-1], n * (items or 1)
    if responses * printed.step >= 1:  # Every mean is then possible.
        return None
    nearest = Decimal(round(printed.value * responses)) / responses
    outcome = Outcome("consistent", mean[0], mean.start("value"), computed=float(nearest))
    if printed.stands_for(nearest):
        return outcome if items else None
    problem = f"no {responses} whole numbers (n = {n}, items = {items or 1}) have this mean"
    hint = f"The nearest possible mean is {printed.like(nearest)}."
    outcome = replace(outcome, status="error", rule="grim", problem=problem, hint=hint)
    if items:
        return outcome
    hint += " It may be right if it averages several items, or is not of whole numbers."
    return replace(outcome, status="warning", hint=hint, computed=None)


def _is_a_response(text: str, mean: re.Match[str]) -> bool:
    return not _NOT_A_RESPONSE.search(text, max(mean.start() - 24, 0), mean.end() + 9)


def _own_size(text: str, mean: re.Match[str]) -> int | None:
    """The n in the mean's own brackets, or in those that follow it at once."""
    before = _BRACKET.split(text[max(mean.start() - _NEAR, 0) : mean.start()])[-1]
    rest = text[mean.end() : mean.end() + _NEAR].removeprefix(" (").removeprefix("(")
    clauses = [_BRACKET.split(rest)[0], before if len(before) < 16 else ""]
    sizes = (n for clause in clauses for n in _N.finditer(clause[:40]) if n[1])
    return next(map(_size, sizes), None)


def _size(n: re.Match[str]) -> int:
    return int("".join(filter(None, n.groups())).replace(",", ""))


def _item_count(items: re.Match[str]) -> int:
    count = "".join(filter(None, items.groups())).lower()
    return _ITEM_COUNTS.get(count) or int(count)


def _only(values: set[int]) -> int | None:
    return min(values) if len(values) == 1 else None
