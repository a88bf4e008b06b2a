"""JSON Schemas of the stored formats. `python -m chelate.promotion.schemas DIR` writes them."""

import json
import sys
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from chelate.gates.gate import GateResult
from chelate.gates.report import Report
from chelate.promotion.bundle import Manifest
from chelate.promotion.log import Promotion
from chelate.workspace.config import Config
from chelate.workspace.waivers import Waivers

_WRITTEN: dict[str, type[BaseModel]] = {
    "report": Report,
    "gate": GateResult,
    "bundle": Manifest,
    "log": Promotion,
}
_TYPED: dict[str, type[BaseModel]] = {"config": Config, "waivers": Waivers}


def schemas() -> dict[str, str]:
    """Each schema's text, by its file's name."""
    texts = {}
    for name, model in (_WRITTEN | _TYPED).items():
        mode: Literal["validation", "serialization"]
        mode = "validation" if name in _TYPED else "serialization"
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        schema |= model.model_json_schema(mode=mode)
        texts[f"{name}.schema.json"] = json.dumps(schema, indent=1, ensure_ascii=False) + "\n"
    return texts


if __name__ == "__main__":
    for file, text in schemas().items():
        Path(sys.argv[1], file).write_text(text, encoding="utf-8")
