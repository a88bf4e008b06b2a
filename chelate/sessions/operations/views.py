"""Cells and outputs as an agent sees them: short, whatever they hold."""

import base64
import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from chelate.sessions.notebook import Cell, CellType, history, version_of
from chelate.sessions.operations.operation import LISTED, Image
from chelate.sessions.outputs import Output, summarise
from chelate.sessions.session import Session
from chelate.sessions.transcript import clip, plain
from chelate.workspace.atomic import write_atomically

SOURCE_LIMIT = 20_000
_OUTPUT_LIMIT = 1_000
_EXTENSIONS = {"image/png": "png", "image/jpeg": "jpg", "image/gif": "gif", "image/svg+xml": "svg"}


class CellView(BaseModel):
    id: str
    position: int
    cell_type: CellType
    version: str
    """Give it as `baseVersion`, and an edit is refused if the cell has changed since."""
    source: str
    source_truncated: bool | None = None
    execution_count: int | None = None
    status: str | None = None
    """Of its latest run."""
    outputs_summary: str | None = None


class OutputView(BaseModel):
    cell_id: str
    output_type: str
    text: str


def view_of(session: Session, cell: Cell, limit: int = SOURCE_LIMIT) -> CellView:
    pending = session.runner and session.runner.pending(cell["id"])
    executions = history(cell, "executions") if cell.get("execution_count") else []
    return CellView(
        id=cell["id"],
        position=session.document.notebook.position(cell["id"]),
        cell_type=cell["cell_type"],
        version=version_of(cell),
        source=clip(cell["source"], limit),
        source_truncated=len(cell["source"]) > limit or None,
        execution_count=cell.get("execution_count"),
        status="running" if pending else executions[-1].get("status") if executions else None,
        outputs_summary=summarise(cell.get("outputs", [])) or None,
    )


def text_of(output: Output, limit: int) -> str:
    data: dict[str, Any] = output.get("data", {})
    text = output.get("text") or "\n".join(output.get("traceback", []))
    text = text or data.get("text/plain") or ""
    # IPython's stand-in for what it shows richly says nothing.
    if not text or text.startswith("<IPython.core.display."):
        rich = ("text/markdown", "text/latex", "text/html", "application/json")
        text = next((data[mime] for mime in rich if mime in data), text)
    text = text if isinstance(text, str) else json.dumps(text)
    return clip(plain(clip(text, 8 * limit)), limit)


def outputs_of(outputs: list[tuple[str, Output]]) -> list[OutputView]:
    """The last few of these, each given with its cell's id."""
    return [
        OutputView(cell_id=cell_id, output_type=o["output_type"], text=text_of(o, _OUTPUT_LIMIT))
        for cell_id, o in outputs[-LISTED:]
    ]


def figures_of(session: Session, cell_id: str, outputs: list[Output]) -> list[Image]:
    """Write the first figures beside the notebook, in place of the cell's earlier ones."""
    folder = session.document.attachments
    figures: dict[Path, tuple[bytes, str]] = {}
    for data in (output.get("data", {}) for output in outputs):
        mime = next((mime for mime in _EXTENSIONS if mime in data), None)
        if mime is None or len(figures) == LISTED:
            continue
        with suppress(ValueError, TypeError):  # It is not base64, so it is no figure.
            content = data[mime].encode() if mime.endswith("xml") else base64.b64decode(data[mime])
            name = f"{cell_id}.{hashlib.sha256(content).hexdigest()[:8]}.{_EXTENSIONS[mime]}"
            figures[folder / name] = content, mime
    try:
        for file, (content, _) in figures.items():
            if not file.exists():
                write_atomically(file, content)
        for earlier in folder.glob(f"{cell_id}.{'[0-9a-f]' * 8}.???") if figures else ():
            if earlier not in figures:
                earlier.unlink(missing_ok=True)
    except OSError as problem:
        session.notify(f"The figures are only in the notebook: {problem}")
        return []
    return [Image(path=str(file), mime_type=mime) for file, (_, mime) in figures.items()]
