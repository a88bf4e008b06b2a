"""A notebook's cells and their history. Whatever else the file holds is carried along unread."""

import hashlib
import json
import secrets
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, Self, get_args

import nbformat

from chelate.errors import UsageError
from chelate.sessions.events import ACTOR, now
from chelate.sessions.transcript import loads

Cell = dict[str, Any]
CellType = Literal["code", "markdown", "raw"]
History = Literal["versions", "executions", "suggestions"]

_HISTORY_KEPT = 50
_TYPING = timedelta(minutes=1)


def sha256(source: str) -> str:
    return hashlib.sha256(source.encode(errors="replace")).hexdigest()


def version_of(cell: Cell) -> str:
    """Names a cell's present content, so that an edit can say what it was based on."""
    return sha256(f"{cell['cell_type']}:{cell['source']}")[:12]


def history(cell: Cell, kind: History) -> list[dict[str, Any]]:
    return list(cell["metadata"].get("dsh", {}).get(kind, []))


def last_time(cell: Cell, kind: History) -> str:
    return max((str(entry.get("at", "")) for entry in history(cell, kind)), default="")


def remember(cell: Cell, kind: History, **entry: Any) -> None:
    entries = [*history(cell, kind), {"at": now(), **entry}]
    kept = entries if kind == "suggestions" else entries[-_HISTORY_KEPT:]
    cell["metadata"].setdefault("dsh", {})[kind] = kept


def change(cell: Cell, source: str, cell_type: CellType, action: str, reason: str | None) -> None:
    """Set a cell's content, keeping the version before."""
    if (source, cell_type) == (cell["source"], cell["cell_type"]):
        return
    if cell_type == "code" and cell.get("attachments"):
        raise UsageError(f"Cell {cell['id']} has attachments, which a code cell would lose.")
    if not (action == "edit" and _is_being_typed(cell)):
        remember(
            cell,
            "versions",
            reason=reason,
            action=action,
            by=ACTOR.get(),
            source=cell["source"],
            source_sha256=sha256(cell["source"]),
            cell_type=cell["cell_type"],
        )
    cell.update(source=source, cell_type=cell_type)
    _fit_to_type(cell)


def _is_being_typed(cell: Cell) -> bool:
    """A page saves as a person types, and each of those saves would push a real version out."""
    last = (history(cell, "versions") or [{}])[-1]
    if (ACTOR.get(), last.get("by"), last.get("action")) != ("person", "person", "edit"):
        return False
    recently = (datetime.now(UTC) - _TYPING).isoformat()
    return last_time(cell, "versions") > max(recently, last_time(cell, "executions"))


def _fit_to_type(cell: Cell) -> None:
    if cell["cell_type"] == "code":
        cell.pop("attachments", None)
        cell.setdefault("outputs", [])
        cell.setdefault("execution_count", None)
    else:
        cell.pop("outputs", None)
        cell.pop("execution_count", None)


class Notebook:
    def __init__(self, content: dict[str, Any]) -> None:
        self.content = content
        self.cells: list[Cell] = content["cells"]
        self.metadata: dict[str, Any] = content["metadata"]

    @classmethod
    def new(cls) -> Self:
        notebook = cls({"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5})
        notebook.add(None, "code", "")
        return notebook

    @classmethod
    def parse(cls, data: bytes, path: str) -> Self:
        try:
            node = nbformat.convert(nbformat.reader.reads(data.decode("utf-8-sig")), 4)
            node.nbformat_minor = max(node.nbformat_minor, 5)  # The first with cell ids.
            taken = set()
            for position, cell in enumerate(node.cells):
                if "id" not in cell or cell.id in taken:
                    # Not random: reading the file again must give the same ids.
                    cell.id = sha256(f"{position}:{cell.source}")[:8]
                taken.add(cell.id)
                cell.setdefault("metadata", {})
                _fit_to_type(cell)
                for kind in get_args(History):
                    for entry in history(cell, kind):
                        entry.get("at")  # Raises here, and not later, if the history is malformed.
            problem = next(nbformat.validator.iter_validate(node, relax_add_props=True), None)
            if problem:
                raise problem
        except (ValueError, AttributeError, KeyError, TypeError, nbformat.ValidationError) as error:
            cause = str(error).partition("\n")[0][:300]
            raise UsageError(f"{path} is not a valid notebook: {cause}") from None
        return cls(loads(json.dumps(node)))

    def cell(self, cell_id: str) -> Cell:
        return self.cells[self.position(cell_id)]

    def find(self, cell_id: str) -> Cell | None:
        return next((cell for cell in self.cells if cell["id"] == cell_id), None)

    def position(self, cell_id: str) -> int:
        for position, cell in enumerate(self.cells):
            if cell["id"] == cell_id:
                return position
        raise UsageError(f"There is no cell {cell_id[:80]!r}. nb_context lists the cells.")

    def code(self) -> dict[str, str]:
        """The sources of the code cells, by id, from top to bottom."""
        return {cell["id"]: cell["source"] for cell in self.cells if cell["cell_type"] == "code"}

    def add(self, after: str | None, cell_type: CellType, source: str) -> Cell:
        cell = {"id": secrets.token_hex(4), "cell_type": cell_type, "metadata": {}}
        cell["source"] = source
        _fit_to_type(cell)
        self.cells.insert(self.position(after) + 1 if after else len(self.cells), cell)
        return cell

    def move(self, cell_id: str, step: int) -> None:
        position = self.position(cell_id)
        self.cells.insert(max(position + step, 0), self.cells.pop(position))

    def clear_outputs(self) -> None:
        for cell in self.cells:
            if cell["cell_type"] == "code":
                cell.update(outputs=[], execution_count=None)


def as_file(snapshot: str) -> bytes:
    """A notebook's JSON, laid out as Jupyter saves it."""
    text: str = nbformat.v4.writes(nbformat.from_dict(json.loads(snapshot)))
    return f"{text}\n".encode(errors="replace")
