"""All the text of a notebook: cells, outputs and metadata."""

from functools import partial
from typing import Any

from pydantic import BaseModel, ValidationError

from chelate.errors import Unverifiable
from chelate.gates.finding import Place
from chelate.readers.source import Input
from chelate.skill.screening.code import STRING, code_regions
from chelate.skill.screening.markup import markdown_regions
from chelate.skill.screening.text import METADATA, PROSE, Setting, Text, strings_in

_OUTPUT = Setting("output", "in a cell's output")
_KERNELS = {"python": "py", "r": "r", "julia": "jl", "bash": "sh"}


class _Cell(BaseModel):
    cell_type: str = "raw"
    source: str | list[str] = ""
    outputs: list[dict[str, Any]] = []
    metadata: Any = None


class _Notebook(BaseModel):
    cells: list[_Cell]
    metadata: dict[str, Any] = {}


def notebook_texts(source: Input) -> list[Text]:
    try:
        notebook = _Notebook.model_validate_json(
            source.file.read_bytes().removeprefix(b"\xef\xbb\xbf")
        )
    except ValidationError:
        raise Unverifiable("this is not a valid notebook, so it was not scanned") from None
    named = {name.lower() for name in strings_in(notebook.metadata.get("kernelspec"))}
    language = next((short for name, short in _KERNELS.items() if name in named), "py")
    texts = [Text("\n\n".join(strings_in(notebook.metadata)), Place(source.path), METADATA)]
    for number, cell in enumerate(notebook.cells, 1):
        at = Place(source.path, cell=number)
        first_line = Place(source.path, cell=number, line=1)
        body = "".join(cell.source)
        if cell.cell_type == "code":
            layout = partial(code_regions, language=language)
            texts.append(Text(body, first_line, STRING, layout, language))
        else:
            texts.append(Text(body, first_line, PROSE, markdown_regions))
        texts.append(Text("\n\n".join(map(_printed, cell.outputs)), at, _OUTPUT))
        texts.append(Text("\n\n".join(strings_in(cell.metadata)), at, METADATA))
    return texts


def _printed(output: dict[str, Any]) -> str:
    data = output.get("data")
    shown = data if isinstance(data, dict) else {}
    parts = [output.get(key) for key in ("text", "evalue", "traceback")]
    parts += [part for kind, part in shown.items() if kind.startswith("text/") or "json" in kind]
    return "\n\n".join("".join(strings_in(part)) for part in parts if part)
