"""Tests in a block of code, where a program's output is pasted."""

import re
from collections.abc import Iterator
from dataclasses import replace

from chelate.readers.documents import Document
from chelate.readers.prose import Sentence, flatten

from .outcome import Outcome
from .reports import reports_in
from .significance import Judge

# Among lines of a program, knitr and reprex mark those that it printed.
_PRINTED = ("##", "#>")
_LINE = re.compile(r".+")


def check_pasted(document: Document, judge: Judge) -> Iterator[tuple[Sentence, Outcome]]:
    """A mismatch is no error: the block may be an example, or its test have other settings."""
    for block in document.of("code"):
        for line in _LINE.finditer(block.text) if block.display else ():
            if block.is_plain_block or line[0].startswith(_PRINTED):
                text = flatten(line[0])
                sentence = Sentence(text, block.cut(*line.span()), 0)
                outcomes = filter(None, (judge(report, sentence) for report in reports_in(text)))
                yield from ((sentence, _doubted(outcome)) for outcome in outcomes)


def _doubted(outcome: Outcome) -> Outcome:
    if outcome.status != "error":
        return outcome
    problem = f"{outcome.problem}, but a block of code may show an example or a one-sided test"
    return replace(outcome, status="unchecked", rule="p-in-doubt", problem=problem, computed=None)
