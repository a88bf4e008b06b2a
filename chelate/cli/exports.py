"""The options that write a run's report for a reader or for CI."""

from __future__ import annotations

import os
import re

from chelate.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace
    from typing import Any

_FORMATS = {
    "html": "write the report as one page that stands alone",
    "sarif": "write the findings as SARIF 2.1",
    "junit": "write the gates as JUnit XML",
}
# How a report in each of those formats begins.
_EARLIER_EXPORT = (
    r'<!doctype html>.* Chelate</title>|\{.*"driver": \{\s*"name": "Chelate"'
    r'|<testsuites>\s*<testsuite name="chelate '
)


def add_options(parser: ArgumentParser) -> None:
    for name, text in _FORMATS.items():
        parser.add_argument(f"--{name}", metavar="FILE", type=_destination, help=text)


def _destination(path: str) -> str:
    """Refused before the run. `--html paper.md data`, with --html taken for a flag, is one."""
    file = os.path.expanduser(path)
    if os.path.isfile(file):
        with open(file, encoding="utf-8", errors="replace") as existing:
            start = existing.read(2000)
        if start and not re.match(_EARLIER_EXPORT, start, re.DOTALL):
            raise UsageError(f"A report would overwrite {path}. Name another file for it.")
    nearest = file = os.path.abspath(file)
    while not os.path.lexists(nearest):
        nearest = os.path.dirname(nearest)
    if os.path.isdir(nearest) == (nearest == file) or not os.access(nearest, os.W_OK):
        raise UsageError(f"A report cannot be written to {path!r}. Name another file for it.")
    return path


def write_exports(report: dict[str, Any], arguments: Namespace) -> None:
    wanted = {name: file for name in _FORMATS if (file := getattr(arguments, name, None))}
    if not wanted:
        return
    from pathlib import Path

    from chelate.gates.report import Report
    from chelate.reports.exports import junit, sarif
    from chelate.reports.page import page_of
    from chelate.runner.environment import Secrets
    from chelate.workspace.layout import typed_path

    run = Report.model_validate(report)
    texts = {
        "html": lambda: page_of(run, Secrets(os.environ).hide),
        "sarif": lambda: sarif(run, Path.cwd()),
        "junit": lambda: junit(run),
    }
    for name, path in wanted.items():
        file = typed_path(path)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(texts[name](), encoding="utf-8")
        except OSError as problem:
            raise UsageError(f"--{name} cannot write {path}: {problem.strerror}.") from None
