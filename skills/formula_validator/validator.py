"""The gate: judges each formula, and turns the verdicts into findings."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

from pydantic import Field, field_validator

from chelate.readers.units import read_unit
from chelate.skill import Job, Place, Result, SkillOptions
from chelate.skill.brevity import fold_alike
from chelate.skill.manuscript import read_manuscript

from .declarations import Declarations
from .formulas import Formula, find_formulas, visible
from .judge import Judge, Step
from .parsed import LONGEST, Parsed
from .symbolic import OutOfTime, time_limit
from .verdict import Evidence, Verdict
from .wording import Wording

SECONDS_FOR_A_FORMULA = 2.0
_NEIGHBOURS = 8
_MOST_PLACES = 20
_WEAKEST_FIRST: tuple[Evidence, ...] = ("EMPIRICAL", "SYMBOLIC", "EXACT")
_REACTION = re.compile(r"\\ce\b")


class Options(SkillOptions):
    expr: str | None = None
    """A formula to check by itself, in LaTeX or plain math."""
    units: dict[str, str] = Field(default_factory=dict)
    """Each symbol's unit, such as `{ g = "m/s^2" }`. These outrank the document's."""

    @field_validator("units")
    @classmethod
    def _readable(cls, units: dict[str, str]) -> dict[str, str]:
        for name, written in units.items():
            if read_unit(written or "1") is None:
                raise ValueError(f"{written!r}, given for {name}, is not a known unit")
        return units


def run(job: Job[Options]) -> Result:
    written = job.options.units.items()
    units = {name: unit for name, text in written if (unit := read_unit(text or "1")) is not None}
    result = Result()
    if job.options.expr is not None:
        formula = Formula(job.options.expr, Wording(), displayed=True, typed=True)
        _Report(result, None, job).judge([formula], Declarations([], units))
    for source in job.inputs:
        passages = visible(read_manuscript(source, result))
        formulas = list(
            job.through(find_formulas(passages, from_pdf=source.converted), source.path)
        )
        declarations = Declarations(passages if formulas else [], units)
        _Report(result, source.path, job).judge(formulas, declarations)
    fold_alike(result, most=1000)
    return result


@dataclass
class _Report:
    result: Result
    path: str | None
    job: Job[Options]
    layers: Counter[str] = field(default_factory=Counter)
    evidence: set[str] = field(default_factory=set)
    undecided: list[tuple[Place, Step]] = field(default_factory=list)

    def judge(self, formulas: list[Formula], declarations: Declarations) -> None:
        # A paper that sets e = 0.3 means an eccentricity by it throughout.
        assigned = re.findall(
            r"(?:^|\n)\s*\\?(e|i|pi)\s*=\s*0?\.\d", "\n".join(f.source for f in formulas)
        )
        variables = declarations.names | frozenset(assigned)
        parsed = [Parsed(formula, declarations.names, variables) for formula in formulas]
        for position, formula in enumerate(formulas):
            around = parsed[max(0, position - _NEIGHBOURS) : position + _NEIGHBOURS]
            neighbours = [
                p for p in around if p.formula is not formula and _adjoin(formula, p.formula)
            ]
            for chain in self._chains(Judge(parsed[position], neighbours, declarations)):
                self._record(formula, chain)
            self.job.progress(f"formula {position + 1} of {len(formulas)}")
        self._finish()

    def _chains(self, judge: Judge) -> list[list[Step]]:
        source = judge.formula.source
        if _REACTION.search(source):
            return []
        if len(source) > LONGEST:
            why = f"it is longer than {LONGEST:,} characters"
            return [[Step(Verdict("doubtful", message=why), source)]]
        try:
            with time_limit(SECONDS_FOR_A_FORMULA):
                return judge.chains()
        except OutOfTime:
            self.result.transient = True
            why = f"it was not decided within {SECONDS_FOR_A_FORMULA:g} s"
            return [[Step(Verdict("doubtful", "symbolic", why), source)]]

    def _record(self, formula: Formula, chain: list[Step]) -> None:
        self.result.checked(self.path, any(step.verdict.is_decided for step in chain))
        for step in chain:
            verdict = step.verdict
            if verdict.is_decided:
                self.layers[verdict.layer] += 1
                self.evidence.add(verdict.evidence)
            if verdict.state == "doubtful" or (verdict.is_decided and verdict.message):
                self._report(formula.place(step.offset), step)
        counted = ("suspect", "open") if formula.displayed else ("suspect",)
        first = next((step for step in chain if step.verdict.state in counted), None)
        if first and not any(step.verdict.state in ("wrong", "doubtful") for step in chain):
            self.undecided.append((formula.place(first.offset), first))

    def _report(self, at: Place, step: Step) -> None:
        verdict = step.verdict
        which = f"step {step.number}, " if step.number else ""
        message = f"{which}{_quoted(step)}: {verdict.message} ({verdict.layer} layer)"
        add = {"wrong": self.result.error, "doubtful": self.result.unchecked}
        add.get(verdict.state, self.result.warning)(
            verdict.layer, message, at, hint=verdict.hint, subject=step.written
        )

    def _finish(self) -> None:
        result = self.result
        if self.undecided:
            result.unchecked(
                "undecided",
                self._undecided_message(),
                self.undecided[0][0],
                hint="A law can be checked once its symbols have units: "
                "give them in `units`, a symbol table or a where-clause.",
                subject=" ".join(step.written for _, step in self.undecided),
            )
        result.evidence = next((level for level in _WEAKEST_FIRST if level in self.evidence), None)
        result.data[self.path or "expr"] = {
            "layers": dict(sorted(self.layers.items())),
            "undecided": [
                {"place": str(at), "formula": _quoted(step), "why": _why(step)}
                for at, step in self.undecided
            ],
        }

    def _undecided_message(self) -> str:
        if len(self.undecided) == 1:
            step = self.undecided[0][1]
            return f"{_quoted(step)} could not be decided: {_why(step)}"
        places = list(dict.fromkeys(at for at, _ in self.undecided if at.path))
        listed = [
            str(at).removeprefix(f"{before.path}:").strip()
            for before, at in pairwise([Place(), *places[:_MOST_PLACES]])
        ] + ["..."] * (len(places) > _MOST_PLACES)
        where = f" ({', '.join(listed)})" if listed else ""
        kinds = "such as definitions and laws without units"
        return f"{len(self.undecided)} equations could not be decided, {kinds}{where}"


def _adjoin(formula: Formula, other: Formula) -> bool:
    """Whether `other` may give a value or a condition for `formula`."""
    distance = abs(formula.index - other.index)
    return distance == 0 or (distance <= 2 and (formula.displayed or other.displayed))


def _quoted(step: Step) -> str:
    text = " ".join(re.sub(r"(?:\\\\\s*)?&\s*(?==)", "", step.written).split())
    return f"`{text if len(text) <= 160 else text[:157] + '...'}`"


def _why(step: Step) -> str:
    return step.verdict.message or "it reads as a definition, a law or an equation to solve"
