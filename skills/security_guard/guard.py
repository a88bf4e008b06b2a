"""Scans one file."""

from collections.abc import Sequence

from chelate.skill import Job, Result
from chelate.skill.password import PasswordOptions
from chelate.skill.screening import secrets
from chelate.skill.screening.screen import Screen
from chelate.skill.screening.text import Text

from .calls import report_calls


class Options(PasswordOptions):
    pass


def run(job: Job[Options]) -> Result:
    result = Result()
    _SCREEN.scan(job, result)
    return result


def _report_secrets(texts: Sequence[Text], result: Result) -> None:
    for text in texts:
        for secret in secrets.find_secrets(text.content):
            result.add(
                "error" if secret.certain else "warning",
                "secret",
                f"{secret.kind} is written here"
                if secret.certain
                else f"this may be {secret.kind}",
                text.place(secret.start),
                hint="Revoke it, and read the new one from an environment variable.",
                # A hash of a short password could be reversed by guessing.
                subject=text.content[secret.start : secret.end]
                if secret.end - secret.start >= 20
                else "",
            )


_SCREEN = Screen(_report_secrets, report_calls, signs=secrets.SIGNS)
