"""The gate: reads each passage, and reports on the reactions and molar masses in it."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from fractions import Fraction

from chelate.readers.documents import READABLE, Passage
from chelate.readers.text import read_text
from chelate.skill import Input, Job, Place, Result, SkillOptions
from chelate.skill.brevity import fold_alike
from chelate.skill.manuscript import read_manuscript

from . import intent
from .balance import is_rounding, rebalanced, tally, with_electrons
from .masses import MENTION, StatedMass, find_masses
from .notation import MAY_REACT, plain
from .reactions import Reaction, Term, find_reactions
from .smiles import LONGEST, find_smiles, tally_smiles

_NO_FIX = "No coefficients balance these species: check their formulas."
_NOT_A_PROGRAM = {None, "smiles", "smi", "rsmi", "chem", "mhchem"}


class Options(SkillOptions):
    strict: bool = False
    """Make every imbalance an error, also in reaction SMILES and one-way schemes."""


def run(job: Job[Options]) -> Result:
    check = _Check(job.input.path, job.options.strict)
    if "reactions" in job.input.kinds:
        check.smiles_file(job.input)
    else:
        for passage in read_manuscript(job.input, check.result).passages:
            text_block = passage.display and passage.language in _NOT_A_PROGRAM
            # Inline math and code are read within their sentence, where `H$_2$O` is one formula.
            if passage.kind in READABLE or passage.is_plain_block or text_block:
                check.passage(passage)
                job.progress(job.input.path)
    return check.finished()


@dataclass
class _Check:
    path: str
    strict: bool
    result: Result = field(default_factory=Result)
    counts: Counter[str] = field(default_factory=Counter)
    exercise: bool = False
    """Whether the text last said that the reactions which follow are not balanced yet."""

    def smiles_file(self, source: Input) -> None:
        for number, line in enumerate(read_text(source.file, source.path).split("\n"), 1):
            fields = [] if line.startswith("#") else re.split(r"[\s,;\"]+", line)
            if written := next((f for f in fields if ">" in f), None):
                self.smiles(written, Place(source.path, number))

    def passage(self, passage: Passage) -> None:
        reacts, weighs = MAY_REACT.search(passage.text), MENTION.search(passage.text)
        if not reacts:
            self.exercise = bool(intent.sets_an_exercise(passage.text))
        if not (reacts or weighs):
            return
        text = _with_line_breaks(passage)
        for start, written in find_smiles(text):
            self.smiles(written, passage.place(start))
            text = text.replace(written, ";" * len(written), 1)
        source = plain(text, math=passage.kind == "math")
        done = 0
        for reaction in find_reactions(source.text) if reacts else []:
            if (said := intent.sets_an_exercise(source.text[done : reaction.start])) is not None:
                self.exercise = said
            done = reaction.start
            self.reaction(reaction, passage.place(source.origin(reaction.start)))
        for mass in find_masses(source.text) if weighs else []:
            self.mass(mass, passage.place(source.origin(mass.start)))

    def reaction(self, reaction: Reaction, at: Place) -> None:
        if not intent.is_chemistry(reaction) or intent.only_names_a_change(reaction):
            return
        written = " ".join(reaction.written.split())
        if not reaction.is_whole:
            self.undecided(written, "has a term that is not a formula with a fixed amount", at)
            return
        counted = tally(reaction)
        if not counted.excess:
            self.counts["reactions"] += 1
            return
        fixed = rebalanced(reaction)
        if not fixed and intent.is_definition(reaction):
            return
        if doubt := _doubt(reaction):
            self.undecided(written, f"{doubt} ({counted})", at)
        elif self.exercise and intent.is_skeleton(reaction) and not self.strict:
            message = f"{written} is given as yet to be balanced ({counted})"
            self.result.unchecked("skeleton", message, at, hint=fixed or _NO_FIX, subject=written)
        elif not self.strict and (
            intent.is_told_in_passing(reaction)
            or (not fixed and intent.is_scheme(reaction, counted.excess))
        ):
            message = f"{written} reads as a scheme that leaves species out ({counted})"
            hint = "Write every species, or set strict to make this an error."
            self.result.unchecked("scheme", message, at, hint=hint, subject=written)
        elif is_rounding(reaction, counted.excess):
            self.counts["reactions"] += 1
            message = f"{written} balances only to within rounding ({counted})"
            self.result.warning("rounded", message, at, subject=written)
        else:
            self.counts["reactions"] += 1
            hint = fixed or with_electrons(reaction, counted.excess) or _NO_FIX
            message = f"{written} does not balance. {counted}"
            self.result.error("unbalanced", message, at, hint=hint, subject=written)

    def undecided(self, written: str, why: str, at: Place) -> None:
        hint = "Write each species as its full formula."
        self.result.unchecked("incomplete", f"{written} {why}", at, hint=hint, subject=written)

    def smiles(self, written: str, at: Place) -> None:
        counted = tally_smiles(written)
        if counted is None:
            why = "RDKit cannot read this reaction SMILES"
            if len(written) > LONGEST:
                why = f"this reaction SMILES is longer than {LONGEST:,} characters"
            self.result.unchecked("unreadable-smiles", why, at, subject=written)
            return
        self.counts["reactions"] += 1
        if counted.excess:
            self.result.add(
                "error" if self.strict else "warning",
                "unbalanced",
                f"the reaction SMILES does not balance. {counted}",
                at,
                hint="Add the missing reagents or by-products.",
                subject=written,
            )

    def mass(self, mass: StatedMass, at: Place) -> None:
        self.counts["molar_masses"] += 1
        if not mass.is_right:
            formula, right = mass.species.formula, f"{mass.computed:.2f} g/mol"
            message = f"the molar mass of {formula} is {right}, not {mass.written}"
            self.result.error(
                "molar-mass", message, at, hint=right, subject=f"{formula} {mass.written}"
            )

    def finished(self) -> Result:
        result = self.result
        result.checked(self.path, self.counts.total())
        result.data[self.path] = {key: self.counts[key] for key in ("reactions", "molar_masses")}
        fold_alike(result, most=1000)
        return result


def _doubt(reaction: Reaction) -> str | None:
    """Why an imbalance may be only in the way that it is written."""
    if any(species.is_generic for species in reaction.species):
        return "has isotopes or abbreviated groups, and does not balance as written"
    if intent.may_open_with_a_label(reaction):
        first, *others = reaction.left
        if not tally(replace(reaction, left=[Term(first.species, Fraction(1)), *others])).excess:
            return "balances only if its first number is a label"
    return None


def _with_line_breaks(passage: Passage) -> str:
    """Reactions are often listed one to a line, and the reader joins lines with spaces."""
    characters = list(passage.text)
    for offset, _ in passage.marks[1:]:
        if characters[offset - 1] == " ":
            characters[offset - 1] = "\n"
    return "".join(characters)
