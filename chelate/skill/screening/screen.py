"""One screen's pass over one file."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import re2

from chelate.skill import Finding, Job, Result
from chelate.skill.brevity import Fold
from chelate.skill.password import PasswordOptions
from chelate.skill.screening import instructions, phrases
from chelate.skill.screening.extract import configures_an_agent, texts_of
from chelate.skill.screening.secrets import redact
from chelate.skill.screening.text import Text

MOST_ALIKE = 20
Detector = Callable[[Sequence[Text], Result], None]


OptionsT = TypeVar("OptionsT", bound=PasswordOptions)


class Screen:
    """Looks for instructions, and for what `detectors` find.

    `signs` is an RE2 pattern that matches any data in which the detectors have something to find.
    """

    def __init__(self, *detectors: Detector, signs: str | None = None) -> None:
        self._detectors = detectors
        self._signs = re2.compile(
            "|".join(filter(None, [instructions.SIGNS, signs])), phrases.OPTIONS
        )

    def scan(self, job: Job[OptionsT], result: Result) -> None:
        source = job.input
        detectors = list(self._detectors)
        if not configures_an_agent(source.path):
            detectors.append(instructions.report_instructions)
        if not detectors:
            return
        password, fold = job.options.password, Fold(MOST_ALIKE)
        for texts in texts_of(
            source, result, signs=self._signs, password=password, progress=job.progress
        ):
            for detector in detectors:
                with result.reading(source.path):
                    detector(texts, result)
            result.findings = _distinct(result.findings)
            fold.trim(result)
        fold.sum_up(result)
        for finding in result.findings:
            finding.column = finding.column and redact(finding.column)[:80]


def _distinct(findings: list[Finding]) -> list[Finding]:
    """Parts of a file overlap."""
    return list({(f.rule, f.message, f.place): f for f in findings}.values())
