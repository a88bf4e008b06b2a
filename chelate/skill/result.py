"""What a skill's function returns. Only the engine turns it into a verdict."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

from pydantic import BaseModel, Field

from chelate.errors import CorruptInput, InputError
from chelate.gates.finding import Finding, Place, Severity
from chelate.gates.gate import Evidence


class Result(BaseModel):
    findings: list[Finding] = Field(default_factory=list)
    counts: dict[str, int] = Field(default_factory=dict)
    data: dict[str, Any] = Field(default_factory=dict)
    """The skill's own results, as JSON, by input path."""
    summary: str = ""
    """Markdown for the gate's report. It may show artifacts, by their names in `job.output`."""
    evidence: Evidence | None = None
    """The weakest evidence that the checks rest on, if that is not the manifest's."""
    conversions: dict[str, str] = Field(default_factory=dict)
    """For ingest: an input's path, and the artifact that later stages read in its place."""
    transient: bool = False
    """Set after an outage, so that the result is not cached."""
    provisional: list[str] = Field(default_factory=list)
    """Fingerprints of the findings that stand only if the call for every other input gives them."""

    def checked(self, path: str | None, count: int = 1) -> None:
        """Count things that were really decided, right or wrong, in the file at `path`."""
        if count:
            self.counts[path or ""] = self.counts.get(path or "", 0) + count

    def error(
        self, rule: str, message: str, at: Place, *, hint: str | None = None, subject: str = ""
    ) -> None:
        """Report something that is shown to be wrong."""
        self.add("error", rule, message, at, hint=hint, subject=subject)

    def warning(
        self, rule: str, message: str, at: Place, *, hint: str | None = None, subject: str = ""
    ) -> None:
        """Report something that is worth a look."""
        self.add("warning", rule, message, at, hint=hint, subject=subject)

    def unchecked(
        self, rule: str, message: str, at: Place, *, hint: str | None = None, subject: str = ""
    ) -> None:
        """Report something that was found but could not be checked, and why."""
        self.add("unchecked", rule, message, at, hint=hint, subject=subject)

    def unmet(self, rule: str, message: str, *, hint: str | None = None) -> None:
        """Report that an option names something which this input is not, though another may be.

        It is unchecked if no input of the run is, and is dropped otherwise.
        """
        self.unchecked(rule, message, Place(), hint=hint)
        self.provisional.append(self.findings[-1].fingerprint)

    def add(
        self,
        severity: Severity,
        rule: str,
        message: str,
        at: Place,
        *,
        hint: str | None = None,
        subject: str = "",
    ) -> None:
        """`subject` is the flagged content, which is hashed and never stored.

        A waiver lasts until the subject changes. Without one, it lasts until the message does.
        """
        flagged = "\0".join([rule, at.path or "", at.column or "", *(subject or message).split()])
        self.findings.append(
            Finding(
                rule=rule,
                severity=severity,
                message=message,
                hint=hint,
                fingerprint=hashlib.sha256(flagged.encode(errors="replace")).hexdigest(),
                **asdict(at),
            )
        )

    @contextmanager
    def reading(self, path: str | None) -> Iterator[None]:
        """Turn an `InputError` about the file at `path` into a finding, and go on."""
        try:
            yield
        except InputError as problem:
            at = problem.at or Place()
            self.add(
                "error" if isinstance(problem, CorruptInput) else "unchecked",
                problem.rule,
                str(problem),
                replace(at, path=at.path or path),
                hint=problem.hint,
            )
