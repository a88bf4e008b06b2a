"""One gate's result, and the rule that gives its verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel

from chelate.gates.finding import Finding

Status = Literal["PASS", "UNVERIFIED", "FAIL"]
Evidence = Literal["EXACT", "SYMBOLIC", "EMPIRICAL", "UNVERIFIED"]
STRONGEST_FIRST: tuple[Evidence, ...] = ("EXACT", "SYMBOLIC", "EMPIRICAL", "UNVERIFIED")


@dataclass(slots=True)
class FileHash:
    path: str
    sha256: str


def file_hashes(by_path: Mapping[str, str]) -> list[FileHash]:
    return [FileHash(path, by_path[path]) for path in sorted(by_path)]


class Coverage(BaseModel):
    checked: int = 0
    unchecked: int = 0
    by_path: dict[str, int] = {}


class GateResult(BaseModel):
    format: Literal[1] = 1
    skill: str
    stage: str
    status: Status
    evidence_level: Evidence
    reason: str
    timestamp: str
    cached: bool = False
    coverage: Coverage = Coverage()
    findings: list[Finding] = []
    inputs: list[FileHash] = []
    artifacts: list[str] = []
    data: dict[str, Any] = {}
    provenance: dict[str, Any] = {}


def verdict(findings: Sequence[Finding], checked: int, noun: str) -> tuple[Status, str]:
    """A gate's status and the reason for it. `noun` is the plural of what the gate counts."""
    errors = [f for f in findings if f.severity == "error" and not f.waived]
    unchecked = [f for f in findings if f.severity == "unchecked"]
    tally = f"{noun} checked: {checked}"
    if errors:
        return "FAIL", _first_of(errors, "errors")
    if unchecked:
        return "UNVERIFIED", f"{tally}; not checked: {_first_of(unchecked, 'in all')}"
    if not checked:
        return "UNVERIFIED", f"found no {noun} to check"
    counts = {
        "warnings": sum(f.severity == "warning" and not f.waived for f in findings),
        "waived": sum(f.waived for f in findings),
    }
    return "PASS", "; ".join([tally, *(f"{name}: {n}" for name, n in counts.items() if n)])


def _first_of(findings: Sequence[Finding], label: str) -> str:
    first = findings[0].message.partition("\n")[0]
    return first if len(findings) == 1 else f"{first} ({len(findings)} {label})"
