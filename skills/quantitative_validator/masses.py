"""Finds stated molar masses, and compares them with their formulas."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from chelate.readers.numerals import Numeral, readings

from .species import TABLE, Species, read_species, species_pattern, trim_brackets

MENTION = re.compile(r"mol|mass|weight|M[WwrR_]|M\(|FW|摩尔质量|分子质量|分子量|式量")
# Editions of the table of atomic weights differ by up to this share (germanium's do).
_TABLES_DIFFER = 4e-4

_NAME = (
    r"(?i:(?:relative )?(?:molar|molecular|formula) (?:mass|weight))"
    r"|M\.?W\.?|F\.?W\.?|M_?[rw]|(?:摩尔质量|相对分子质量|分子量|式量)"
)
_IS = r"\s*(?:(?:is|was|of|equals|about|approximately|[=:≈为是约]|\\approx)\s*){0,3}"
_UNIT = r"k?g\s*/\s*mol(?:e)?\b|k?g[\s·]*mol\s*(?:\^\{?)?-1|grams? per mole|克[/每]摩尔?|Da\b"
_VALUE = re.compile(
    rf"(?P<value>\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?|\d{{1,6}}(?:[.,]\d{{1,8}})?)\s*"
    rf"(?:(?P<unit>{_UNIT})|(?=[,;)，。；]|\.(?!\d)|\Z))"
)
_SPECIES = re.compile(rf"(?<![\w^\\·/-])(?<!\d\.){species_pattern('-=')}(?![A-Za-z\d_^])", re.A)
_AS_SYMBOL = re.compile(r"(?<![A-Za-z])M(?:_?[rw])?(?:\(|_)\Z")
_OF = re.compile(rf"(?:{_NAME})\s(?:of|for)\s(?:[a-z]+\s){{0,3}}(?:\(|[a-z]+,\s)?\Z")
# The formula then leaves out water, or the mass is only a share of the formula's.
_OF_ANOTHER = re.compile(r"(?i)(?:(?<![a-z])hydrated|hydrate of|equivalent (?:mass|weight) of) \Z")
_PART_OF = re.compile(r"(?: in| as|[A-Z\d] (?:and|\+)) \Z")
_THEN_IS = re.compile(rf"[),]?{_IS}")
_THEN_NAMED = re.compile(
    rf"\)?[\s,;(]*(?:(?:which|has|with|an?|的)\s*){{0,3}}(?:(?P<name>{_NAME})|M\b){_IS}|\s?\(|[,;]\s"
)


@dataclass(frozen=True)
class StatedMass:
    start: int
    species: Species
    written: str
    readings: list[Numeral]
    """In grams per mole. `18,015` has two."""

    @property
    def computed(self) -> float:
        return self._sum(self._weights())

    @property
    def is_right(self) -> bool:
        """Within the printed precision, from exact weights or from a classroom's rounded ones."""
        weights = self._weights()
        tables = [{a: round(w, places) for a, w in weights.items()} for places in (0, 1, 2)]
        tables[0]["Cl"] = 35.5
        sums = [Decimal(f"{self._sum(table):.9f}") for table in [weights, *tables]]
        return any(
            abs(float(stated) - self.computed) <= self.computed * _TABLES_DIFFER
            or any(map(stated.stands_for, sums))
            for stated in self.readings
        )

    def _weights(self) -> dict[str, float]:
        return {atom: TABLE.GetAtomicWeight(atom) for atom in sorted(self.species.atoms)}

    def _sum(self, weights: dict[str, float]) -> float:
        counts = self.species.readings[0]
        return sum(weight * float(counts.get(atom, 0)) for atom, weight in weights.items())


def find_masses(text: str) -> Iterator[StatedMass]:
    text = re.sub(r"(?<=M)_(?=[A-Z])", "(", text)
    for match in _SPECIES.finditer(text):
        start, formula, end = _bare(match)
        species = read_species(formula, formula, match["charge"] or "", False)
        if species and _has_one_mass(species) and (value := _value_for(text, start, end)):
            kilo = "e3" * (value["unit"] or "").startswith("k")
            mass = StatedMass(start, species, value[0].strip(), readings(value["value"] + kilo))
            if float(mass.readings[-1]) < 50 * mass.computed:  # Beyond that, it is a polymer's.
                yield mass


def _bare(match: re.Match[str]) -> tuple[int, str, int]:
    """The formula, and where it starts and ends, without the `M(...)` or brackets around it."""
    start, formula = match.start("formula"), match["formula"]
    if symbol := re.match(r"M[rw]?\(|\((?=[^()]*\)$)", formula):
        start, formula = start + symbol.end(), formula[symbol.end() :]
    lead, length = trim_brackets(formula)
    end = match.end() if length == len(formula) else start + length
    return start + lead, formula[lead:length], end


def _has_one_mass(species: Species) -> bool:
    """PS and PVC are the names of polymers, and a lone N may be meant as N2."""
    element = len(species.formula) == 2 and species.formula.istitle()
    return not species.is_generic and (species.is_unmistakable or species.is_familiar or element)


def _value_for(text: str, start: int, end: int) -> re.Match[str] | None:
    before = text[max(0, start - 80) : start]
    if _OF_ANOTHER.search(before):
        return None
    named = bool(_OF.search(before))
    link = (_THEN_IS if named or _AS_SYMBOL.search(before) else _THEN_NAMED).match(text, end)
    if not link or not (value := _VALUE.match(text, link.end())):
        return None
    if named or link.groupdict().get("name"):
        return value
    # "Carbon in CO2 (12 g/mol)" gives the mass of a part, and a bare dalton may be monoisotopic.
    part = _PART_OF.search(before)
    return value if value["unit"] not in (None, "Da") and not part else None
