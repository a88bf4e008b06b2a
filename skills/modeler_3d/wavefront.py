"""The geometry of an OBJ file.

trimesh's reader counts negative indices from the end of the file instead of from the face,
which gives a wrong mesh in silence.
"""

from collections.abc import Iterator

import numpy as np
from trimesh import Trimesh

from chelate.skill import CorruptInput, Place, Unverifiable

from .polygons import mesh_of

_FREE_FORM = {"surf", "cstype"}


def read_obj(text: str) -> Trimesh:
    vertices: list[tuple[float, float, float]] = []
    polygons: list[list[int]] = []
    highest, highest_line = -1, 0
    for line, keyword, fields in _statements(text):
        try:
            if keyword == "v":
                vertices.append((float(fields[0]), float(fields[1]), float(fields[2])))
            elif keyword == "f":
                corners = _corners(fields, len(vertices))
                polygons.append(corners)
                if max(corners) > highest:
                    highest, highest_line = max(corners), line
            elif keyword in _FREE_FORM:
                raise Unverifiable("it holds free-form surfaces", hint="Export it as polygons.")
        except (ValueError, IndexError):
            shown = " ".join([keyword, *fields])[:60]
            what = "vertex" if keyword == "v" else "face"
            raise CorruptInput(f'"{shown}" is not a {what}', Place(line=line)) from None
    if highest >= len(vertices):
        raise CorruptInput(
            f"a face uses vertex {highest + 1}, but there are {len(vertices)}",
            Place(line=highest_line),
        )
    return mesh_of(np.array(vertices).reshape(-1, 3), polygons)


def _statements(text: str) -> Iterator[tuple[int, str, list[str]]]:
    words: list[str] = []
    for number, line in enumerate(text.split("\n"), 1):
        content = line.partition("#")[0].rstrip()
        words += content.removesuffix("\\").split()
        if words and not content.endswith("\\"):
            yield number, words[0], words[1:]
            words = []


def _corners(fields: list[str], known: int) -> list[int]:
    indices = [int(field.partition("/")[0]) for field in fields]
    corners = [index + known if index < 0 else index - 1 for index in indices]
    if len(corners) < 3 or min(corners) < 0:
        raise ValueError
    return corners
