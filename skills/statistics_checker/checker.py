"""Runs every check over a manuscript, and reports what each came to."""

from collections.abc import Iterator
from itertools import chain

from pydantic import Field

from chelate.readers.documents import Document
from chelate.readers.prose import Sentence, flat_passages, sentences
from chelate.skill import Job, Result, SkillOptions
from chelate.skill.brevity import fold_alike
from chelate.skill.manuscript import read_manuscript

from .bounds import check_bounds
from .grim import WHOLE_NUMBERS, Grim
from .methods import Methods
from .outcome import Outcome
from .pasted import check_pasted
from .percentages import check_percentages
from .reports import reports_in, with_their_p_values
from .significance import Judge
from .tables import check_tables


class Options(SkillOptions):
    alpha: float = Field(default=0.05, gt=0, lt=1)
    """The level of significance: what `ns` means, and where a decision changes."""
    one_tailed: bool = False
    """Accept one-tailed p-values although the text does not say that they are."""
    items: int | None = Field(default=None, ge=1)
    """Declares that every mean is of whole-number responses, this many for each person."""
    n: int | None = Field(default=None, ge=1)
    """The sample size behind a mean whose paragraph gives none."""


def run(job: Job[Options]) -> Result:
    result = Result()
    statistics = []
    for sentence, outcome in _outcomes(read_manuscript(job.input, result), job):
        at = sentence.place(outcome.offset)
        if outcome.computed is not None:
            result.checked(job.input.path)
            entry = {"text": outcome.text, "at": str(at), "computed": outcome.computed}
            statistics.append(entry | {"consistent": outcome.status == "consistent"})
        if outcome.status != "consistent":
            message = f"{outcome.text}: {outcome.problem}"
            result.add(
                outcome.status, outcome.rule, message, at, hint=outcome.hint, subject=outcome.text
            )
    fold_alike(result)
    result.data[job.input.path] = {"statistics": statistics}
    return result


def _outcomes(document: Document, job: Job[Options]) -> Iterator[tuple[Sentence, Outcome]]:
    passages, options, path = flat_passages(document), job.options, job.input.path
    paragraphs = [list(sentences(passage)) for passage in job.through(passages, path)]
    methods = Methods(job.through(chain.from_iterable(paragraphs), path))
    judge = Judge(methods, options.alpha, options.one_tailed)
    grim = Grim(options.items, options.n, any(WHOLE_NUMBERS.search(p.text) for p in passages))
    for paragraph in paragraphs:
        for sentence in job.through(with_their_p_values(paragraph), path):
            yield from ((sentence, outcome) for outcome in _in_sentence(sentence, judge))
        yield from grim.check(paragraph)
    yield from job.through(check_tables(passages, judge), path)
    yield from check_pasted(document, judge)


def _in_sentence(sentence: Sentence, judge: Judge) -> Iterator[Outcome]:
    judged: set[int] = set()
    for report in reports_in(sentence.text):
        if outcome := judge(report, sentence):
            judged.add(report.p_offset)
            if outcome.status == "error":
                judged.add(report.offset)
            yield outcome
    yield from check_bounds(sentence.text, judged)
    yield from check_percentages(sentence.text)
