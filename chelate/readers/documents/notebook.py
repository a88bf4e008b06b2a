"""Jupyter notebooks: Markdown cells are the prose. Outputs are not the author's text."""

import json
from typing import Any, NamedTuple, Self

from chelate.errors import CorruptInput
from chelate.gates.finding import Place
from chelate.readers.documents.draft import numbered
from chelate.readers.documents.markdown import read_blocks
from chelate.readers.documents.reading import Reading
from chelate.readers.source import Input
from chelate.readers.text import read_text

# Far above the limit for text, since most of a large notebook is its images.
MAX_NOTEBOOK_BYTES = 500_000_000


class Cell(NamedTuple):
    kind: str
    text: str
    json: dict[str, Any]


class Notebook:
    """A notebook's JSON, of any format, with the fields that readers rely on checked."""

    def __init__(self, text: str, path: str) -> None:
        hint = "Open it in Jupyter and save it again, or restore it from version control."
        try:
            self.json: dict[str, Any] = json.loads(text)
            kernel = (self.json.get("metadata") or {}).get("kernelspec") or {}
            self.language: str = (kernel.get("language") or "python").lower()
            # Before format 4, cells were kept in worksheets.
            self.cells = [
                Cell(cell["cell_type"], "".join(cell.get("source", cell.get("input", ""))), cell)
                for sheet in self.json.get("worksheets", [self.json])
                for cell in sheet["cells"]
            ]
        except json.JSONDecodeError as error:
            message = f"this notebook is not valid JSON: {error.msg}"
            raise CorruptInput(message, Place(path, error.lineno), hint=hint) from error
        except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
            raise CorruptInput("this JSON is not a notebook", Place(path), hint=hint) from error

    @classmethod
    def of(cls, source: Input) -> Self:
        return cls(read_text(source.file, source.path), source.path)


def read_notebook(reading: Reading, source: Input) -> None:
    notebook = Notebook(reading.text_of(source, MAX_NOTEBOOK_BYTES), source.path)
    for number, cell in enumerate(notebook.cells, 1):
        text = numbered(cell.text.replace("\r\n", "\n"), source.path, number)
        if cell.kind == "code":
            reading.code(text, notebook.language, display=True)
        else:
            read_blocks(reading, text, source)
