"""What one check of one printed statistic came to."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["consistent", "error", "warning", "unchecked"]


@dataclass(frozen=True)
class Outcome:
    status: Status
    text: str
    """The statistic as it is printed."""
    offset: int
    """Where it starts in its sentence."""
    rule: str = ""
    problem: str = ""
    hint: str | None = None
    computed: float | None = None
    """Set if it was recomputed, which is what makes it count as checked."""
