"""Counts a reaction's atoms and charge, and finds the coefficients that would balance it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice, product
from math import gcd, lcm

from sympy import QQ
from sympy.polys.matrices import DomainMatrix

from .notation import BACKWARD, BOTH_WAYS, FORWARD
from .reactions import Reaction, Term
from .species import CHARGE, Composition, Species

_MOST_READINGS = 256
_MOST_SPECIES = 40
_ASCII_ARROWS = {FORWARD: "->", BOTH_WAYS: "<=>", BACKWARD: "<-", "=": "="}
_ELECTRON = Species("e-", "", ({CHARGE: Fraction(-1)},))


@dataclass(frozen=True)
class Tally:
    left: Composition
    right: Composition

    @property
    def excess(self) -> Composition:
        """Products minus reactants, for whatever is not conserved."""
        keys = sorted({*self.left, *self.right}, key=lambda key: (key == CHARGE, key))
        changes = {key: Fraction(self.right.get(key, 0) - self.left.get(key, 0)) for key in keys}
        return {key: change for key, change in changes.items() if change}

    def __str__(self) -> str:
        return "; ".join(
            f"{key}: {self._shown(self.left, key)} on the left, "
            f"{self._shown(self.right, key)} on the right"
            for key in self.excess
        )

    @staticmethod
    def _shown(side: Composition, key: str) -> str:
        amount = float(side.get(key, 0))
        return f"{amount:+.10g}" if key == CHARGE and amount else f"{amount:.10g}"


def tally(reaction: Reaction) -> Tally:
    """The count under the reading of its species that comes nearest to balancing."""
    return _count(reaction, _best_reading(reaction))


def _best_reading(reaction: Reaction) -> Sequence[Composition]:
    readings = list(islice(product(*(s.readings for s in reaction.species)), _MOST_READINGS))
    balanced = (reading for reading in readings if not _count(reaction, reading).excess)
    return next(balanced, readings[0]) if len(readings) > 1 else readings[0]


def _count(reaction: Reaction, reading: Sequence[Composition]) -> Tally:
    counted = Tally({}, {})
    for index, (term, composition) in enumerate(zip(reaction.terms, reading, strict=True)):
        side = counted.left if index < len(reaction.left) else counted.right
        for key, amount in composition.items():
            side[key] = side.get(key, 0) + term.coefficient * amount
    return counted


def is_rounding(reaction: Reaction, excess: Composition) -> bool:
    """Whether numbers given to two places or more, such as 0.33, can explain the excess."""

    def slack(text: str) -> float:
        return sum(0.5 * 10 ** -len(places) for places in re.findall(r"\.(\d{2,})", text))

    return all(
        abs(amount)
        <= sum(
            slack(term.written_coefficient) * abs(term.species.readings[0][key])
            + slack(term.species.formula) * term.coefficient
            for term in reaction.terms
            if term.species.readings[0].get(key)
        )
        for key, amount in excess.items()
    )


def rebalanced(reaction: Reaction) -> str | None:
    """The equation with coefficients that balance it, if there are any."""
    if len(reaction.terms) > _MOST_SPECIES:
        return None
    for coefficients in _solutions(reaction):
        if all(coefficient > 0 for coefficient in coefficients):
            terms = [Term(s, c) for s, c in zip(reaction.species, coefficients, strict=True)]
            return _written(terms[: len(reaction.left)], reaction, terms[len(reaction.left) :])
    return None


def with_electrons(reaction: Reaction, excess: Composition) -> str | None:
    """The half-reaction that is meant, if only the charge is out."""
    if set(excess) != {CHARGE} or not all(species.atoms for species in reaction.species):
        return None
    electrons = [Term(_ELECTRON, abs(excess[CHARGE]))]
    if excess[CHARGE] > 0:
        return _written(reaction.left, reaction, reaction.right + electrons)
    return _written(reaction.left + electrons, reaction, reaction.right)


def _solutions(reaction: Reaction) -> Iterator[list[Fraction]]:
    """Sets of coefficients that conserve everything. Changing just one comes first."""
    excess = _count(reaction, [s.readings[0] for s in reaction.species]).excess
    keys = sorted({key for species in reaction.species for key in species.readings[0]})
    columns = [
        [
            Fraction(s.readings[0].get(key, 0)) * (-1 if i < len(reaction.left) else 1)
            for key in keys
        ]
        for i, s in enumerate(reaction.species)
    ]
    given = [term.coefficient for term in reaction.terms]
    gap = [excess.get(key, 0) for key in keys]
    for index, column in enumerate(columns):
        step = next((g / c for g, c in zip(gap, column, strict=True) if c), None)
        if step and [step * c for c in column] == gap and step.denominator == 1:
            yield [*given[:index], given[index] - step, *given[index + 1 :]]
    rows = [[QQ(c.numerator, c.denominator) for c in row] for row in zip(*columns, strict=True)]
    space = DomainMatrix(rows, (len(keys), len(columns)), QQ).nullspace(divide_last=True)
    basis = [[Fraction(q.numerator, q.denominator) for q in row] for row in space.to_list()]
    for weights in islice(product(range(1, 13), repeat=len(basis)), 2000 if basis else 0):
        mix = [
            sum(map(Fraction.__mul__, row, weights), Fraction()) for row in zip(*basis, strict=True)
        ]
        scale = Fraction(lcm(*(m.denominator for m in mix)), gcd(*(m.numerator for m in mix)))
        yield [amount * scale for amount in mix]


def _written(left: list[Term], reaction: Reaction, right: list[Term]) -> str:
    def term(item: Term) -> str:
        amount = item.coefficient
        number = str(amount) if amount.denominator < 4 else f"{float(amount):.10g}"
        return item.species.written if amount == 1 else f"{number} {item.species.written}"

    sides = [" + ".join(map(term, side)) for side in (left, right)]
    return f" {_ASCII_ARROWS[reaction.arrow]} ".join(sides)
