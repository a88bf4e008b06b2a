"""`report.html`: one self-contained page."""

from html import escape
from pathlib import Path

from chelate.gates.report import Report
from chelate.reports.markdown import run_markdown
from chelate.workspace.atomic import write_atomically


def write_page(report: Report) -> str:
    """Write the page into the run's `process` folder, and return it."""
    page = f'<!doctype html><meta charset="utf-8"><pre>{escape(run_markdown(report))}</pre>'
    write_atomically(Path(report.process, "report.html"), page)
    return page
