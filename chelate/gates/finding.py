"""What a skill found, and where."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

Severity = Literal["error", "warning", "unchecked"]


@dataclass(frozen=True, slots=True)
class Place:
    """A position in a user's file. Numbers count from 1, and `column` is a column's name."""

    path: str | None = None
    line: int | None = None
    page: int | None = None
    cell: int | None = None
    row: int | None = None
    column: str | None = None

    def __str__(self) -> str:
        # A notebook's line counts within its cell, so `path:line` would mislead an editor.
        clickable = self.line is not None and self.cell is None
        head = f"{self.path}:{self.line}" if clickable else self.path
        named = ["page", "cell", *([] if clickable else ["line"]), "row", "column"]
        rest = ", ".join(f"{n} {getattr(self, n)}" for n in named if getattr(self, n) is not None)
        return ": ".join(part for part in (head, rest) if part)


class Finding(BaseModel):
    rule: str
    severity: Severity
    message: str
    path: str | None = None
    line: int | None = None
    page: int | None = None
    cell: int | None = None
    row: int | None = None
    column: str | None = None
    hint: str | None = None
    fingerprint: str = ""
    waived: bool = False

    @property
    def place(self) -> Place:
        return Place(self.path, self.line, self.page, self.cell, self.row, self.column)
