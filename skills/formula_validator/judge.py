"""Takes each step of a formula through the layers, under every reading of its notation."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, islice

from chelate.readers.units import Unit

from .arithmetic import check_arithmetic, check_inequality
from .cursor import Malformed, Reading, Unsupported
from .declarations import Declarations
from .dimensions import check_dimensions
from .functions import applied
from .identities import Setting, check_identity, is_comparable
from .implications import check_implication, check_subject
from .matrices import check_properties
from .numeric import MOST_DIGITS, TooLarge, Undefined
from .parsed import Parsed
from .parser import Parser
from .sampling import INEQUALITIES, samples
from .slips import is_to_solve
from .tokens import Statement, Token
from .tree import CALCULUS, Node, apply, number
from .verdict import IDLE, OPEN, Verdict

_EQUALITIES = ("=", "≈")


@dataclass(frozen=True)
class Step:
    verdict: Verdict
    written: str
    offset: int = 0
    number: int | None = None
    """Its position in a chain of several."""


class Judge:
    def __init__(self, parsed: Parsed, neighbours: Sequence[Parsed], units: Declarations) -> None:
        self.parsed, self.formula = parsed, parsed.formula
        self.nearby, self.units = [parsed, *neighbours], units
        self.standalone = self.formula.passage is None

    def chains(self) -> list[list[Step]]:
        """The steps of each statement, up to its first wrong one."""
        statements = self.parsed.statements
        if self.standalone and not statements:
            return [[Step(Verdict("wrong", "parse", "there is no formula"), "")]]
        chains: list[list[Step]] = []
        for before, statement in zip([None, *statements], statements, strict=False):
            premise = before if statement.follows or self.parsed.solves_row_by_row else None
            steps = []
            for step in self._steps(statement, premise):
                steps.append(replace(step, verdict=self._tempered(step.verdict)))
                if steps[-1].verdict.state == "wrong":
                    break
            # Neither a premise nor the f(x) of f(x) = ... = ... is a claim left undecided.
            if premise and steps and steps[0].verdict.is_decided:
                chains[-1] = [step for step in chains[-1] if step.verdict.state != "open"]
            worked_out = any(step.verdict.is_decided for step in steps[1:])
            if worked_out and steps[0].verdict.state == "open" and self.parsed.name(statement):
                del steps[0]
            chains.append(steps)
        return chains

    def _tempered(self, verdict: Verdict) -> Verdict:
        formula = self.formula
        if formula.displayed and formula.may_be_cut and verdict.state == "idle":
            return OPEN  # All that can be read of an integral in a PDF may be `dx = 1`.
        if formula.may_be_label and verdict.state != "holds":
            return IDLE
        if verdict.state == "wrong" and (formula.may_be_cut or formula.wording.disowned):
            return replace(verdict, state="suspect")
        return verdict

    def _steps(self, statement: Statement, premise: Statement | None) -> Iterator[Step]:
        sides = statement.sides
        if self.standalone and len(sides) == 1:
            yield self._step(self._link(sides, "", statement), sides)
        for index, relation in enumerate(statement.relations):
            left, right = sides[index : index + 2]
            verdict = self._link([left, right], relation.text, statement)
            if premise and not index and verdict.state != "wrong":
                implied = self._implication(premise, statement)
                verdict = (
                    implied
                    if implied and (implied.is_decided or not verdict.is_decided)
                    else verdict
                )
            step = self._step(verdict, [left, [relation], right])
            yield replace(step, offset=relation.start, number=index + 1 if len(sides) > 2 else None)
        if any(token.kind == "begin" for token in sides[-1]):
            yield from (self._step(verdict, sides) for verdict in self._properties(statement))

    def _properties(self, statement: Statement) -> Iterator[Verdict]:
        matrix = self.parsed.tree(statement.sides[-1])
        if matrix and matrix.has("matrix"):
            try:
                name = self.parsed.name(statement)
                yield from check_properties(name, matrix, self.formula.wording)
            except Undefined:
                yield Verdict("doubtful", "numeric", "no value could be found for the matrix")

    def _step(self, verdict: Verdict, parts: list[list[Token]]) -> Step:
        tokens = [token for part in parts for token in part]
        return Step(verdict, self.formula.source[tokens[0].start : tokens[-1].end], tokens[0].start)

    def _implication(self, before: Statement, statement: Statement) -> Verdict | None:
        signs = {relation.text for relation in before.relations + statement.relations}
        if signs != {"="} or not before.relations:
            return None
        sides = [before.sides[0], before.sides[-1], *statement.sides[:2]]
        a, b, c, d = map(self.parsed.tree, sides)
        if not (a and b and c and d):
            return None
        misnamed = check_subject((a, b), (c, d), self.parsed.definitions)
        return misnamed or check_implication((a, b), (c, d))

    def _link(self, sides: list[list[Token]], relation: str, statement: Statement) -> Verdict:
        """The verdict under the usual reading, unless another makes the step hold."""
        bounds_a_symbol = relation not in _EQUALITIES and min(map(len, sides)) == 1
        if bounds_a_symbol and len(self.parsed.statements) > 1:
            return IDLE  # A condition, such as x > 0.
        usual = self.parsed.reading()
        verdict = self._read(sides, relation, statement, usual)
        alternatives = sorted(usual.met)
        for choices in [*combinations(alternatives, 1), *combinations(alternatives, 2)]:
            if verdict.state in ("holds", "idle"):
                break
            other = self._read(sides, relation, statement, self.parsed.reading(choices))
            # Taking letters for units makes 9.8 m/s * 2 s arithmetic, but 2 m = 3 g is algebra.
            as_units = choices == ("units",) and verdict.state in ("open", "suspect")
            believable = self.formula.plain or other.layer != "dimensions"
            if other.state == "holds" or (as_units and believable):
                verdict = other
        return verdict

    def _read(
        self, sides: list[list[Token]], relation: str, statement: Statement, reading: Reading
    ) -> Verdict:
        try:
            trees = [Parser(side, reading).whole() for side in sides]
            if relation in _EQUALITIES:
                return self._equality(trees[0], trees[1], relation, len(statement.sides) > 2)
            if relation in INEQUALITIES and self._compares_values(trees, statement):
                return check_inequality(trees[0], relation, trees[1], self.formula.wording)
            return OPEN if relation == "∼" else self._dimensions(trees)
        except Unsupported as problem:
            broken = self.standalone and isinstance(problem, Malformed)
            return Verdict("wrong" if broken else "open", "parse", str(problem))
        except TooLarge:
            why = f"it holds a number of over {MOST_DIGITS:,} digits, or too long a sum"
            return Verdict("doubtful", "numeric", why)
        except Undefined:
            return Verdict("suspect", "numeric", "no value could be found for it")

    def _compares_values(self, sides: list[Node], statement: Statement) -> bool:
        """False for a ranking or versions, as in 2.10 > 2.9, and for a table's "0.31 <0.001"."""
        if not all(side.is_closed for side in sides):
            return False
        valued = any(relation.text == "=" for relation in statement.relations)
        computed = any(side.op != "number" for side in sides)
        return self.standalone or (not self.formula.typed and (valued or computed))

    def _equality(self, left: Node, right: Node, relation: str, in_chain: bool) -> Verdict:
        if left == right and left.op == "symbol" and not self.standalone:
            return IDLE  # A keyword argument, as in axis=axis.
        if worked := self._function_value(left, right, relation):
            return worked
        if left.is_closed and right.is_closed:
            verdict = check_arithmetic(left, right, relation, self.formula.wording)
            assigned = left.op == "constant" and (verdict.state == "suspect" or right.has("unit"))
            return IDLE if assigned else verdict
        if left.op == "symbol" and right.is_closed and not (self.standalone and right.has("unit")):
            return IDLE
        identity = OPEN
        if relation == "=" and is_comparable(left, right):
            identity = check_identity(left, right, self._setting(left, right, in_chain))
        dimensions = self._dimensions([left, right])
        # An identity holds whatever its letters mean elsewhere in the document.
        if dimensions.state == "wrong" and (self.standalone or identity.state != "holds"):
            return dimensions
        if identity.state == "holds":
            return identity
        if given := self._with_given_values(left, right, relation, in_chain):
            return given
        law = identity.state == "suspect" and dimensions.state == "holds" and not in_chain
        return dimensions if law or identity.state == "open" else identity

    def _function_value(self, left: Node, right: Node, relation: str) -> Verdict | None:
        """`f(3) = 10` or `f'(x) = 2x`, where the text has said what f(x) is."""
        wording = self.formula.wording
        value = applied(left, self.nearby)
        if value is None or right.symbols != value.symbols or wording.posed:
            return None
        try:
            if value.is_closed:
                verdict = check_arithmetic(value, right, relation, wording)
            else:
                verdict = check_identity(value, right, Setting(wording))
        except Undefined:
            return None
        # f(1) may be set apart as a base case, f(30) be in degrees, and `log` be to base 10.
        in_doubt = value.is_closed and (value.has("call") or not wording.concludes)
        if verdict.state == "wrong" and in_doubt:
            return replace(verdict, state="suspect")
        return verdict if verdict.is_decided else None

    def _setting(self, left: Node, right: Node, in_chain: bool) -> Setting:
        names = left.symbols | right.symbols
        relations = [relation for parsed in self.nearby for relation in parsed.relations]
        # Given p + q = 1, a step may turn p(p + q) into p(2 - p - q).
        tied = any(
            sign == "=" and a.symbols != b.symbols and (a.symbols | b.symbols) <= names
            for a, sign, b in relations
        )
        wording, derived = self.formula.wording, in_chain and not tied
        announced = wording.rewrites and len(self.nearby) == 1 and not is_to_solve(left, right)
        return Setting(
            wording,
            conditions=[relation for relation in relations if relation[1] in INEQUALITIES],
            derived=derived,
            standalone=self.standalone and not self.units.names,
            rewritten=announced or (derived and self._is_derivation),
        )

    @cached_property
    def _is_derivation(self) -> bool:
        """Whether its first step with symbols on both sides is an identity."""
        for a, sign, b in self.parsed.relations:
            if sign == "=" and a.symbols and b.symbols and is_comparable(a, b):
                algebraic = not (a.has(*CALCULUS) or b.has(*CALCULUS))
                return algebraic and all(s.agrees for s in islice(samples(a, b), 2))
        return False

    def _dimensions(self, sides: list[Node]) -> Verdict:
        index = self.formula.index
        asked: set[str] = set()

        def unit_for(name: str) -> Unit | None:
            asked.add(name)
            return self.units.unit(name, index)

        if not any(side.symbols for side in sides):
            return OPEN
        # A bare number, as in x^2 = 4, is in whatever unit the other side is.
        measured = [side for side in sides if side.symbols or side.has("unit")]
        verdict = check_dimensions(measured, unit_for)
        if verdict.state == "holds" and len(measured) == 1 and not measured[0].has("add", "call"):
            return IDLE if measured[0].op == "symbol" else OPEN
        if verdict.state == "wrong" and not self.units.are_firm(asked, index):
            why = f"{verdict.message}, if the units declared elsewhere apply here"
            return replace(verdict, state="open", message=why)
        return verdict

    def _given(self, names: frozenset[str]) -> dict[str, Node]:
        """The names to which the formulas nearby give one value, and no more."""
        found: dict[str, set[Node]] = defaultdict(set)
        for parsed in self.nearby:
            for name, value in parsed.definitions:
                found[name].add(value)
        return {name: found[name].pop() for name in sorted(names) if len(found[name]) == 1}

    def _with_given_values(
        self, left: Node, right: Node, relation: str, in_chain: bool
    ) -> Verdict | None:
        """The step once the values that the text gives are put in."""
        if left.op == "symbol" or not (values := self._given(left.symbols | right.symbols)):
            return None
        if any(n.op in CALCULUS and n.text in values for n in [*left.walk(), *right.walk()]):
            return None
        wording = self.formula.wording
        left, right = left.substitute(values), right.substitute(values)
        if left.has("matrix") and right.text in ("I", "bold I"):
            right = apply("power", left, number(0))
        if not (left.is_closed and right.is_closed):
            if not is_comparable(left, right):
                return None
            verdict = check_identity(left, right, Setting(wording))
            return verdict if verdict.state == "holds" else None
        try:
            verdict = check_arithmetic(left, right, relation, wording)
        except Undefined:
            return None
        # "x = 1 does not give x^2 = 2" is no worked result, but "F = ma = 7 N" is.
        worked = left.has("matrix") or (in_chain and right != number(0) and not wording.posed)
        if verdict.state in ("holds", "idle") or not worked:
            return verdict if verdict.state == "holds" else None
        given = ", ".join(
            f"{n} = {value}" for n, value in values.items() if not value.has("matrix")
        )
        return replace(verdict, message=f"with {given}, {verdict.message}") if given else verdict
