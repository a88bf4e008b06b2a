"""`report.html`: one page with no script, which stands alone and fits in an e-mail."""

import base64
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined, Template, pass_context
from jinja2.runtime import Context
from markupsafe import Markup
from pydantic import ValidationError

from chelate.gates.gate import GateResult
from chelate.gates.report import Report
from chelate.readers.source import Files
from chelate.reports.comparison import Comparison, compare
from chelate.reports.excerpts import findings_in_context, shown, step_outputs
from chelate.workspace.atomic import write_atomically
from chelate.workspace.layout import Workspace

_MOST_FINDINGS = 200
_MOST_FIGURES = 24
_FIGURE_BYTES = 4 << 20
_MOST_RESULTS = 40
_RESULT_BYTES = 64 << 10
_PICTURES = {".png": "image/png", ".gif": "image/gif", ".svg": "image/svg+xml"}
_PICTURES |= dict.fromkeys((".jpg", ".jpeg"), "image/jpeg")


@dataclass(frozen=True, slots=True)
class _Figure:
    name: str
    url: Markup


def write_page(report: Report, hide: Callable[[str], str] | None = str) -> str:
    """Write the page into the run's `process` folder, and return it."""
    page = page_of(report, hide)
    write_atomically(Path(report.process, "report.html"), page)
    return page


def page_of(report: Report, hide: Callable[[str], str] | None = str) -> str:
    """`hide` takes out the environment's secrets. Where they are unknown, no source is quoted."""
    findings, more_findings = findings_in_context(report, _MOST_FINDINGS)
    if hide is None:
        findings = [replace(finding, lines=[]) for finding in findings]
    figures, more_figures = _figures(report)
    gates = [*report.decisions, *report.reused]
    counted = [f.severity for gate in gates for f in gate.findings if not f.waived]
    return _template().render(
        report=report,
        hide=hide or str,
        project=Path(report.root).name,
        when=f"{datetime.fromisoformat(report.finished or report.started):%Y-%m-%d %H:%M} UTC",
        gates=[gate for gate in gates if not is_vacant(gate)],
        vacant=[gate.skill for gate in gates if is_vacant(gate)],
        errors=counted.count("error"),
        warnings=counted.count("warning"),
        findings=findings,
        more_findings=more_findings,
        figures=figures,
        more_figures=more_figures,
        changes=_changes(report),
    )


def is_vacant(gate: GateResult) -> bool:
    """It found nothing of its kind, which does not count against the run."""
    return gate.status == "UNVERIFIED" and not gate.coverage.unchecked


@pass_context
def _discreet(context: Context, value: object) -> object:
    """For every value, since messages and names come from users' files as source lines do."""
    return shown(context["hide"](value)) if type(value) is str else value


@cache
def _template() -> Template:
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_discreet,
    )
    return environment.from_string(Path(__file__).with_name("page.html.j2").read_text("utf-8"))


def _figures(report: Report) -> tuple[list[_Figure], int]:
    """Those that fit, in one format each, and how many do not."""
    artifacts = (name for gate in [*report.decisions, *report.reused] for name in gate.artifacts)
    by_stem: dict[str, str] = {}
    for name in (name for name in artifacts if name.lower().endswith(tuple(_PICTURES))):
        by_stem.setdefault(name.rpartition(".")[0], name)
    products, room = Files(Path(report.process)), _FIGURE_BYTES
    figures = []
    for name in list(by_stem.values())[:_MOST_FIGURES]:
        with suppress(OSError):
            if (found := products.locate(name)) and found.file.stat().st_size <= room:
                content = found.file.read_bytes()
                room -= len(content)
                kind = _PICTURES.get(found.suffix)
                url = f"data:{kind};base64,{base64.b64encode(content).decode()}"
                figures.append(_Figure(name, Markup(url)))
    return figures, len(by_stem) - len(figures)


def _changes(report: Report) -> Comparison | None:
    """Since the last promotion before this run, which may itself be promoted by now."""
    if report.command != "pipeline":
        return None
    if report.unchanged and report.promoted_to:
        return Comparison(before=report.promoted_to.rpartition("promoted_")[2], after=report.run)
    results = Workspace(Path(report.root)).results
    for folder in [(results / "latest").resolve(), *sorted(results.glob("promoted_*"))[:-3:-1]]:
        if folder.parent == results.resolve() and folder.name < f"promoted_{report.run}":
            with suppress(OSError, ValidationError):
                before = Report.model_validate_json((folder / "report.json").read_bytes())
                return compare(before, report, _changed_results(before, folder, report))
    return None


def _changed_results(before: Report, bundle: Path, after: Report) -> dict[str, tuple[Any, Any]]:
    """What the steps' small JSON outputs held, then and now. `chelate diff` reads all outputs."""
    old, new = step_outputs(before, bundle), step_outputs(after, Path(after.process))
    contents = {}
    for path in [path for path in new if path in old and path.endswith(".json")][:_MOST_RESULTS]:
        then, now = Path(old[path][1]), Path(new[path][1])
        with suppress(OSError, ValueError, RecursionError):
            if max(then.stat().st_size, now.stat().st_size) <= _RESULT_BYTES:
                contents[path] = json.loads(then.read_bytes()), json.loads(now.read_bytes())
    return contents
