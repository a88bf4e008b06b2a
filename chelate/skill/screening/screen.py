"""One screen's pass over one file."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

import re2

from chelate.skill import Finding, Job, Result, SkillOptions
from chelate.skill.screening import instructions, phrases
from chelate.skill.screening.extract import configures_an_agent, texts_of
from chelate.skill.screening.secrets import redact
from chelate.skill.screening.text import Text

MOST_ALIKE = 20
Detector = Callable[[Sequence[Text], Result], None]


class ScreenOptions(SkillOptions):
    password: str | None = None
    """Opens locked PDFs."""


OptionsT = TypeVar("OptionsT", bound=ScreenOptions)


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
        password = job.options.password
        for texts in texts_of(
            source, result, signs=self._signs, password=password, progress=job.progress
        ):
            for detector in detectors:
                with result.reading(source.path):
                    detector(texts, result)
            result.findings = _bounded(result.findings)


def _bounded(findings: list[Finding]) -> list[Finding]:
    """Without repeats, and with only the first few of each rule and severity."""
    seen: Counter[tuple[str, str]] = Counter()
    kept = []
    for finding in {(f.rule, f.message, f.place): f for f in findings}.values():
        seen[finding.rule, finding.severity] += 1
        if seen[finding.rule, finding.severity] <= MOST_ALIKE:
            finding.column = finding.column and redact(finding.column)[:80]
            kept.append(finding)
    return kept
