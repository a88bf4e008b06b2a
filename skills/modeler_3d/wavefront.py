"""The geometry of an OBJ file.

trimesh's reader counts negative indices from the end of the file instead of from the face, and
cuts concave polygons into overlapping triangles. Both give a wrong mesh in silence.
"""

from collections.abc import Iterator

import numpy as np
from manifold3d import triangulate  # type: ignore[import-not-found]
from numpy.typing import NDArray
from trimesh import Trimesh

from chelate.skill import CorruptInput, Place, Unverifiable

_FREE_FORM = {"surf", "cstype"}


def read_obj(text: str) -> Trimesh:
    vertices: list[tuple[float, float, float]] = []
    polygons: dict[int, list[list[int]]] = {}
    highest, highest_line = -1, 0
    for line, keyword, fields in _statements(text):
        try:
            if keyword == "v":
                vertices.append((float(fields[0]), float(fields[1]), float(fields[2])))
            elif keyword == "f":
                corners = _corners(fields, len(vertices))
                polygons.setdefault(len(corners), []).append(corners)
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
    points = np.array(vertices).reshape(-1, 3)
    faces = [_triangles(points, np.array(group)) for group in polygons.values()]
    return Trimesh(points, np.concatenate(faces) if faces else None, process=False)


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


def _triangles(points: NDArray[np.float64], polygons: NDArray[np.int64]) -> NDArray[np.int64]:
    """Polygons with one number of corners, as fans where those do not fold over."""
    sides = polygons.shape[1]
    if sides == 3:
        return polygons
    fans = polygons[:, [[0, corner, corner + 1] for corner in range(1, sides - 1)]]
    spokes = points[polygons[:, 1:]] - points[polygons[:, :1]]
    blades = np.cross(spokes[:, :-1], spokes[:, 1:])
    normals = blades.sum(axis=1)
    for index in np.flatnonzero((np.einsum("pbi,pi->pb", blades, normals) < 0).any(axis=1)):
        normal, outline = normals[index], points[polygons[index]]
        axis = int(np.abs(normal).argmax())
        flat = outline[:, [(axis + 1) % 3, (axis + 2) % 3]] * [np.sign(normal[axis]), 1]
        fans[index] = polygons[index][triangulate([flat])]
    return fans.reshape(-1, 3)
