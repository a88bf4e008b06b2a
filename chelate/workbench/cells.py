"""Cells as the page shows them: one form of each output, bounded whatever the cell has printed."""

import base64
import json
import time
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any

from markdown_it import MarkdownIt
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

from chelate.sessions.notebook import Cell, history
from chelate.sessions.operations.following import WholeCell
from chelate.sessions.outputs import Output
from chelate.sessions.transcript import clip

_TEXT, _TEXT_WHILE_RUNNING = 200_000, 20_000
_MARKUP = 2_000_000
_OUTPUTS = 200
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_MARKDOWN = (
    MarkdownIt("commonmark")
    .enable(["table", "strikethrough"])
    .use(dollarmath_plugin, double_inline=True, allow_labels=False, allow_digits=False)
    .use(amsmath_plugin)
)


def cell_view(whole: WholeCell) -> dict[str, Any]:
    cell = whole.cell
    outputs = cell.get("outputs", [])
    omitted = max(len(outputs) - _OUTPUTS, 0)
    limit = _TEXT_WHILE_RUNNING if whole.started else _TEXT
    executions = history(cell, "executions")
    is_cleared = not (outputs or cell.get("execution_count"))
    return {
        "id": cell["id"],
        "type": cell["cell_type"],
        "source": cell["source"],
        "version": whole.version,
        "html": _MARKDOWN.render(cell["source"]) if cell["cell_type"] == "markdown" else None,
        "attachments": {name: _picture(data) for name, data in cell.get("attachments", {}).items()},
        "state": whole.state,
        "elapsed": whole.started and time.time() - whole.started,
        "count": cell.get("execution_count"),
        "last": executions[-1] if executions and not is_cleared else None,
        # A traceback names a cell by the count that it had when it defined the function.
        "counts": {str(run.get("execution_count")): run.get("at") for run in executions},
        "outputs": [_output_view(output, limit) for output in outputs[omitted:]],
        "omitted": omitted,
        "requests": history(cell, "suggestions")[-3:],
    }


def history_view(cell: Cell) -> list[dict[str, Any]]:
    """Each change, the newest first. `index` is the version that it replaced."""
    changes = [
        {
            "index": index,
            **{key: before.get(key) for key in ("at", "by", "action", "reason")},
            "lines": difference(before.get("source", ""), after.get("source", "")),
        }
        for index, (before, after) in enumerate(pairwise([*history(cell, "versions"), cell]))
    ]
    return changes[::-1]


def difference(before: str, after: str) -> list[tuple[str, str]]:
    """The lines that differ and those around them, each marked `same`, `old`, `new` or `gap`."""
    old, new = before.splitlines(), after.splitlines()
    lines: list[tuple[str, str]] = []
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(3):
        lines += [("gap", "")] if lines else []
        for tag, start, end, new_start, new_end in group:
            lines += [("same" if tag == "equal" else "old", line) for line in old[start:end]]
            lines += [("new", line) for line in new[new_start:new_end] if tag != "equal"]
    return lines


def _output_view(output: Output, limit: int) -> dict[str, Any]:
    if output["output_type"] == "stream":
        return {"kind": output["name"], "text": clip(output["text"], limit)}
    if output["output_type"] == "error":
        text = "\n".join(output["traceback"]) or f"{output['ename']}: {output['evalue']}"
        return {"kind": "error", "text": clip(text, _TEXT)}
    data = output.get("data", {})
    if url := _picture(data):
        sizes = (v.get("width") for v in output.get("metadata", {}).values() if isinstance(v, dict))
        return {"kind": "picture", "url": url, "width": next(sizes, None)}
    markup = {kind: v for kind, v in data.items() if isinstance(v, str) and len(v) <= _MARKUP}
    if html := markup.get("text/html"):
        return {"kind": "html", "html": html}
    if markdown := markup.get("text/markdown") or markup.get("text/latex"):
        return {"kind": "markdown", "html": _MARKDOWN.render(markdown)}
    if "application/json" in data:
        text = json.dumps(data["application/json"], indent=2, ensure_ascii=False)
        return {"kind": "value", "text": clip(text, limit)}
    return {"kind": "value", "text": clip(str(data.get("text/plain", ", ".join(data))), limit)}


def _picture(data: dict[str, Any]) -> str | None:
    if kind := next((kind for kind in _PICTURES if kind in data), None):
        return f"data:{kind};base64,{data[kind]}"
    if drawing := data.get("image/svg+xml"):
        return f"data:image/svg+xml;base64,{base64.b64encode(str(drawing).encode()).decode()}"
    return None
