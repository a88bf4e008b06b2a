"""A position in a user's file, in words. The command line imports this, so it stays light."""

from __future__ import annotations


def describe(
    path: str | None,
    line: int | None,
    page: int | None,
    cell: int | None,
    row: int | None,
    column: str | None,
) -> str:
    # A notebook's line counts within its cell, so `path:line` would mislead an editor.
    if path and line is not None and cell is None:
        path, line = f"{path}:{line}", None
    named = {"page": page, "cell": cell, "line": line, "row": row, "column": column}
    rest = ", ".join(f"{name} {value}" for name, value in named.items() if value is not None)
    return ": ".join(filter(None, (path, rest)))
