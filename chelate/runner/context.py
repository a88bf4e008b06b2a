"""What a run gives to each of its skills and steps, and what they give back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from chelate.cancellation import Cancellation
from chelate.gates.gate import STRONGEST_FIRST
from chelate.plan.inventory import Inventory
from chelate.plan.plan import Plan
from chelate.plan.request import Project, Request
from chelate.runner.environment import Secrets, for_children
from chelate.runner.host import Host
from chelate.skill import Finding, Result
from chelate.workspace.cache import Cache


@dataclass
class Context:
    host: Host
    request: Request
    project: Project
    plan: Plan
    cache: Cache
    caller_env: dict[str, str]
    process: Path
    mirrors: Path
    made: dict[str, str] = field(default_factory=dict)
    """The hash of every file that the run has put in `process/`."""

    @property
    def inventory(self) -> Inventory:
        return self.plan.inventory

    @cached_property
    def env(self) -> dict[str, str]:
        return for_children(self.caller_env)

    @cached_property
    def secrets(self) -> Secrets:
        return Secrets(self.caller_env)


@dataclass
class Product:
    """The work of one skill or step, with its files still in the cache and no verdict yet."""

    result: Result
    key: str
    """Covers everything that the work depends on."""
    inputs: dict[str, str]
    files: dict[str, str] = field(default_factory=dict)
    """Hashes, by name under `process/`."""
    outputs: dict[str, str] = field(default_factory=dict)
    """A step's outputs: their names under `process/`, by workspace path."""
    executable: frozenset[str] = frozenset()
    summaries: list[tuple[str, str]] = field(default_factory=list)
    """Markdown, each with the input that it is about."""
    why: str | None = None
    """Why it was not taken from the cache, unless it was."""
    provenance: dict[str, Any] = field(default_factory=dict)
    packages: dict[str, str] = field(default_factory=dict)
    log: str = ""
    remarks: list[Finding] = field(default_factory=list)
    """Findings about the workspace around the work, which are never cached."""

    def joined(self, later: "Product") -> "Product":
        result = Result()
        for part in (self.result, later.result):
            merge(result, part)
        return replace(
            later,
            result=result,
            inputs=later.inputs | self.inputs,
            files=self.files | later.files,
            summaries=self.summaries + later.summaries,
            why=self.why or later.why,
        )


def merge(whole: Result, part: Result) -> None:
    known = set()
    if any(path in whole.counts for path in part.counts):
        # A screen sees a file and its conversion, and may find the same thing in both.
        known = {(finding.fingerprint, finding.place) for finding in whole.findings}
    whole.findings.extend(
        f for f in part.findings if not known or (f.fingerprint, f.place) not in known
    )
    for path, count in part.counts.items():
        whole.checked(path, count)
    whole.data.update(part.data)
    if part.evidence:
        whole.evidence = max(part.evidence, whole.evidence or "EXACT", key=STRONGEST_FIRST.index)


@dataclass(frozen=True)
class Outcome:
    """How one cell or command ended."""

    log: str
    failure: str | None = None


Recorder = Callable[[str, str, Callable[[], Outcome]], Outcome]
"""Does one `cell` or `command`, under a name, and keeps a record of that."""


@dataclass(frozen=True)
class Controls:
    cancellation: Cancellation
    progress: Callable[[str], None]
    record: Recorder
