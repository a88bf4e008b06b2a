"""Takes each step of a formula through the layers, under every reading of its notation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise

from .arithmetic import check_arithmetic
from .cursor import Malformed, Reading, Unsupported
from .declarations import Declarations
from .dimensions import check_dimensions
from .formulas import Formula
from .identities import Setting, check_identity
from .implications import check_implication
from .matrices import check_properties
from .numeric import MOST_DIGITS, TooLarge, Undefined
from .parser import Parser
from .sampling import INEQUALITIES, Condition
from .tokens import Statement, Token, statements, tokenize
from .tree import CALCULUS, Node
from .verdict import IDLE, Verdict

LONGEST = 20_000
_EQUALITIES = ("=", "≈")


@dataclass(frozen=True)
class Step:
    verdict: Verdict
    written: str
    offset: int
    number: int | None = None
    """Its position in a chain of several."""


class Parsed:
    """A formula's statements, and the trees of their sides."""

    def __init__(
        self, formula: Formula, declared: frozenset[str], variables: frozenset[str]
    ) -> None:
        self.formula, self._declared, self._variables = formula, declared, variables

    @cached_property
    def _tokens(self) -> list[Token]:
        source = self.formula.source
        return (
            tokenize(source, self._declared, plain=self.formula.plain)
            if len(source) <= LONGEST
            else []
        )

    @cached_property
    def statements(self) -> list[Statement]:
        return statements(self._tokens)

    @cached_property
    def _factors(self) -> frozenset[str]:
        pairs = pairwise([*self._tokens, Token("mark", "", 0, 0)])
        bare = {a.text for a, b in pairs if a.kind == "name" and b.text not in ("(", "[", "'", "_")}
        return self._declared | bare

    def reading(self, choices: Sequence[str] = ()) -> Reading:
        return Reading(self.formula.source, self._variables, self._factors, frozenset(choices))

    def tree(self, side: list[Token], choices: Sequence[str] = ("units",)) -> Node | None:
        try:
            return Parser(side, self.reading(choices)).whole()
        except Unsupported:
            return None

    @cached_property
    def definitions(self) -> list[tuple[str, Node]]:
        """Each symbol that it gives a value or an expression."""
        found = []
        for statement in self.statements:
            if statement.relations and all(r.text in "=≈≡" for r in statement.relations):
                name, value = self.tree(statement.sides[0]), self.tree(statement.sides[-1])
                if name and value and name.op == "symbol" and name.text not in value.symbols:
                    found.append((name.text, value))
        return found

    @cached_property
    def relations(self) -> list[Condition]:
        return [
            (left, relation.text, right)
            for statement in self.statements
            for (left, right), relation in zip(
                pairwise(self.tree(side, ()) for side in statement.sides),
                statement.relations,
                strict=True,
            )
            if left and right
        ]


class Judge:
    def __init__(self, parsed: Parsed, neighbours: Sequence[Parsed], units: Declarations) -> None:
        self.parsed, self.formula = parsed, parsed.formula
        self.nearby, self.units = [parsed, *neighbours], units
        self.standalone = self.formula.passage is None

    def chains(self) -> Iterator[list[Step]]:
        """The steps of each statement, up to its first wrong one."""
        if self.standalone and not self.parsed.statements:
            yield [Step(Verdict("wrong", "parse", "there is no formula"), "", 0)]
        before: Statement | None = None
        for statement in self.parsed.statements:
            steps = []
            for step in self._steps(statement, before):
                steps.append(replace(step, verdict=self._tempered(step.verdict)))
                if steps[-1].verdict.state == "wrong":
                    break
            yield steps
            before = statement

    def _tempered(self, verdict: Verdict) -> Verdict:
        formula = self.formula
        if formula.may_be_label and verdict.state != "holds":
            return IDLE
        if verdict.state == "wrong" and (formula.may_be_cut or formula.wording.disowned):
            return replace(verdict, state="suspect")
        return verdict

    def _steps(self, statement: Statement, before: Statement | None) -> Iterator[Step]:
        sides = statement.sides
        if self.standalone and len(sides) == 1:
            yield self._step(self._link(sides, "", statement), sides)
        for index, relation in enumerate(statement.relations):
            pair = sides[index : index + 2]
            verdict = self._link(pair, relation.text, statement)
            if (
                statement.follows
                and before
                and not index
                and verdict.state not in ("holds", "wrong")
            ):
                verdict = self._follows(before, statement) or verdict
            step = self._step(verdict, [pair[0], [relation], pair[1]])
            yield replace(step, offset=relation.start, number=index + 1 if len(sides) > 2 else None)
        if "matrix}" in self.formula.source and (matrix := self.parsed.tree(sides[-1])):
            name = self.parsed.tree(sides[0])
            if (matrix.has("matrix") and not matrix.has("call")) or matrix.op == "matrix":
                symbol = name.text if name and name.op == "symbol" else None
                try:
                    for verdict in check_properties(symbol, matrix, self.formula.wording):
                        yield self._step(verdict, sides)
                except Undefined:
                    yield self._step(
                        Verdict("doubtful", "numeric", "the matrix has no value"), sides
                    )

    def _step(self, verdict: Verdict, parts: list[list[Token]]) -> Step:
        tokens = [token for part in parts for token in part]
        return Step(verdict, self.formula.source[tokens[0].start : tokens[-1].end], tokens[0].start)

    def _follows(self, before: Statement, statement: Statement) -> Verdict | None:
        if (
            any(r.text != "=" for r in before.relations + statement.relations)
            or not before.relations
        ):
            return None
        a, b, c, d = (
            self.parsed.tree(s, ())
            for s in [before.sides[0], before.sides[-1], *statement.sides[:2]]
        )
        return check_implication((a, b), (c, d)) if a and b and c and d else None

    def _link(self, sides: list[list[Token]], relation: str, statement: Statement) -> Verdict:
        """The verdict under the usual reading, unless another makes the step hold."""
        if (
            relation
            and relation not in _EQUALITIES
            and min(map(len, sides)) == 1
            and len(self.parsed.statements) > 1
        ):
            return IDLE  # A condition, such as x > 0.
        usual = self.parsed.reading()
        verdict = self._read(sides, relation, statement, usual)
        alternatives = sorted(usual.met)[:5]
        for size in range(1, 3):
            for choices in combinations(alternatives, size):
                if verdict.state in ("holds", "idle"):
                    return verdict
                other = self._read(sides, relation, statement, self.parsed.reading(choices))
                # Letters that are units in 9.8 m/s * 2 s make an equation into arithmetic.
                decisive = choices == ("units",) and verdict.state in ("open", "suspect")
                if other.state == "holds" or (
                    decisive
                    and (other.state == "idle" or self.formula.plain or other.layer != "dimensions")
                ):
                    verdict = other
        return verdict

    def _read(
        self, sides: list[list[Token]], relation: str, statement: Statement, reading: Reading
    ) -> Verdict:
        try:
            trees = [Parser(side, reading).whole() for side in sides]
        except Malformed as problem:
            return Verdict("wrong" if self.standalone else "open", "parse", str(problem))
        except Unsupported as problem:
            return Verdict("open", "parse", str(problem))
        if relation not in _EQUALITIES:
            return self._dimensions(trees) if relation != "∼" else Verdict("open")
        try:
            return self._equality(*trees, relation=relation, statement=statement)
        except TooLarge:
            return Verdict(
                "doubtful",
                "numeric",
                f"it holds a number of over {MOST_DIGITS:,} digits, or too long a sum",
            )
        except Undefined:
            return Verdict("suspect", "numeric", "no value could be found for it")

    def _equality(self, left: Node, right: Node, *, relation: str, statement: Statement) -> Verdict:
        wording = self.formula.wording
        if not (
            left.symbols
            or right.symbols
            or (left.has("integral") and not left.args[1:] and left.op == "integral")
        ):
            verdict = check_arithmetic(left, right, relation, wording)
            assigned = left.op == "constant" and (verdict.state == "suspect" or right.has("unit"))
            return IDLE if assigned else verdict
        if (
            left.op == "symbol"
            and not right.symbols
            and not (self.standalone and right.has("unit"))
        ):
            return IDLE
        identity = Verdict("open")
        if relation == "=":
            identity = check_identity(left, right, self._setting(left, right, statement))
        if identity.state == "holds" and not self.standalone:
            return identity
        dimensions = self._dimensions([left, right])
        if dimensions.state == "wrong":
            return dimensions
        if identity.state == "holds":
            return identity
        if given := self._with_given_values(left, right, relation, statement):
            return given
        if identity.state == "open" or (
            identity.state == "suspect"
            and len(statement.sides) == 2
            and dimensions.state == "holds"
        ):
            return dimensions
        return identity

    def _setting(self, left: Node, right: Node, statement: Statement) -> Setting:
        names = left.symbols | right.symbols
        if not (
            left.symbols <= right.symbols or right.symbols <= left.symbols or left.has(*CALCULUS)
        ):
            return Setting(self.formula.wording)
        relations = [relation for parsed in self.nearby for relation in parsed.relations]
        conditions = [relation for relation in relations if relation[1] in INEQUALITIES]
        # Given p + q = 1, a step may turn p(p + q) into p(2 - p - q).
        tied = any(
            sign == "=" and a.symbols != b.symbols and (a.symbols | b.symbols) <= names
            for a, sign, b in relations
        )
        derived = len(statement.sides) > 2 and not tied
        return Setting(
            self.formula.wording, conditions, derived, self.standalone and not self.units.names
        )

    def _dimensions(self, sides: list[Node]) -> Verdict:
        index = self.formula.index
        asked: list[str] = []

        def unit_for(name: str):  # type: ignore[no-untyped-def]
            asked.append(name)
            return self.units.unit(name, index)

        # A bare number, as in x^2 = 4, is in whatever unit the other side is.
        measured = [side for side in sides if side.symbols or side.has("unit")]
        if not any(side.symbols for side in sides):
            return Verdict("open")
        verdict = check_dimensions(measured, unit_for)
        if verdict.state == "holds" and len(measured) == 1 and not measured[0].has("add", "call"):
            return IDLE if measured[0].op == "symbol" else Verdict("open")
        if verdict.state == "wrong" and not all(self.units.is_firm(name, index) for name in asked):
            why = f"{verdict.message}, if the units declared elsewhere apply here"
            return replace(verdict, state="doubtful", message=why)
        return verdict

    def _with_given_values(
        self, left: Node, right: Node, relation: str, statement: Statement
    ) -> Verdict | None:
        """The step once the values that the text gives are put in."""
        if left.op == "symbol" or not (left.is_explicit or "bold" in str(left)):
            return None
        names = left.symbols | right.symbols
        options: dict[str, set[Node]] = {}
        for parsed in self.nearby:
            for name, value in parsed.definitions:
                if name in names:
                    options.setdefault(name, set()).add(value)
        values = {name: next(iter(found)) for name, found in options.items() if len(found) == 1}
        if not values:
            return None
        new_left, new_right = left.substitute(values), right.substitute(values)
        if new_left.symbols or new_right.symbols:
            verdict = check_identity(new_left, new_right, Setting(self.formula.wording))
            return verdict if verdict.state == "holds" else None
        if any(node.op in CALCULUS and node.text in values for node in left.walk()):
            return None
        try:
            verdict = check_arithmetic(new_left, new_right, relation, self.formula.wording)
        except Undefined:
            return None
        if verdict.state in ("holds", "idle"):
            return verdict if verdict.state == "holds" else None
        # "x = 1 is no root of x^2 = 2" is not a worked result, but "F = ma = 7 N" is.
        worked = (
            len(statement.sides) > 2 or new_left.has("matrix")
        ) and not self.formula.wording.posed
        if not worked or (re.fullmatch(r"0", str(right)) and not new_left.has("matrix")):
            return None
        given = ", ".join(
            f"{name} = {value}" for name, value in sorted(values.items()) if not value.has("matrix")
        )
        return replace(verdict, message=f"with {given}, {verdict.message}") if given else verdict
