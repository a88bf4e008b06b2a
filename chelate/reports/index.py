"""`_broadcast/`: the short summary to read before opening anything else."""

import json

from chelate.gates.report import Report
from chelate.reports.markdown import run_markdown
from chelate.workspace.atomic import write_atomically
from chelate.workspace.layout import Workspace

_MOST_LINES = 50
_SHARED = {"format", "run", "flow_run_id", "finished", "status", "terminated_by", "skipped"}
_SHARED |= {"promoted", "promoted_to", "blocked", "unchanged"}


def write_index(workspace: Workspace, report: Report) -> None:
    name = f"results/{workspace.report_of(report.run).name}"
    index = report.model_dump(include=_SHARED) | {
        "outcome": report.outcome,
        "report": name,
        "weaker": report.weaker[:_MOST_LINES],
        "unverified": report.unverified[:_MOST_LINES],
        "unverified_count": len(report.unverified),
        "gates": [
            gate.model_dump(include={"skill", "status", "reason"}) for gate in report.decisions
        ],
    }
    text = json.dumps(index, indent=2, ensure_ascii=False)
    write_atomically(workspace.index_of(report.run), text)
    if workspace.last_run() <= report.run:  # A released run may be older than the last one.
        summary = f"{run_markdown(report)}\nThe whole report is `{name}`.\n"
        write_atomically(workspace.broadcast / "INDEX.md", summary)
