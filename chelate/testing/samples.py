"""What the conformance kit tries a skill on, with small files for one that brings none."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel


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

SAMPLES = {
    "document": ("paper.md", _PAPER),
    "manuscript": ("paper.md", _PAPER),
    "any": ("paper.md", _PAPER),
    "notebook": ("notes.ipynb", json.dumps(_NOTEBOOK)),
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
