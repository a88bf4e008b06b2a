"""`chelate pipeline`, `check` and `run` as functions. `chelate.api.tasks` has them as tasks.

They use the same service and cache as the commands. A FAIL is a report, and not an exception.
A wrong argument or configuration raises `UsageError`.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from chelate.errors import Cancelled, ChelateError, UsageError
from chelate.gates.report import Report
from chelate.plan.request import Mode
from chelate.service.client import Connection

__all__ = ["ChelateError", "Report", "UsageError", "check", "pipeline", "run"]

StrPath = str | os.PathLike[str]


def pipeline(
    root: StrPath | None = None,
    *,
    mode: Mode = "a",
    inputs: Sequence[StrPath] = (),
    selected: Sequence[str] = (),
    intent: str = "",
    keep_going: bool = False,
    force: bool = False,
) -> Report:
    """Run a workspace's steps, pass everything through its gates, and promote or lock."""
    choices = {"mode": mode, "inputs": inputs, "selected": selected, "intent": intent}
    return _report("pipeline", root=root, keep_going=keep_going, force=force, **choices)


def check(*paths: StrPath, force: bool = False) -> Report:
    """Pass any files through every gate that applies, and run none of their code."""
    return _report("check", paths=paths, force=force)


def run(
    skill: str,
    *inputs: StrPath,
    options: Mapping[str, Any] | None = None,
    root: StrPath | None = None,
    force: bool = False,
) -> Report:
    """Run one skill. It never promotes."""
    chosen = dict(options or {})
    return _report("run", skill=skill, inputs=inputs, options=chosen, root=root, force=force)


def _report(operation: str, **parameters: Any) -> Report:
    with Connection() as service:
        report = Report.model_validate(service.call(operation, parameters))
    if report.terminated_by == "cancellation":  # Ctrl-C must stop the caller's loop as well.
        raise Cancelled(report.outcome)
    return report
