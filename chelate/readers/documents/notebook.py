"""Jupyter notebooks: Markdown cells are the prose. Outputs are not the author's text."""

import json
from typing import Any

from chelate.errors import CorruptInput
from chelate.gates.finding import Place
from chelate.readers.documents.draft import numbered
from chelate.readers.documents.markdown import read_blocks
from chelate.readers.documents.reading import Reading
from chelate.readers.source import Input

# Far above the limit for text, since most of a large notebook is its images.
MAX_NOTEBOOK_BYTES = 500_000_000


def read_notebook(reading: Reading, source: Input) -> None:
    language, cells = _parse(reading.text_of(source, MAX_NOTEBOOK_BYTES), source.path)
    for number, (kind, text) in enumerate(cells, 1):
        cell = numbered(text.replace("\r\n", "\n"), source.path, number)
        if kind == "code":
            reading.code(cell, language, display=True)
        else:
            read_blocks(reading, cell, source)


def _parse(text: str, path: str) -> tuple[str, list[tuple[str, str]]]:
    hint = "Open it in Jupyter and save it again, or restore it from version control."
    try:
        notebook = json.loads(text)
        metadata = notebook.get("metadata") or {}
        language = (metadata.get("kernelspec") or {}).get("language") or "python"
        return language.lower(), [
            (cell["cell_type"], "".join(cell.get("source", cell.get("input", ""))))
            for cell in _cells(notebook)
        ]
    except json.JSONDecodeError as error:
        message = f"this notebook is not valid JSON: {error.msg}"
        raise CorruptInput(message, Place(path, error.lineno), hint=hint) from error
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise CorruptInput("this JSON is not a notebook", Place(path), hint=hint) from error


def _cells(notebook: dict[str, Any]) -> list[dict[str, Any]]:
    # Before format 4, cells were kept in worksheets.
    return [cell for sheet in notebook.get("worksheets", [notebook]) for cell in sheet["cells"]]
