"""What a manuscript says of its methods that changes which p-value is right."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from chelate.readers.prose import Sentence
from chelate.skill import Place

_P = r"(?:\bp\b|\bps\b|\bp-?values?)"
_PATTERNS = {
    "one-tailed": r"\b(?:one|1|single|left|right|upper|lower)[- ]?(?:tail(?:ed)?|sided)\b"
    r"|\bdirectional (?:t-)?test|\bp_ ?one|单[侧尾边]",
    "two-tailed": r"\b(?:two|2)[- ]?(?:tail(?:ed)?|sided)\b|双[侧尾]",
    "multiplicity": r"bonferroni|\bholm\b|tukey|[sš]id[aá]k|scheff[eé]|dunnett|games.howell"
    r"|hochberg|benjamini|\bfdr\b|\bfwer?\b|false.discovery|family.?wise"
    r"|\b(?:correct|adjust)\w* for (?:\w+ )?(?:multipl|comparisons)"
    rf"|\b(?:adjusted|corrected|adj\.?) {_P}|{_P} (?:\w+ ){{0,2}}\(?(?:adjusted|corrected)\b"
    r"|\bp_? ?(?:adj|corr|bonf|holm|fdr|fwe)|\d,? \(?(?:corrected|adjusted)[).,;]"
    r"|校正后|经.{0,12}[校矫]正|多重比较",
    "sphericity": r"greenhouse|huynh|sphericity|\bp_? ?(?:gg|hf)\b|\b(?:gg|hf)[- ]correct"
    r"|(?:ε|epsilon) ?=|球形",
    "resampling": r"permutation (?:test|p)|permutations|randomi[sz]ation test|\bp_? ?(?:perm|boot)"
    rf"|(?:bootstrap\w*|monte.carlo|exact|simulated|permuted) (?:{_P}|test|signif)|\bp_? ?exact"
    rf"|{_P} (?:\w+ ){{1,4}}(?:bootstrap|permut|monte.carlo|simulat)|fisher'?’?s exact"
    r"|置换检验|精确检验|确切概率",
    "own-distribution": r"permanova|permdisp|anosim|adonis|\bmantel(?!.(?:haenszel|cox))|pseudo-f"
    r"|dickey|\badf\b|phillips.perron|unit.root|cointegrat",
    "directed": r"non-?inferior|\btost\b|equivalence test|boundary.correct|moran|非劣效",
    "dependence": r"meta-analy|\bcluster|multilevel|autocorrelat|phylogenetic",
    "z-values": r"redshift|\bat z ?=|z.scores\b|-for-(?:age|height|length)",
    "ranks": r"mann.whitney|wilcoxon|spearman|kruskal|friedman|\b[uw] ?= ?\d|秩和|斯皮尔曼",
    "partial": r"partial correlation|controlling for|偏相关",
}
_METHODS = {name: re.compile(pattern) for name, pattern in _PATTERNS.items()}
_GENERAL = re.compile(r"\b(?:all|throughout|tests|analyses|p[- ]?values)\b|所有|均|全部")


class Nearness(IntEnum):
    NOWHERE = 0
    DOCUMENT = 1
    RULE = 2
    """Stated somewhere for tests in general, as in "all tests were one-tailed"."""
    PARAGRAPH = 3
    SENTENCE = 4


@dataclass(frozen=True)
class Mention:
    nearness: Nearness
    words: str = ""
    place: Place | None = None


class Methods:
    def __init__(self, sentences: Iterable[Sentence]) -> None:
        self._sentences = sentences

    @cached_property
    def _mentions(self) -> dict[tuple[object, ...], Mention]:
        mentions: dict[tuple[object, ...], Mention] = {}
        for sentence in self._sentences:
            text = sentence.text.lower()
            for method, pattern in _METHODS.items():
                if not (found := pattern.search(text)):
                    continue
                general = _GENERAL.search(text) and not re.search(r"\bp ?[=<>] ?0?\.\d{3}", text)
                for nearness, scope in _scopes(sentence).items():
                    if general or nearness != Nearness.RULE:
                        mention = Mention(nearness, found[0], sentence.place(found.start()))
                        mentions.setdefault((method, nearness, scope), mention)
        return mentions

    def nearest(self, method: str, sentence: Sentence) -> Mention:
        for nearness, scope in _scopes(sentence).items():
            if mention := self._mentions.get((method, nearness, scope)):
                return mention
        return Mention(Nearness.NOWHERE)


def _scopes(sentence: Sentence) -> dict[Nearness, object]:
    return {
        Nearness.SENTENCE: (id(sentence.passage), sentence.start),
        Nearness.PARAGRAPH: id(sentence.passage),
        Nearness.RULE: None,
        Nearness.DOCUMENT: None,
    }
