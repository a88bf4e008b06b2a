"""Finds reactions in text that `notation` has made plain."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import pairwise

from .notation import BACKWARD, BOTH_WAYS, FORWARD, VERB
from .species import CHARGE, Species, read_species, species_pattern, trim_brackets

_ARROWS = FORWARD + BOTH_WAYS + BACKWARD
_SPACE = r"[ ]{0,40}\n?[ ]{0,40}"
_COEFFICIENT = (
    r"(?:(?P<whole>\d) +(?=\d/))?(?P<coefficient>\d{1,3}/[1-9]\d?|\(\d{1,3}/[1-9]\d?\)"
    r"|\d{1,6}(?:\.\d{1,12})?)(?:[ *×]{0,4}|\n(?<=[ +]\d\n))"
)
_PARTICLE = r"(?P<particle>e(?:\^\{-\}|\^?-)?(?:\(aq\)|_aq)?|h(?:\^\{\+\}|\^?\+)|\*(?!\w))"
_ENDS = r"(?![A-Za-z\d_^'α-ω]|[-/][A-Za-z\d]|\([A-Za-z]{1,3}\))"
_ENERGY = re.compile(
    r"(?:h ?[νv]|γ(?!-)|Δ|heat|energy|light|sunlight|photons?|热量?|能量"
    r"|[\d.]{1,9} ?k(?:J|cal)(?:/mol)?|\d\.\d{2,4} V)(?![A-Za-z\d])"
)
_LOST_ELECTRONS = re.compile(r" ?- ?(?=\d{0,2} ?e(?![a-z]))")
_PLUS = rf"{_SPACE}(?:; *)?\+{_SPACE}"
_START = re.compile(r"(?<![A-Za-z\d_^\\/'])(?<!\d\.)(?:[\dA-Z(\[·*^]|[eh](?=[-+^ν ])|heat|energy)")
_CUT_BEFORE = re.compile(
    r"(?:\S \+\s{0,2}|\S\+ {0,2}|(?<![A-Za-z'])[mnxyz] |[a-zδ]\) ?(?<=[-+/].\) )|[^\Wα-ω]-|δ ?)\Z"
)
_CUT_AFTER = re.compile(r" {0,4}(?:\+|- ?\d* ?[A-Z][a-z]?[A-Z\d+^])|[_^(][^\s(]|/[A-Z\d]")


@dataclass(frozen=True)
class Term:
    species: Species
    coefficient: Fraction = Fraction(1)
    written_coefficient: str = ""


@dataclass
class Side:
    start: int
    end: int
    terms: list[Term] = field(default_factory=list)


@dataclass(frozen=True)
class Reaction:
    left: list[Term]
    right: list[Term]
    arrow: str
    conditions: str
    start: int
    written: str
    before: str
    after: str
    in_pathway: bool
    """Whether it is a step of a chain that names one species at a time: A → B → C."""
    in_words: bool
    """Whether a verb stands for the arrow, as in "H2 + Cl2 gives 2 HCl"."""

    @property
    def terms(self) -> list[Term]:
        return self.left + self.right

    @property
    def species(self) -> list[Species]:
        return [term.species for term in self.terms]

    @property
    def is_whole(self) -> bool:
        """False if a term is a name, such as glucose, or has a variable amount."""
        cut = _CUT_BEFORE.search(self.before) or _CUT_AFTER.match(self.after)
        return bool(self.left and self.right) and not cut


class _Grammar:
    def __init__(self, arrow: str, bonds: str, plus: str = _PLUS) -> None:
        self.plus = re.compile(plus)
        self.arrow = re.compile(
            rf"{_SPACE}(?:; *)?(?P<arrow>{arrow})(?:⟨(?P<conditions>[^⟩]*)⟩)?{_SPACE}"
        )
        self.term = re.compile(
            rf"(?:{_COEFFICIENT})?(?:[α-ω]-)?(?P<species>{species_pattern(bonds)}|{_PARTICLE}){_ENDS}"
        )

    def chains(self, text: str) -> Iterator[tuple[list[Side], list[re.Match[str]]]]:
        """Each row of sides joined by arrows. A side that cannot be read has no terms."""
        at = 0
        arrows = self.arrow.finditer(text)
        upcoming = next(arrows, None)
        while upcoming:
            start = _START.search(text, at, upcoming.start())
            first = self.side(text, start.start() if start else upcoming.start())
            if start and not (first.terms and self.arrow.match(text, first.end)):
                at = max(first.end, start.start() + 1)
                continue
            sides, joins = [first], []
            while join := self.arrow.match(text, sides[-1].end):
                joins.append(join)
                sides.append(self.side(text, join.end()))
            yield sides, joins
            at = sides[-1].end
            while upcoming and upcoming.start("arrow") < at:
                upcoming = next(arrows, None)

    def side(self, text: str, start: int) -> Side:
        side = Side(start, start)
        at, sign = start, 1
        while True:
            if energy := _ENERGY.match(text, at):
                side.end = energy.end()
            elif found := self._term(text, at):
                side.terms.append(replace(found[0], coefficient=sign * found[0].coefficient))
                side.end = found[1]
            else:
                return side
            lost = _LOST_ELECTRONS.match(text, side.end)
            if not (join := lost or self.plus.match(text, side.end)):
                return side
            at, sign = join.end(), -1 if lost else 1

    def _term(self, text: str, at: int) -> tuple[Term, int] | None:
        match = self.term.match(text, at)
        if match and match["formula"]:
            lead, length = trim_brackets(match["formula"])
            if lead:
                return None
            if length < len(match["formula"]):
                match = self.term.match(text, at, match.start("formula") + length)
        # In "H2+ O2" the sign is no charge, as nothing else joins the two.
        if match and match[0].endswith("+") and re.match(r" \d*[A-Z]", text[match.end() :][:5]):
            joined = self.term.match(text, match.end() + 1)
            if joined and match["charge"] == "+" and not joined["formula"].isalpha():
                match = self.term.match(text, at, match.end() - 1)
        if not match or not (species := _species(match)):
            return None
        written = match["coefficient"] or ""
        amount = Fraction(written.strip("()") or 1) + int(match["whole"] or 0)
        return Term(species, amount, written), match.end()


def _species(match: re.Match[str]) -> Species | None:
    if particle := match["particle"]:
        charge = {"e": -1, "h": 1, "*": 0}[particle[0]]
        return Species(particle, "", ({CHARGE: Fraction(charge)},))
    charge_text = match["charge"] or ""
    return read_species(match["species"], match["formula"], charge_text, bool(match["state"]))


# Where there is an arrow, an equals sign is a double bond.
_WITH_ARROW = _Grammar(f"[{_ARROWS}]", "-=≡#")
_WITH_EQUALS = _Grammar("={1,4}|═+", "-≡")
_WITH_VERB = _Grammar(VERB, "-≡", rf"{_PLUS}|\sand\s(?=[\dA-Z])")


def find_reactions(text: str) -> list[Reaction]:
    found = list(_reactions(_WITH_ARROW, text))
    rest = list(text)
    for reaction in found:
        rest[reaction.start : reaction.start + len(reaction.written)] = ";" * len(reaction.written)
    found += _reactions(_WITH_EQUALS, "".join(rest))
    # Without a plus sign, "CaCO3 gives CaO" is a sentence and no equation.
    spoken = _reactions(_WITH_VERB, "".join(rest))
    found += (r for r in spoken if r.left and r.right and len(r.terms) > 2 and _is_sum(r))
    return sorted(found, key=lambda reaction: reaction.start)


def _is_sum(reaction: Reaction) -> bool:
    return reaction.written.count("+") > sum(s.written.count("+") for s in reaction.species)


def _gained(side: Side, other: Side) -> list[Term]:
    """`Fe - 2e- → Fe2+` is counted as `Fe → Fe2+ + 2e-`."""
    lost = [replace(t, coefficient=-t.coefficient) for t in other.terms if t.coefficient < 0]
    return [term for term in side.terms if term.coefficient >= 0] + lost


def _reactions(grammar: _Grammar, text: str) -> Iterator[Reaction]:
    for sides, joins in grammar.chains(text):
        pathway = len(sides) > 2 and all(len(side.terms) <= 1 for side in sides)
        for (left, right), join in zip(pairwise(sides), joins, strict=True):
            if left.terms or right.terms:
                yield Reaction(
                    left=_gained(left, right),
                    right=_gained(right, left),
                    arrow=FORWARD if grammar is _WITH_VERB else join["arrow"][0].replace("═", "="),
                    conditions=join["conditions"] or "",
                    start=left.start if left.terms else join.start("arrow"),
                    written=text[left.start if left.terms else join.start("arrow") : right.end],
                    before=text[max(0, left.start - 30) : left.start],
                    after=text[right.end : right.end + 30],
                    in_pathway=pathway,
                    in_words=grammar is _WITH_VERB,
                )
