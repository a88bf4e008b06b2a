"""The options that write a run's report for a reader or for CI."""

from __future__ import annotations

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


def add_options(parser: ArgumentParser) -> None:
    for name, text in _FORMATS.items():
        parser.add_argument(f"--{name}", metavar="FILE", help=text)


def write_exports(report: dict[str, Any], arguments: Namespace) -> None:
    wanted = {name: file for name in _FORMATS if (file := getattr(arguments, name, None))}
    if not wanted:
        return
    import os
    from pathlib import Path

    from chelate.gates.report import Report
    from chelate.reports.exports import junit, sarif
    from chelate.reports.page import page_of
    from chelate.runner.environment import Secrets
    from chelate.workspace.layout import typed_path

    run = Report.model_validate(report)
    inputs = {Path(run.root, file.path) for file in [*run.inputs, *run.settings]}
    texts = {
        "html": lambda: page_of(run, Secrets(os.environ).hide),
        "sarif": lambda: sarif(run, Path.cwd()),
        "junit": lambda: junit(run),
    }
    for name, path in wanted.items():
        file = typed_path(path)
        # An earlier export in a checked folder is an input too, and may be replaced.
        if file in inputs and file.suffix not in (".html", ".sarif", ".xml"):
            raise UsageError(f"--{name} would overwrite {path}, which is an input of this run.")
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(texts[name](), encoding="utf-8")
        except OSError as problem:
            raise UsageError(f"--{name} cannot write {path}: {problem.strerror}.") from None
