"""Polygons as triangles. trimesh would cut a concave one into triangles that overlap."""

import numpy as np
from manifold3d import triangulate  # type: ignore[import-not-found]
from numpy.typing import NDArray
from trimesh import Trimesh


def mesh_of(
    points: NDArray[np.float64], corners: NDArray[np.int64], sides: NDArray[np.int64]
) -> Trimesh:
    """`corners` has every polygon's in turn, and `sides` says how many each one has."""
    order = np.argsort(sides, kind="stable")
    counts, firsts = np.unique(sides[order], return_index=True)
    starts = np.split((np.cumsum(sides) - sides)[order], firsts)[1:]
    faces = [
        _triangles(points, corners[group[:, None] + np.arange(count)])
        for count, group in zip(counts, starts, strict=True)
    ]
    return Trimesh(points, np.concatenate(faces) if faces else None, process=False)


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
