"""Solids described as JSON: primitives, files, transforms and booleans."""

from __future__ import annotations

from typing import Annotated, Literal

import numpy as np
from manifold3d import CrossSection, Error, Manifold, OpType  # type: ignore[import-not-found]
from pydantic import BaseModel, ConfigDict, Field, model_validator
from trimesh import Trimesh

from chelate.readers.source import Files
from chelate.skill import Place, Unverifiable

from .audit import as_solid, weld
from .formats import check_size, read_mesh

_FARTHEST = 1e12
Length = Annotated[float, Field(gt=0, lt=_FARTHEST)]
Number = Annotated[float, Field(gt=-_FARTHEST, lt=_FARTHEST)]
Vector = tuple[Number, Number, Number]

_OPERATIONS = {"union": OpType.Add, "difference": OpType.Subtract, "intersection": OpType.Intersect}


class Placed(BaseModel):
    """A solid is scaled, then turned about x, y and z in degrees, then moved."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    scale: Number | Vector = 1
    rotate: Vector = (0, 0, 0)
    translate: Vector = (0, 0, 0)

    def solid(self, files: Files) -> Manifold:
        x, y, z = np.broadcast_to(self.scale, 3).tolist()
        return self._unplaced(files).scale((x, y, z)).rotate(self.rotate).translate(self.translate)

    def _unplaced(self, files: Files) -> Manifold:
        raise NotImplementedError


class Box(Placed):
    type: Literal["box"]
    size: tuple[Length, Length, Length]

    def _unplaced(self, files: Files) -> Manifold:
        return Manifold.cube(self.size, center=True)


class Round(Placed):
    radius: Length
    segments: int = Field(default=128, ge=3, le=1024)


class Sphere(Round):
    type: Literal["sphere"]

    def _unplaced(self, files: Files) -> Manifold:
        return Manifold.sphere(self.radius, self.segments)


class Cylinder(Round):
    type: Literal["cylinder", "cone"]
    height: Length

    def _unplaced(self, files: Files) -> Manifold:
        top = self.radius if self.type == "cylinder" else 0.0
        return Manifold.cylinder(self.height, self.radius, top, self.segments, center=True)


class Torus(Round):
    type: Literal["torus"]
    tube_radius: Length

    @model_validator(mode="after")
    def _has_a_hole(self) -> Torus:
        if self.tube_radius >= self.radius:
            raise ValueError("tube_radius must be less than radius")
        return self

    def _unplaced(self, files: Files) -> Manifold:
        tube = CrossSection.circle(self.tube_radius, self.segments).translate((self.radius, 0))
        return tube.revolve(self.segments)


class File(Placed):
    type: Literal["file"]
    path: str

    def _unplaced(self, files: Files) -> Manifold:
        source = files.locate(self.path)
        if source is None or "mesh" not in source.kinds:
            raise Unverifiable(f"there is no mesh file {self.path} in the project", rule="bad-spec")
        solid = as_solid(weld(read_mesh(source)))
        if solid.status() != Error.NoError or solid.volume() <= 0:
            raise Unverifiable(
                "only a closed surface that faces outward can be part of a solid",
                Place(source.path),
                hint='Repair it, or use `action = "merge"`.',
                rule="bad-spec",
            )
        return solid


class Boolean(Placed):
    type: Literal["union", "difference", "intersection"]
    parts: list[Shape] = Field(min_length=1)

    def _unplaced(self, files: Files) -> Manifold:
        solids, triangles = [], 0
        for part in self.parts:
            solids.append(part.solid(files))
            triangles += solids[-1].num_tri()
            check_size(triangles)
        return Manifold.batch_boolean(solids, _OPERATIONS[self.type])


Shape = Annotated[Box | Sphere | Cylinder | Torus | File | Boolean, Field(discriminator="type")]


def build(shape: Placed, files: Files) -> Trimesh:
    solid = shape.solid(files)
    if solid.volume() <= 0:
        raise Unverifiable(
            "the solid is empty", hint="Check the parts' sizes and places.", rule="bad-spec"
        )
    mesh = solid.to_mesh64()
    return Trimesh(np.array(mesh.vert_properties), np.array(mesh.tri_verts), process=False)
