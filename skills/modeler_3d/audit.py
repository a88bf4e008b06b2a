"""Whether a mesh encloses a solid, and how large it is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from manifold3d import Manifold, Mesh64, OpType  # type: ignore[import-not-found]
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from trimesh import Trimesh
from trimesh.grouping import unique_rows

from chelate.skill import Place, Result

_MAX_BODIES = 500
"""Past this many, bodies are not compared with each other."""


@dataclass(frozen=True)
class Edges:
    """Each edge once, with the number of triangles on it, and whether they run the same way."""

    ends: NDArray[np.int64]
    uses: NDArray[np.int64]
    clashing: NDArray[np.bool_]

    @classmethod
    def of(cls, mesh: Trimesh) -> "Edges":
        starts, stops = mesh.faces.ravel(), np.roll(mesh.faces, -1, axis=1).ravel()
        size = len(mesh.vertices)
        keys, which, uses = np.unique(
            np.minimum(starts, stops) * size + np.maximum(starts, stops),
            return_inverse=True,
            return_counts=True,
        )
        clashing = (uses == 2) & (np.bincount(which, np.sign(stops - starts)) != 0)
        return cls(np.column_stack(np.divmod(keys, size)), uses, clashing)


def weld(mesh: Trimesh) -> Trimesh:
    """Join vertices that agree to 8 decimals, or more in a tiny mesh; drop unused ones.

    STL repeats a vertex for each triangle, and other formats do along texture seams.
    """
    used = mesh.referenced_vertices
    points, faces = np.asarray(mesh.vertices[used]), (np.cumsum(used) - 1)[mesh.faces]
    extent = float(np.ptp(points, axis=0).max()) or 1.0
    decimals = max(8, 6 - int(np.floor(np.log10(extent))))
    # Comparing the bits needs no integer grid, which large coordinates would overflow.
    kept, joined = unique_rows((points.round(decimals) + 0.0).view(np.int64), keep_order=True)
    return Trimesh(points[kept], joined[faces], process=False)


def as_solid(mesh: Trimesh) -> Manifold:
    points, faces = np.array(mesh.vertices, order="C"), np.array(mesh.faces, np.uint64, order="C")
    return Manifold(Mesh64(points, faces))


def audit(mesh: Trimesh, at: Place, result: Result, *, must_close: bool) -> dict[str, Any]:
    """Report a welded mesh's faults, and return its measurements."""
    # A triangle with a repeated corner has no area and joins nothing.
    proper = (mesh.faces != np.roll(mesh.faces, 1, axis=1)).all(axis=1)
    surface = Trimesh(mesh.vertices, mesh.faces[proper], process=False)
    edges = Edges.of(surface)
    watertight = bool(proper.any() and (edges.uses == 2).all())
    longest = np.linalg.norm(mesh.triangles - np.roll(mesh.triangles, 1, axis=1), axis=2).max(1)
    flat = mesh.area_faces <= 1e-10 * longest**2

    def note(report: Callable[..., None], rule: str, where: Any, message: str, hint: str) -> None:
        if len(where):
            x, y, z = mesh.vertices[where[0]].mean(axis=0)
            text = f"{message}: {len(where):,}, the first at ({x:.6g}, {y:.6g}, {z:.6g})"
            report(rule, text, at, hint=hint)

    unclosed = result.error if must_close else result.warning
    note(
        unclosed,
        "open-surface",
        edges.ends[edges.uses == 1],
        "the surface is open, so it has no volume; edges of holes",
        "Fill the holes if it is meant to be a solid.",
    )
    note(
        unclosed,
        "non-manifold",
        edges.ends[edges.uses > 2],
        "edges that more than two triangles share",
        "Remove doubled and inner faces, or unite the parts that touch.",
    )
    note(
        result.error if watertight else result.warning,
        "winding",
        edges.ends[edges.clashing],
        "edges between triangles that face opposite sides",
        "Recalculate the normals in your modelling program.",
    )
    note(
        result.error if flat.all() else result.warning,
        "degenerate-faces",
        mesh.faces[flat],
        "triangles with no area",
        "Dissolve degenerate faces in your modelling program.",
    )
    links = coo_array((edges.uses, tuple(edges.ends.T)), shape=(len(mesh.vertices),) * 2)
    _, bodies = np.unique(
        connected_components(links, directed=False)[1][surface.faces[:, 0]], return_inverse=True
    )
    solid = watertight and not edges.clashing.any()
    return {
        "triangles": len(mesh.faces),
        "vertices": len(mesh.vertices),
        "bodies": int(bodies.max(initial=-1)) + 1,
        "watertight": watertight,
        "winding_consistent": not edges.clashing.any(),
        "boundary_edges": int((edges.uses == 1).sum()),
        "non_manifold_edges": int((edges.uses > 2).sum()),
        "degenerate_faces": int(flat.sum()),
        "euler_number": len(mesh.vertices) - len(edges.uses) + len(surface.faces),
        "area": float(mesh.area),
        "volume": _volume(surface, bodies, at, result) if solid else None,
        "bounds": mesh.bounds.tolist(),
    }


def _volume(mesh: Trimesh, bodies: NDArray[np.intp], at: Place, result: Result) -> float:
    """The bodies' volumes added up, less their cavities."""
    # Far from the origin, as in map coordinates, the terms of the sum would cancel badly.
    triangles = mesh.triangles - mesh.bounds.mean(axis=0)
    volumes = np.bincount(bodies, np.linalg.det(triangles) / 6).astype(np.float64)
    cavities = _cavities(triangles, bodies, volumes)
    if inverted := int(((volumes < 0) & ~cavities).sum()):
        result.warning(
            "inside-out",
            f"{inverted} of {len(volumes)} bodies face inward",
            at,
            hint="Flip the normals in your modelling program.",
        )
    volume = float(np.where(cavities, -1, 1) @ np.abs(volumes))
    if 1 < len(volumes) <= _MAX_BODIES and (volumes > 0).all():
        united = Manifold.batch_boolean(as_solid(mesh).decompose(), OpType.Add).volume()
        if united < volume * (1 - 1e-6):
            result.warning(
                "overlapping-bodies",
                f"bodies overlap: their volumes add up to {volume:.6g}, but they fill {united:.6g}",
                at,
                hint="Join them with a `union`.",
            )
    return volume


def _cavities(
    triangles: NDArray[np.float64], bodies: NDArray[np.intp], volumes: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """A cavity faces against the largest body, and lies within the bounds of one that does not."""
    against: NDArray[np.bool_] = volumes * volumes[np.abs(volumes).argmax()] < 0
    low, high = np.full((len(volumes), 3), np.inf), np.full((len(volumes), 3), -np.inf)
    np.minimum.at(low, bodies, triangles.min(axis=1))
    np.maximum.at(high, bodies, triangles.max(axis=1))
    hosts = np.argsort(-np.abs(volumes) * ~against, kind="stable")[:_MAX_BODIES]
    enclosed = np.zeros_like(against)
    for host in hosts[~against[hosts]]:
        enclosed |= ((low > low[host]) & (high < high[host])).all(axis=1)
    return against & enclosed
