"""What the conformance kit tries a skill on, with small files for one that brings none."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pydantic import BaseModel

import chelate


class Order(BaseModel):
    folder: Path
    samples: list[Path]
    options: dict[str, Any]
    hostile: bool = False
    """Also try empty and corrupt files."""
    without_dependencies: bool = False


_PAPER = """# Burning hydrogen

The reaction is 2 H2 + O2 -> 2 H2O, and $(a + b)^2 = a^2 + 2ab + b^2$.
Yield rose with temperature, t(28) = 2.20, p = .036.
"""
_NOTEBOOK = {
    "nbformat": 4,
    "nbformat_minor": 4,
    "metadata": {},
    "cells": [{"cell_type": "markdown", "metadata": {}, "source": _PAPER}],
}
_CORNERS = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\n"
_PAGE = "BT /F1 12 Tf 72 720 Td (Hydrogen burns in oxygen, and the only product is water.) Tj ET"
_PDF = f"""%PDF-1.4
1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj
3 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R
/Resources <</Font <</F1 <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>>>>>>> endobj
4 0 obj <</Length {len(_PAGE)}>> stream
{_PAGE}
endstream endobj
trailer <</Root 1 0 R>>
%%EOF
"""
_VIDEO = Path(chelate.__file__).parent / "examples/pendulum/material/initial/swing.mp4"

_TEXTS = {
    "document": ("paper.md", _PAPER),
    "manuscript": ("paper.md", _PAPER),
    "any": ("paper.md", _PAPER),
    "notebook": ("notes.ipynb", json.dumps(_NOTEBOOK)),
    "pdf": ("paper.pdf", _PDF),
    "table": ("table.csv", "t,x\n" + "".join(f"{t},{t * t % 7}.5\n" for t in range(30))),
    "json": ("fit.json", '{"slope": 1.5}'),
    "script": ("fit.py", "print(1 + 1)\n"),
    "bibliography": (
        "refs.bib",
        "@misc{notes, title = {Notes}, author = {{A Lab}}, year = 2020}\n",
    ),
    "mesh": ("solid.obj", _CORNERS + "f 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\n"),
    "reactions": ("reactions.rsmi", "C=C.[H][H]>>CC\n"),
}
# The formats in which a skill is given an empty file and a corrupt one.
SUFFIXES = {
    "document": (".md", ".tex", ".docx", ".ipynb"),
    "manuscript": (".md", ".tex", ".docx", ".ipynb"),
    "any": (".bin",),
    "notebook": (".ipynb",),
    "pdf": (".pdf",),
    "bibliography": (".bib",),
    "table": (".csv", ".xlsx", ".parquet"),
    "json": (".json",),
    "script": (".py",),
    "image": (".png",),
    "video": (".mp4",),
    "mesh": (".obj", ".stl", ".ply", ".glb"),
    "lab-capture": (".cap",),
    "lab-export": (".csv",),
    "reactions": (".rsmi",),
    "dataset": (".npy",),
}


def samples_of(kinds: Collection[str]) -> dict[str, bytes]:
    """The kit's own files of these kinds, by name."""
    texts = (_TEXTS[kind] for kind in kinds if kind in _TEXTS)
    video = {_VIDEO.name: _VIDEO.read_bytes()} if "video" in kinds else {}
    return {name: text.encode() for name, text in texts} | video
