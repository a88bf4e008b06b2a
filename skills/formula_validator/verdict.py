"""What became of one step of a formula."""

from dataclasses import dataclass
from typing import Literal

Layer = Literal["parse", "dimensions", "limits", "numeric", "symbolic"]
Evidence = Literal["EXACT", "SYMBOLIC", "EMPIRICAL"]
State = Literal[
    "holds",
    "wrong",
    "doubtful",  # A claim that could not be decided. It gets a finding of its own.
    "suspect",  # Perhaps a false identity, perhaps an equation to solve. Always counted.
    "open",  # A definition, a law or unknown notation. Counted if it is displayed.
    "idle",  # Nothing to decide, as in `n = 12`.
]


@dataclass(frozen=True)
class Verdict:
    state: State
    layer: Layer = "parse"
    message: str = ""
    """Why. On a step that holds, it is a warning."""
    hint: str | None = None
    evidence: Evidence = "SYMBOLIC"

    @property
    def is_decided(self) -> bool:
        return self.state in ("holds", "wrong")


OPEN = Verdict("open")
IDLE = Verdict("idle")
