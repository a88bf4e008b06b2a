"""A run's report, as `--json` prints it and `results/` stores it."""

from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, computed_field

from chelate.errors import ExitStatus
from chelate.gates.gate import FileHash, GateResult, Status

Blocked = Literal["require", "approval", "partial"]
Interruption = Literal["cancellation", "crash"]


class Report(BaseModel):
    format: Literal[1] = 1
    run: str
    """The run's `<TS>`."""
    command: Literal["pipeline", "check", "run"]
    flow_run_id: str
    root: str
    mode: str
    intent: str = ""
    started: str
    finished: str | None = None
    process: str
    """The folder that artifacts are relative to."""
    status: Status = "FAIL"
    """A run that did not reach its end is FAIL."""
    terminated_by: str | None = None
    """The gate that ended the run, or else `cancellation` or `crash`."""
    error: str | None = None
    """What went wrong, if it was not a gate."""
    skipped: list[str] = []
    promoted: bool = False
    promoted_to: str | None = None
    blocked: Blocked | None = None
    blocked_by: list[str] = []
    bundle_sha256: str | None = None
    """For a held run: the hash of the sealed `bundle.json`, which an approval is bound to."""
    unchanged: bool = False
    weaker: list[str] = []
    """How the checks fall short of the last promotion's."""
    unverified: list[str] = []
    """What no gate could vouch for."""
    inputs: list[FileHash] = []
    settings: list[FileHash] = []
    """The configuration and the waivers."""
    decisions: list[GateResult] = []
    reused: list[GateResult] = []
    """Current results of gates and steps that a narrowed run did not schedule."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def exit_status(self) -> ExitStatus:
        if self.error:
            cancelled = self.terminated_by == "cancellation"
            return ExitStatus.INTERRUPTED if cancelled else ExitStatus.ENGINE
        if self.status == "FAIL" or self.blocked == "require":
            return ExitStatus.FAILED
        return ExitStatus.HELD if self.blocked == "approval" else ExitStatus.OK

    @computed_field  # type: ignore[prop-decorator]
    @property
    def outcome(self) -> str:
        """What became of the run, in a sentence."""
        why = ", ".join(self.blocked_by)
        if self.command != "pipeline":
            return self.error or ""
        if self.status == "FAIL":
            cause = self.error or f"Stopped by {self.terminated_by}."
            return f"{cause} Nothing was promoted, and process/ is locked."
        if self.promoted_to:
            name = f"results/{self.promoted_to.rpartition('/')[2]}"
            return f"Unchanged since {name}." if self.unchanged else f"Promoted to {name}."
        return {
            "require": f"Not promoted, since these are required and did not pass: {why}.",
            "partial": f"Not promoted, since these gates have no current result: {why}.",
            "approval": f"Held for approval, since {why}. `chelate approve` releases it.",
        }[self.blocked or "partial"]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
