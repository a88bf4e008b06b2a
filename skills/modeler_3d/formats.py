"""Mesh files to triangles and back. Only a file's own bytes are read, never what it refers to."""

import json
from io import BytesIO
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import numpy as np
import trimesh
from trimesh import Trimesh
from trimesh.exchange.ply import load_ply

from chelate.skill import CorruptInput, Input, InputError, Unverifiable

from .polygons import mesh_of
from .wavefront import read_obj

MAX_BYTES = 500_000_000
MAX_TRIANGLES = 5_000_000
_EXPORT_AGAIN = "Copy or export it again."
_STL_HEADER, _STL_TRIANGLE = 84, 50
_PLY_SIZES = {"char": 1, "short": 2, "int": 4, "float": 4, "double": 8}
_COMPRESSIONS = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"}


def read_mesh(source: Input) -> Trimesh:
    """All of the file's triangles, as stored: nothing is welded or repaired."""
    if source.file.stat().st_size > MAX_BYTES:
        raise Unverifiable(f"the file is larger than {MAX_BYTES // 10**6} MB", rule="limit")
    if source.suffix == ".obj":
        mesh = read_obj(source.file.read_text(encoding="utf-8-sig", errors="replace"))
    else:
        mesh = _read_other(source.file.read_bytes(), source.suffix[1:])
    check_size(len(mesh.faces))
    if not len(mesh.faces):
        held = f"{len(mesh.vertices)} points and " if len(mesh.vertices) else ""
        raise Unverifiable(f"it holds {held}no triangles", rule="no-triangles")
    if mesh.vertices.shape[1:] != (3,) or mesh.faces.shape[1:] != (3,):
        raise CorruptInput("its vertices or faces do not come in threes", hint=_EXPORT_AGAIN)
    if mesh.faces.min() < 0 or mesh.faces.max() >= len(mesh.vertices):
        raise CorruptInput("a face uses a vertex that is not there", hint=_EXPORT_AGAIN)
    if not (np.abs(mesh.vertices[mesh.referenced_vertices]) < np.finfo(np.float32).max).all():
        raise CorruptInput("a vertex is not at a finite position", hint=_EXPORT_AGAIN)
    return mesh


def write_mesh(mesh: Trimesh, file: Path) -> None:
    # OBJ's default of 8 decimals would flatten a small part that is modelled in metres.
    exact: dict[str, Any] = {"digits": 17, "header": None} if file.suffix == ".obj" else {}
    Trimesh(mesh.vertices, mesh.faces, process=False).export(file, **exact)


def check_size(triangles: int) -> None:
    if triangles > MAX_TRIANGLES:
        raise Unverifiable(f"it has more than {MAX_TRIANGLES:,} triangles", rule="limit")


def ends_abruptly(source: Input) -> bool:
    """OBJ states no counts, so a last line that is not ended is the only sign of a cut."""
    return source.suffix == ".obj" and not source.file.read_bytes().endswith((b"\n", b"\r"))


def _read_other(data: bytes, kind: str) -> Trimesh:
    try:
        whole = {"stl": _whole_stl, "ply": _whole_ply, "glb": _whole_glb}[kind](data)
        scene = trimesh.load_scene(
            BytesIO(whole), kind, resolver={}, process=False, skip_materials=True
        )
        placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
        parts = [(scene.geometry[name], matrix) for matrix, name in placed]
        surfaces = [(part, matrix) for part, matrix in parts if isinstance(part, Trimesh)]
        check_size(sum(len(part.faces) for part, _ in surfaces))
        bare = [(_bare(part), matrix) for part, matrix in surfaces]
        if not bare:
            return Trimesh(parts[0][0].vertices if parts else None, process=False)
        return join([part.apply_transform(matrix) for part, matrix in bare])
    except InputError:
        raise
    except Exception:  # On broken input, trimesh's readers raise whatever NumPy happens to.
        raise CorruptInput(f"this is not a whole {kind.upper()} file", hint=_EXPORT_AGAIN) from None


def _bare(part: Trimesh) -> Trimesh:
    """Its geometry alone. A PLY's polygons are taken as the file has them."""
    elements = part.metadata.get("_ply_raw")
    if not elements or len(part.faces) == elements["face"]["length"]:
        return Trimesh(part.vertices, part.faces, process=False)
    faces = elements["face"]["data"]
    as_text = isinstance(faces, dict)
    name = next(n for n in (faces if as_text else faces.dtype.names) if n.startswith("vertex_ind"))
    points = np.column_stack([elements["vertex"]["data"][axis] for axis in "xyz"]).astype(float)
    polygons = faces[name] if as_text else faces[name]["f1"]
    sides = np.array([len(polygon) for polygon in polygons])
    return mesh_of(points, np.concatenate(polygons).astype(np.int64), sides)


def join(meshes: list[Trimesh]) -> Trimesh:
    """One mesh in which each face still points at its own vertices."""
    vertices, faces = trimesh.util.append_faces(
        [mesh.vertices for mesh in meshes], [mesh.faces for mesh in meshes]
    )
    return Trimesh(vertices, faces, process=False)


def _whole_stl(data: bytes) -> bytes:
    """Binary files may start with `solid` too, and some have padding after the last triangle."""
    stated = int.from_bytes(data[80:_STL_HEADER], "little")
    size = _STL_HEADER + _STL_TRIANGLE * stated
    if size <= len(data) < size + _STL_TRIANGLE:
        return data[:size]
    text = data.lower()
    if text.rfind(b"endsolid") <= text.rfind(b"vertex "):
        raise ValueError
    return b"\n".join(data.splitlines())


def _whole_ply(data: bytes) -> bytes:
    """trimesh takes text that ends early for a smaller mesh, and mixed polygons for a cut file."""
    header, _, body = data.partition(b"end_header")
    records = least = count = 0
    for words in map(str.split, header.decode("latin-1").splitlines()):
        match words:
            case ["element", _, stated]:
                count = int(stated)
                records += count
            case ["property", "list", length, item, name] if name.startswith("vertex_ind"):
                least += count * (_ply_size(length) + 3 * _ply_size(item))
            case ["property", kind, _]:
                least += count * _ply_size(kind)
    if b"format ascii" in header:
        if len(body.strip().splitlines()) < records:
            raise ValueError
        return b"\n".join(data.splitlines())
    if records and len(body.partition(b"\n")[2]) > least:
        try:
            load_ply(BytesIO(data), skip_materials=True)
        except ValueError:
            raise Unverifiable(
                "it mixes polygons of several sizes, or its length is wrong",
                hint="Export it with triangles only, or as text.",
            ) from None
    return data


def _ply_size(kind: str) -> int:
    """Bytes in a `uchar`, a `float32` and so on."""
    return _PLY_SIZES.get(kind.removeprefix("u")) or int(kind.lstrip(ascii_lowercase)) // 8


def _whole_glb(data: bytes) -> bytes:
    header = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])
    if _COMPRESSIONS.intersection(header.get("extensionsRequired", [])):
        raise Unverifiable("its geometry is compressed", hint="Export it without compression.")
    if not all(buffer.get("uri", "data:").startswith("data:") for buffer in header["buffers"]):
        raise Unverifiable("its geometry is in another file", hint="Export it as one GLB file.")
    return data
