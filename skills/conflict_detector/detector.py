"""Reads a project's manuscripts once, and checks their numbers three ways."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cache
from itertools import islice

import tomlkit

from chelate.readers.documents import Passage, read_document
from chelate.readers.numerals import numeral
from chelate.readers.prose import flat_passages
from chelate.skill import Input, InputError, Job, Place, Result, SkillOptions
from chelate.skill.brevity import fold_alike
from chelate.skill.manuscript import read_manuscript
from chelate.skill.values import NoValue, load, look_up, numbers_in

from .backing import Outputs, claim_text, result_numbers
from .claims import Claim, Printed, occurrences
from .conflicts import compare, rivals
from .statements import statements_in
from .versions import families

# An output larger than this is data, in which almost any printed number occurs by chance.
MOST_RESULTS_IN_A_FILE = 2000
LARGEST_RESULTS_BYTES = 1 << 20
MOST_OFFERS = 100


class Options(SkillOptions):
    claims: tuple[Claim, ...] = ()
    """The workspace's `[[claim]]` tables, which the engine passes on."""


def run(job: Job[Options]) -> Result:
    result = Result()
    documents: dict[str, list[Passage]] = {}
    for source in job.inputs:
        if "document" in source.kinds:
            job.progress(source.path)
            with result.reading(source.path):
                documents[source.path] = flat_passages(read_manuscript(source, result))
    stated = ((path, s) for path, passages in documents.items() for s in statements_in(passages))
    pairs = rivals(job.through(stated, "reading numbers"), families(documents))
    for first, second, doubt in job.through(pairs, "comparing numbers"):
        compare(first, second, doubt, result)
    claimed = _Claims(job, documents, result).check_all()
    if values := [value for source in job.inputs for value in _results_in(source)]:
        _account(documents, claimed, Outputs(values), job, result)
    fold_alike(result)
    return result


class _Claims:
    def __init__(self, job: Job[Options], known: dict[str, list[Passage]], result: Result) -> None:
        self._job, self._documents, self._result = job, dict(known), result
        self._load = cache(load)

    def check_all(self) -> set[tuple[Place, str]]:
        """Returns the numbers that the claims cover."""
        covered = set()
        for claim in self._job.options.claims:
            self._job.progress(claim.text)
            with self._result.reading(claim.document):
                found = self._numbers(claim)
                covered |= {(printed.place, printed.text) for printed in found}
                value = self._value(claim, found[0].place if found else Place(claim.document))
                for printed in found:
                    if value is not None:
                        self._compare(claim, printed, value)
        return covered

    def _numbers(self, claim: Claim) -> list[Printed]:
        source = self._job.files.locate(claim.document)
        if source and source.path not in self._documents and "document" in source.kinds:
            self._documents[source.path] = flat_passages(read_document(source))
        passages = self._documents.get(source.path) if source else None
        found = list(occurrences(claim.text, passages or []))
        if not found:
            why = "is not in it" if passages is not None else "is in no manuscript of this name"
            self._result.error(
                "claim-text-not-found",
                f'the claim "{claim.text}" {why}',
                Place(claim.document),
                hint="Give the manuscript's path and its present words, with {} for the number.",
            )
        return found

    def _value(self, claim: Claim, at: Place) -> Decimal | None:
        path, _, key = claim.value.partition("#")
        try:
            if (source := self._job.files.locate(path)) is None:
                raise NoValue("there is no such file, and no step wrote one")
            return look_up(self._load(source), key)
        except (NoValue, InputError) as problem:
            hint = "Name one number, as in fit.json#model.slope or fit.csv#[term=Days].estimate."
            self._result.error("claim-value-not-found", f"{claim.value}: {problem}", at, hint=hint)
            return None

    def _compare(self, claim: Claim, printed: Printed, value: Decimal) -> None:
        self._result.checked(claim.document)
        if not printed.agrees_with(value):
            current = numeral(printed.text).like(printed.on_its_scale(value)[0])
            self._result.error(
                "stale-claim",
                f'"{claim.text.replace("{}", printed.text)}", but {claim.value} is {value}',
                printed.place,
                hint=f"The value rounds to {current}.",
            )


def _results_in(source: Input) -> Iterator[tuple[Decimal, str]]:
    if not source.step or "document" in source.kinds:
        return
    if source.file.stat().st_size <= LARGEST_RESULTS_BYTES:
        with suppress(InputError):  # A broken output is the data gates' finding.
            numbers = list(islice(numbers_in(load(source)), MOST_RESULTS_IN_A_FILE + 1))
            if len(numbers) <= MOST_RESULTS_IN_A_FILE:
                yield from ((value, f"{source.path}#{key}") for key, value in numbers)


def _account(
    documents: dict[str, list[Passage]],
    claimed: set[tuple[Place, str]],
    outputs: Outputs,
    job: Job[Options],
    result: Result,
) -> None:
    """List the numbers that nothing backs, and offer claims for those that an output does."""
    offers: list[dict[str, str]] = []
    for path, passages in documents.items():
        unbacked, backed = [], []
        for printed in job.through(result_numbers(passages), path):
            if (printed.place, printed.text) in claimed:
                continue
            if candidates := outputs.behind(printed):
                backed.append((printed, *candidates[0]))
            else:
                unbacked.append({"number": printed.text, "at": str(printed.place)})
                message = f"{printed.text} is in no claim, and no step's output rounds to it"
                result.warning("unbacked", message, printed.place)
        texts = {claim_text(p, value, passages): key for p, value, key in backed[:MOST_OFFERS]}
        offered = [{"in": path, "text": text, "value": key} for text, key in texts.items() if text]
        result.data[path] = {"unbacked": unbacked, "offered_claims": offered}
        offers += offered
    if offers:
        (job.output / "claims.toml").write_text(tomlkit.dumps({"claim": offers}), encoding="utf-8")
        result.summary = (
            f"Numbers that match a step's output, but that no claim ties to it: {len(offers)}. "
            "A match can be chance, so read [claims.toml](claims.toml) before you copy it into "
            "`chelate.toml`."
        )
