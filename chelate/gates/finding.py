"""What a skill found, and where."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from chelate.gates.place import describe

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
        return describe(self.path, self.line, self.page, self.cell, self.row, self.column)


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
