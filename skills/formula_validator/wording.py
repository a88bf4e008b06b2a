"""What the words around a formula say about how it is meant."""

import re
from dataclasses import dataclass

from chelate.readers.prose import SENTENCE_END

_DENIED = re.compile(
    r"\b(?:false|wrong|incorrect|mistake|misconception|fallac|contradict|absurd|erroneous|naive"
    r"|naïve|whether|no solution|impossible|tempting|typo|misprint|common error|hallucinat"
    r"|remainder|o'clock|binary\)"
    r"|(?:not|n't|never) (?:true|hold|valid|correct|follow|the case|write|conclude|imply))"
    r"|错误|不成立|矛盾|无解|是否|余数",
    re.I,
)
_POSED_BEFORE = re.compile(
    r"\b(?:solv(?:e|ing)|solutions?|roots?|satisf\w+|such that|(?<!we )find|setting|equating"
    r"|suppose|assum\w+|requir\w+|condition|constraint|intersect\w*|equilibri\w+|curves?|locus)\b"
    r"|\b(?:if|when|where|unless)\s*$|求解|方程|若|如果|满足|假设",
    re.I,
)
_POSED_AFTER = re.compile(
    r"\b(?:solutions?|roots?|solved?|only (?:if|when|for|at)|for some|iff|at most|crossing)\b"
    r"|的解|解得|当且仅当"
)
_SPECIAL_CASE = re.compile(
    r"\b(?:small|neglect|ignor|(?:first|second|leading|lowest).order|approximat|vectors?\b"
    r"|perpendicular|orthogonal|uncorrelated)|很小|忽略|近似|向量",
    re.I,
)
_ASSERTED = re.compile(
    r"\b(?:identit(?:y|ies)(?! (?:matrix|map|element))|identically|for (?:all|every|any))\b"
    r"|\\forall|恒等式|对任意|对所有",
    re.I,
)
_REWRITES = re.compile(
    r"(?:^\W*(?:Simplify|Expand|Factor(?:i[sz])?)ing(?:,| gives| yields|, we (?:get|have|obtain))"
    r"|(?:化简|展开|因式分解)可?得)\W*$"
)
_CONCLUDES = re.compile(
    r"(?i)\b(?:then|so|thus|hence|therefore|gives|we (?:get|find|obtain))\b|则|所以|因此|[故得]"
)
_OTHER_ALGEBRA = re.compile(
    r"\b(?:[bp]?mod(?:ulo|ular)?|finite field|GF\(|Boolean|in binary|binary (?:arithmetic|addition)"
    r"|base[- ](?:\d|two)|octal|hexadecimal|characteristic \$?(?:p|\d|two)|tropical|max-plus|XOR"
    r"|quaternions?|floating.point|integer division|p\$?-adic|Ramanujan|zeta.function regul\w+)\b"
    r"|\\mathbb ?\{?(?:F|Z\}?[_/])|二进制|有限域|同余|布尔",
    re.I,
)
_MAY_NOT_COMMUTE = re.compile(r"matri[xc]|operator[s ]|commut|tensor|矩阵|算符|算子", re.I)
_POSITIVE = re.compile(r"positive|non-?negative|正数|正实数|非负", re.I)
_ALL_REALS = re.compile(r"(?:all|every|any) real|\\mathbb ?\{?R\}?(?![_^])|任意实数")
_ESTIMATED = re.compile(
    r"approximat(?:ion|ing|es)|estimat|Taylor|Stirling|Newton|Simpson|trapezoid|iterat|series"
    r"|-order|lineari|roughly|估计|近似",
    re.I,
)
_RESCALED = re.compile(r"\bscale\b|\b(?:thousand|million|billion|trillion)\b|比例尺|[万亿]", re.I)
_COMPLEX = re.compile(r"complex|imaginary|复数|虚数", re.I)


@dataclass(frozen=True)
class Wording:
    before: str = ""
    within: str = ""
    after: str = ""

    @property
    def is_absent(self) -> bool:
        """True for a formula that is given by itself, to be checked."""
        return not self.within

    @property
    def lead(self) -> str:
        """The formula's sentence, up to the formula."""
        return str(SENTENCE_END.split(f"{self.before} A")[-1][:-1])

    @property
    def tail(self) -> str:
        closed = self.within.rstrip().endswith(".") or self.after[:1].isupper()
        return "" if closed else str(SENTENCE_END.split(self.after)[0])

    def _in_sentence(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(f"{self.lead} {self.within} {self.tail}"))

    def _nearby(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(f"{self.before} {self.within} {self.after}"))

    @property
    def disowned(self) -> bool:
        """Whether it is asked, quoted as false, or in an arithmetic other than that of numbers."""
        asked = self.after.startswith(("?", "？"))
        return asked or self._in_sentence(_DENIED) or self._nearby(_OTHER_ALGEBRA)

    @property
    def posed(self) -> bool:
        """Whether it is an equation to solve, a condition, or true only in a special case."""
        return bool(
            _POSED_BEFORE.search(self.lead) or _POSED_AFTER.search(self.tail)
        ) or self._in_sentence(_SPECIAL_CASE)

    @property
    def asserted(self) -> bool:
        return self._in_sentence(_ASSERTED)

    @property
    def concludes(self) -> bool:
        return bool(_CONCLUDES.search(self.lead))

    @property
    def rewrites(self) -> bool:
        """Whether it is announced as an expression in another form, with no equation in hand."""
        in_hand = self._nearby(_POSED_BEFORE) or re.search(
            "=|[Ee]quation", self.before + self.after
        )
        return bool(_REWRITES.search(self.lead)) and not in_hand

    @property
    def may_not_commute(self) -> bool:
        return self._nearby(_MAY_NOT_COMMUTE)

    @property
    def positive(self) -> bool:
        return self._nearby(_POSITIVE)

    @property
    def all_reals(self) -> bool:
        return self._in_sentence(_ALL_REALS)

    @property
    def estimated(self) -> bool:
        return self._nearby(_ESTIMATED)

    @property
    def rescaled(self) -> bool:
        return self._in_sentence(_RESCALED)

    @property
    def complex(self) -> bool:
        return self._nearby(_COMPLEX)
