"""Every error that Chelate raises on purpose.

ChelateError
├── UsageError        a wrong command or configuration; exit status 2
├── EngineError       a fault of the engine or the machine; exit status 3
├── Cancelled         the run was interrupted; exit status 130
└── InputError        one input could not be checked; it becomes a finding
    ├── CorruptInput  shown to be broken: an error
    └── Unverifiable  a missing password, option or program, or a limit: unchecked
"""

from __future__ import annotations

import errno
from enum import IntEnum

TYPE_CHECKING = False  # Importing typing would slow every command down.
if TYPE_CHECKING:
    from chelate.gates.finding import Place


class ExitStatus(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    ENGINE = 3
    HELD = 4
    INTERRUPTED = 130


class ChelateError(Exception):
    exit_status = ExitStatus.ENGINE


class UsageError(ChelateError):
    exit_status = ExitStatus.USAGE


class EngineError(ChelateError):
    pass


def error_of(problem: OSError) -> ChelateError:
    """A path that cannot exist is the user's mistake."""
    mistyped = problem.errno in (errno.ENAMETOOLONG, errno.ELOOP)
    return (UsageError if mistyped else EngineError)(str(problem))


class Cancelled(ChelateError):
    exit_status = ExitStatus.INTERRUPTED


class InputError(ChelateError):
    """Raised by a reader or a skill, and reported as a finding of the rule `rule`."""

    rule: str

    def __init__(
        self,
        message: str,
        at: Place | None = None,
        *,
        hint: str | None = None,
        rule: str | None = None,
    ) -> None:
        super().__init__(message)
        self.at = at
        self.hint = hint
        self.rule = rule or self.rule


class CorruptInput(InputError):
    rule = "corrupt-input"


class Unverifiable(InputError):
    rule = "unverifiable"
