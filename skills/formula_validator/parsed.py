"""A formula's statements, and what they tell the formulas near it."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from .cursor import END, Reading, Unsupported
from .formulas import Formula
from .parser import Parser
from .sampling import Condition
from .tokens import Statement, Token, statements, tokenize
from .tree import Node

LONGEST = 20_000


class Parsed:
    def __init__(self, formula: Formula, declared: frozenset[str], variables: frozenset[str]):
        """`declared` names have units. `variables` are never taken for constants."""
        self.formula, self._declared, self._variables = formula, declared, variables

    @cached_property
    def _tokens(self) -> list[Token]:
        if len(self.formula.source) > LONGEST:
            return []
        return tokenize(self.formula.source, self._declared, plain=self.formula.plain)

    @cached_property
    def statements(self) -> list[Statement]:
        return statements(self._tokens)

    @cached_property
    def _factors(self) -> frozenset[str]:
        pairs = pairwise([*self._tokens, END])
        bare = {a.text for a, b in pairs if a.kind == "name" and b.text not in ("(", "[", "'", "_")}
        return self._declared | bare

    def reading(self, choices: Sequence[str] = ()) -> Reading:
        return Reading(self.formula.source, self._variables, self._factors, frozenset(choices))

    def tree(self, side: list[Token], *choices: str) -> Node | None:
        try:
            return Parser(side, self.reading(choices)).whole()
        except Unsupported:
            return None

    def name(self, statement: Statement) -> str | None:
        """The symbol that a statement opens with, if that is all of its first side."""
        first = self.tree(statement.sides[0])
        return first.text if first and first.op == "symbol" else None

    @cached_property
    def definitions(self) -> list[tuple[str, Node]]:
        """Each symbol that it gives a value or an expression."""
        return [
            (name, value)
            for statement in self.statements
            if all(relation.text in "=≈≡" for relation in statement.relations)
            and (name := self.name(statement))
            and (value := self.tree(statement.sides[-1], "units"))
            and name not in value.symbols
        ]

    @cached_property
    def solves_row_by_row(self) -> bool:
        """Whether its rows are equations in one symbol, of which only the last gives its value."""
        if len(self.statements) < 2 or "\\\\" not in self.formula.source:
            return False
        *rows, last = map(self.name, self.statements)
        names = {name for a, _, b in self.relations for name in a.symbols | b.symbols}
        return names == {last} and not any(rows)

    @cached_property
    def relations(self) -> list[Condition]:
        found = []
        for statement in self.statements:
            pairs = pairwise(map(self.tree, statement.sides))
            for (left, right), relation in zip(pairs, statement.relations, strict=True):
                if left and right:
                    found.append((left, relation.text, right))
        return found
