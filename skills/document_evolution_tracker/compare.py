"""What changed between two versions: paragraphs, the words in them, and numbers."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, zip_longest
from typing import Literal

from rapidfuzz.distance import Indel

from chelate.readers.documents import Passage
from chelate.skill import Place

_NUMBER = r"(?:(?<![\w)\]-])[-−])?(?:\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)(?:[eE][-+−]?\d+)?"
_TOKEN = re.compile(rf"(?P<number>{_NUMBER})|[一-鿿]|[^\W\d一-鿿][^\W一-鿿]*|\S")
_ALIKE = 0.45
"""The share of their words that two paragraphs need in common to be one, reworded."""
_CANDIDATES = 8
_COMMON = 50
"""A mark in more paragraphs than this does not help to find one."""


class Paragraph:
    def __init__(self, passage: Passage) -> None:
        self.passage = passage
        self.key = " ".join(passage.text.split())

    @cached_property
    def tokens(self) -> list[re.Match[str]]:
        return list(_TOKEN.finditer(self.passage.text))

    @cached_property
    def words(self) -> list[str]:
        return [token[0] for token in self.tokens]

    @cached_property
    def shape(self) -> list[str]:
        """Its words with all numbers alike, so that new results do not make it a new paragraph."""
        return [
            "0" if t["number"] else t[0].lower()
            for t in self.tokens
            if t["number"] or t[0].isalpha()
        ]

    @property
    def marks(self) -> Iterable[object]:
        """Its words and pairs of words, by which a paragraph like it can be looked up."""
        return dict.fromkeys([*self.words, *pairwise(self.words)])

    def between(self, start: int, end: int) -> str:
        """The text of some tokens, with the space that follows them."""
        text, tokens = self.passage.text, self.tokens
        first, last = (tokens[n].start() if n < len(tokens) else len(text) for n in (start, end))
        return text[first:last]


@dataclass(frozen=True)
class NumberChange:
    old: str | None
    new: str | None
    lead: str
    """The words before it."""
    at: Place


@dataclass(frozen=True)
class Change:
    old: Paragraph | None
    new: Paragraph | None
    moved: bool = False

    @property
    def kind(self) -> Literal["added", "removed", "reworded", "moved", "unchanged"]:
        if not self.old or not self.new:
            return "added" if self.new else "removed"
        if self.old.key != self.new.key and self.old.words != self.new.words:
            return "reworded"
        return "moved" if self.moved else "unchanged"

    @property
    def paragraph(self) -> Paragraph:
        return next(filter(None, (self.new, self.old)))

    @property
    def pieces(self) -> Iterator[tuple[Literal["", "del", "ins"], str]]:
        """The paragraph as kept, deleted and inserted text."""
        if not (self.old and self.new):
            yield "ins" if self.new else "del", self.paragraph.passage.text
            return
        done = 0
        for gone, come in _differences(self.old.words, self.new.words):
            yield "", self.new.between(done, come.start)
            yield "del", self.old.between(gone.start, gone.stop)
            yield "ins", self.new.between(come.start, come.stop)
            done = come.stop
        yield "", self.new.between(done, len(self.new.words))

    @cached_property
    def numbers(self) -> list[NumberChange]:
        """Those that changed, came or went in a reworded paragraph."""
        if not (self.old and self.new) or self.kind != "reworded":
            return []
        old, new = ([t for t in p.tokens if t["number"]] for p in (self.old, self.new))
        pairs: list[tuple[re.Match[str] | None, re.Match[str] | None]] = []
        if self.old.shape == self.new.shape:
            pairs += zip(old, new, strict=True)
        else:
            for gone, come in _differences([t[0] for t in old], [t[0] for t in new]):
                pairs += zip_longest(old[gone], new[come])
        changes = []
        for was, now in pairs:
            token = now or was
            if token and not (was and now and was[0] == now[0]):
                lead = " ".join(token.string[max(token.start() - 40, 0) : token.start()].split())
                at = self.new.passage.place(now.start() if now else 0)
                changes.append(NumberChange(was and was[0], now and now[0], lead, at))
        return changes


def compare(old: Sequence[Paragraph], new: Sequence[Paragraph]) -> list[Change]:
    """In the order of the new version, with removed paragraphs where they stood."""
    partners = _same(old, new)
    partners |= _reworded(old, new, partners)
    steady = _longest_rising([partners[n] for n in sorted(partners)])
    removed = deque(sorted(set(range(len(old))) - set(partners.values())))
    changes = []
    for index, paragraph in enumerate(new):
        partner = partners.get(index)
        while removed and partner in steady and partner is not None and removed[0] < partner:
            changes.append(Change(old[removed.popleft()], None))
        if partner is None:
            changes.append(Change(None, paragraph))
        else:
            changes.append(Change(old[partner], paragraph, moved=partner not in steady))
    return changes + [Change(old[index], None) for index in removed]


def _differences(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[slice, slice]]:
    """What lies between the stretches that they share."""
    left = right = 0
    for block in Indel.opcodes(old, new).as_matching_blocks():
        if block.a > left or block.b > right:
            yield slice(left, block.a), slice(right, block.b)
        left, right = block.a + block.size, block.b + block.size


def _same(old: Sequence[Paragraph], new: Sequence[Paragraph]) -> dict[int, int]:
    """For paragraphs of `new`, the index of the same one in `old`. Repeats keep their order."""
    blocks = Indel.opcodes([p.key for p in old], [p.key for p in new]).as_matching_blocks()
    partners = {block.b + n: block.a + n for block in blocks for n in range(block.size)}
    waiting: defaultdict[str, deque[int]] = defaultdict(deque)
    for index in sorted(set(range(len(old))) - set(partners.values())):
        waiting[old[index].key].append(index)
    for index, paragraph in enumerate(new):
        if index not in partners and waiting[paragraph.key]:
            partners[index] = waiting[paragraph.key].popleft()
    return partners


def _reworded(
    old: Sequence[Paragraph], new: Sequence[Paragraph], same: dict[int, int]
) -> dict[int, int]:
    free = set(range(len(old))) - set(same.values())
    holders = defaultdict(list)
    for index in sorted(free):
        for mark in old[index].marks:
            holders[mark].append(index)
    scored, expected = [], -1
    for index, paragraph in enumerate(new):
        expected = same.get(index, expected + 1)
        if index in same:
            continue
        telling = (holders.get(mark, ()) for mark in paragraph.marks)
        shared = Counter(other for held in telling if len(held) <= _COMMON for other in held)
        for other in free & {expected, *(n for n, _ in shared.most_common(_CANDIDATES))}:
            alike = Indel.normalized_similarity(old[other].shape, paragraph.shape)
            if alike >= _ALIKE:
                # Among rows of one shape, the one with the same values or position is the match.
                exact = Indel.normalized_similarity(old[other].words, paragraph.words)
                scored.append((-alike - exact, abs(other - expected), index, other))
    partners = {}
    for _, _, index, other in sorted(scored):
        if index not in partners and other in free:
            partners[index] = other
            free.remove(other)
    return partners


def _longest_rising(values: Sequence[int]) -> set[int]:
    """The most paragraphs that kept their order. The others are the ones that moved."""
    blocks = Indel.opcodes(sorted(values), values).as_matching_blocks()
    return {value for block in blocks for value in values[block.b : block.b + block.size]}
