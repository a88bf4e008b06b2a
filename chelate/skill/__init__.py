"""The public API for skills. With `chelate.readers`, it is all that a skill imports."""

from chelate.errors import CorruptInput, InputError, Unverifiable
from chelate.gates.finding import Finding, Place, Severity
from chelate.gates.gate import GateResult
from chelate.readers.source import Input
from chelate.skill.job import Job, SkillOptions
from chelate.skill.result import Result

__all__ = [
    "CorruptInput",
    "Finding",
    "GateResult",
    "Input",
    "InputError",
    "Job",
    "Place",
    "Result",
    "Severity",
    "SkillOptions",
    "Unverifiable",
]
