"""One chemical species: how it is written, and the atoms and charge that it may stand for."""

import re
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from rdkit import Chem

TABLE = Chem.GetPeriodicTable()
ELEMENTS = frozenset(TABLE.GetElementSymbol(number) for number in range(1, 119))
CHARGE = "charge"
Composition = dict[str, Fraction]
"""How much there is of each element, of each group such as R or Ph, and of `CHARGE`."""

_CLUSTERING = frozenset({"H", "C", "N", "O", "F", "P", "S", "Cl", "Br", "I", "Se", "Te"})
_GROUPS = {"Me", "Et", "Ph", "Bu", "Bn", "Bz", "Cp", "Ln", "Nu", "Tf", *"ADEGJLMQRTXZ"}
_ATOM = "|".join(sorted(ELEMENTS | _GROUPS, key=lambda symbol: (-len(symbol), symbol)))
_COUNT = r"\d{1,5}(?:\.\d{1,6})?"
_ISOTOPE = r"\^\{\d{1,3}\}\d{0,3}"
_STATE = (
    r"\((?:aq|s|l|g|c|cr|am|ads?|sol|soln|liq|gas|solid|liquid|org|conc\.?|dil\.?|graphite|diamond"
    r"|[浓稀])(?:, ?[\w .]{1,20})?\)|_(?:aq|ads?|s|l|g)\b"
)
_OPENS = rf"(?:[(\[]{{0,3}}(?:{_ISOTOPE})?(?:{_ATOM}))"


def species_pattern(bonds: str) -> str:
    """`bonds` are the characters that may join atoms, as in `CH2=CH2`."""
    unit = rf"{_OPENS}'{{0,2}}(?:{_COUNT})?(?:[)\]](?:{_COUNT})?){{0,3}}"
    adduct = rf"(?: ?[·*] ?(?:(?:{_COUNT}|\d/\d) ?)?|\.(?=[\d.]{{0,5}}H2O)[\d.]{{0,5}})(?={_OPENS})"
    return (
        rf"[·*]?(?P<formula>(?>{unit}(?:(?:[{bonds}]|{adduct})?{unit}){{0,60}}))"
        r"(?:\^\{?[*·]\}?|[*·])?"
        r"(?P<charge>\^\{·?(?:\d{0,2}[-+]|[-+]\d|\+{2,3}|-{2,3}|0)·?\}|\^\(\d?[-+]\)|\(\d?[-+]\)"
        r"|\^\d{0,2}[-+]\^?|\^[-+]\d"
        # A sign that another species follows at once is the plus between them.
        rf"|(?: [2-4](?=[-+](?:\s|$|\()))?(?:\+{{1,3}}|-{{1,3}})(?={_STATE}|\+|(?![\w(\[]|\^\{{))"
        r"|-[2-4]\b|\+[2-7](?= *(?:[-+=→⇌←]|$)|\(aq))?"
        rf"·?(?P<state> ?(?:{_STATE}))?(?: ?[↑↓]| [v^](?= |$))?"
    )


_PART = re.compile(rf"({_ISOTOPE})?({_ATOM})('*)({_COUNT})?|([(\[])|[)\]]({_COUNT})?")
_HYDRATE_STOP = re.compile(r"\.(?=(?:0\.5|\d{0,2})H2O)")
# Acetyl, tosyl, aryl and propyl share their symbols with elements.
_ABBREVIATION = re.compile(r"Ac|Ts|Ar(?=[-A-Z])|(?<=[A-Z-])Ar|Pr(?=OH|Br\b|Cl\b)")
_NUMERALS = ["I", "II", "III", "IV", "V", "VI", "VII"]
_OXIDATION_STATE = re.compile(rf"\(({'|'.join(_NUMERALS)})\)")
_FAMILIAR = re.compile(
    r"[HNOFI]2|O3|S8|P4|CO|NO|OH|HO|HF|HI|HCN|KOH|KI|KF|KCN|HCHO|HCOOH|HOCN|HONO|COS|KSCN"
)


@dataclass(frozen=True)
class Species:
    written: str
    formula: str
    readings: tuple[Composition, ...]
    """The likeliest first. Plain text cannot tell oxide from superoxide in `O2-`."""
    has_state: bool = False

    @property
    def atoms(self) -> frozenset[str]:
        return frozenset(self.readings[0]) - {CHARGE}

    @property
    def is_generic(self) -> bool:
        """Whether it holds an isotope's label, an oxidation state or a group such as Ph."""
        shorthand = _ABBREVIATION.search(self.formula) or _OXIDATION_STATE.search(self.formula)
        return bool(self.atoms - ELEMENTS or shorthand)

    @property
    def is_lone_atom(self) -> bool:
        return sum(self.readings[0][atom] for atom in self.atoms) <= 1

    @property
    def is_organic(self) -> bool:
        return self.readings[0].get("C", 0) >= 2 and "H" in self.atoms

    @property
    def is_familiar(self) -> bool:
        return bool(_FAMILIAR.fullmatch(self.formula))

    @property
    def is_unmistakable(self) -> bool:
        """Whether it could hardly be a variable or an acronym, as `S_2`, `PC1` and `PS` could."""
        if self.is_generic:
            return False
        if self.has_state:
            return True
        charged = bool(self.readings[0].get(CHARGE))
        if not self.atoms:
            return charged
        if re.search("[a-z]", self.formula):
            return charged or not (self.is_lone_atom or re.fullmatch("[A-Z]{3,}s", self.formula))
        if re.fullmatch(r"[A-Z]{2,}\d+", self.formula) and not charged:  # PC2, HSP70, but HNO3.
            return bool(re.search(r"(?:[OH][2-4]|[FI][2-7]|[CF]S2|N3)$", self.formula))
        counted = re.search(r"[2-9]|\d\d", self.formula)
        return len(self.atoms) > 1 and (charged or bool(counted))


@lru_cache(maxsize=4096)
def read_species(written: str, formula: str, charge: str, has_state: bool) -> Species | None:
    readings = tuple(
        {**atoms, CHARGE: Fraction(amount)}
        for body, amount in _charges(formula, charge)
        for spelling in dict.fromkeys([_HYDRATE_STOP.sub("·", body, count=1), body])
        if (atoms := _atoms(spelling))
    )
    return Species(written, formula, readings, has_state) if readings else None


def _charges(formula: str, charge: str) -> list[tuple[str, int]]:
    """The ways to divide an ion's last digits between a subscript and its charge."""
    if state := _OXIDATION_STATE.search(formula):
        return [(formula.replace(state[0], ""), _NUMERALS.index(state[1]) + 1)]
    sign = -1 if "-" in charge else 1
    size = re.search(r"\d+", charge)
    as_written = (formula, sign * (int(size[0]) if size else charge.count("+") + charge.count("-")))
    last = re.search(r"(\d*)([2-9])$", formula)
    if charge not in ("+", "-") or not last:
        return [as_written]
    stem = formula[:-1]
    split = (stem, sign * int(last[2]))
    if stem.endswith("]") or (stem in ELEMENTS and stem not in _CLUSTERING):
        return [split]
    if last[1]:
        return [as_written, split] if last[1] == "1" else [split, as_written]
    if stem in ELEMENTS:
        return [split, as_written] if formula in ("O2", "S2", "Se2", "P3") else [as_written, split]
    has_metal = set(re.findall("[A-Z][a-z]?", stem)) - _CLUSTERING
    return [as_written, split] if has_metal and sign > 0 else [as_written]


def _atoms(formula: str) -> Composition | None:
    total: Composition = defaultdict(Fraction)
    for part in re.split("[·*]", formula.replace(" ", "")):
        lead = re.match(rf"\d/[1-9]|{_COUNT}", part)
        if (atoms := _bracketed(part)) is None:
            return None
        for atom, count in atoms.items():
            total[atom] += count * Fraction(lead[0] if lead else 1)
    return dict(total) if all(total.values()) else None


def _bracketed(formula: str) -> Composition | None:
    stack: list[Composition] = [defaultdict(Fraction)]
    for isotope, atom, primes, count, opening, times in _PART.findall(formula):
        if atom:
            stack[-1][isotope.partition("}")[0][2:] + atom + primes] += Fraction(count or 1)
        elif opening:
            stack.append(defaultdict(Fraction))
        elif len(stack) == 1:
            return None
        else:
            for inner, amount in stack.pop().items():
                stack[-1][inner] += amount * Fraction(times or 1)
    return stack[0] if len(stack) == 1 else None


def trim_brackets(formula: str) -> tuple[int, int]:
    """The span of `formula` without the sentence's own brackets, as in `(H2` or `H2O)`."""
    depth = 0
    for index, character in enumerate(formula):
        depth += (character in "([") - (character in ")]")
        if depth < 0:
            return 0, index
    return (1 if depth and formula[0] in "([" else 0), len(formula)
