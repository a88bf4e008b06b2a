"""Scans one file, or the run's intent."""

from chelate.skill import Job, Place, Result
from chelate.skill.password import PasswordOptions
from chelate.skill.screening.instructions import report_instructions
from chelate.skill.screening.markup import markdown_regions
from chelate.skill.screening.screen import Screen
from chelate.skill.screening.text import Setting, Text

_SCREEN = Screen()
_INTENT = Setting("prose", "in the run's intent")


class Options(PasswordOptions):
    intent: str | None = None
    """What the run is said to be for. It is scanned as text."""


def run(job: Job[Options]) -> Result:
    result = Result()
    if job.inputs:
        _SCREEN.scan(job, result)
    if job.options.intent:
        intent = job.options.intent.encode(errors="replace").decode()
        report_instructions([Text(intent, Place(), _INTENT, markdown_regions)], result)
        result.checked(None)
    return result
