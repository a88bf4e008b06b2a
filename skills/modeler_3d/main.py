"""Every mesh that is read or made is audited, and gets a preview."""

from itertools import chain, count
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

from pydantic import BeforeValidator, TypeAdapter, ValidationError
from trimesh import Trimesh

from chelate.readers.source import Files
from chelate.readers.text import read_text
from chelate.skill import Job, Place, Result, SkillOptions, Unverifiable
from chelate.skill.markdown import plain

from .audit import audit, weld
from .formats import check_size, ends_abruptly, join, read_mesh, write_mesh
from .preview import draw_preview
from .spec import Placed, Shape, build

_SHAPE: TypeAdapter[Placed] = TypeAdapter(Shape)


class Options(SkillOptions):
    action: Literal["audit", "convert", "merge", "build"] = "audit"
    """What to do besides auditing each input. A `spec` is built whatever the action."""
    format: Annotated[
        Literal["stl", "obj", "ply", "glb"], BeforeValidator(lambda name: str(name).lower())
    ] = "stl"
    """The format of the meshes that are written."""
    spec: Shape | str | None = None
    """A solid to build, or the path of a JSON file that holds one."""
    require_watertight: bool = False
    """Makes a surface that is not closed an error."""


def run(job: Job[Options]) -> Result:
    result, options = Result(), job.options
    merging: list[Trimesh] = []
    for source in job.inputs:
        job.progress(source.path)
        with result.reading(source.path):
            mesh = weld(read_mesh(source))
            _inspect(job, result, mesh, source.path, Place(source.path))
            if result.data[source.path]["boundary_edges"] and ends_abruptly(source):
                result.unchecked(
                    "cut-short",
                    "the surface is open and the last line is not ended: the file may be cut short",
                    Place(source.path),
                    hint="Copy it again, or end it with a line break if it is whole.",
                )
            if options.action == "convert":
                _write(job, result, mesh, PurePosixPath(source.path).stem)
            if options.action == "merge":
                merging.append(mesh)
    if options.action == "merge" and merging and len(merging) == len(job.inputs):
        with result.reading(None):
            check_size(sum(len(mesh.faces) for mesh in merging))
            merged = join(merging)
            _inspect(job, result, weld(merged), _write(job, result, merged, "merged"), Place())
    if options.action == "build" or options.spec is not None:
        path = options.spec if isinstance(options.spec, str) else None
        with result.reading(path):
            mesh = build(_shape(options.spec, job.files), job.files)
            name = _write(job, result, mesh, PurePosixPath(path or "model").stem)
            _inspect(job, result, weld(mesh), path or name, Place(path))
    return result


def _shape(spec: Placed | str | None, files: Files) -> Placed:
    if isinstance(spec, Placed):
        return spec
    source = files.locate(spec) if spec else None
    if source is None:
        hint = "Set `spec` to a solid, or to a JSON file of the project that holds one."
        raise Unverifiable("there is no `spec` to build", hint=hint, rule="bad-spec")
    try:
        return _SHAPE.validate_json(read_text(source.file, source.path))
    except ValidationError as problem:
        fault = problem.errors()[0]
        where = ".".join(map(str, fault["loc"])) or "the spec"
        raise Unverifiable(f"{where}: {fault['msg']}", rule="bad-spec") from None


def _inspect(job: Job[Options], result: Result, mesh: Trimesh, name: str, at: Place) -> None:
    facts = audit(mesh, at, result, must_close=job.options.require_watertight)
    picture = job.output / f"preview-{len(result.data) + 1}.png"
    draw_preview(mesh, picture, up=1 if name.lower().endswith(".glb") else 2)
    result.data[name] = facts | {"preview": picture.name}
    result.checked(at.path)
    volume = "no volume" if facts["volume"] is None else f"volume {facts['volume']:.6g}"
    result.summary += (
        f"{plain(name)}: {facts['triangles']:,} triangles, area {facts['area']:.6g}, {volume}.\n\n"
        f"![Preview]({picture.name})\n\n"
    )


def _write(job: Job[Options], result: Result, mesh: Trimesh, stem: str) -> str:
    file = _unused(job.output, stem, job.options.format)
    write_mesh(mesh, file)
    result.summary += f"Wrote {plain(file.name)}: geometry only, without colours or textures.\n\n"
    return file.name


def _unused(folder: Path, stem: str, extension: str) -> Path:
    """Inputs in different folders or formats may share a name."""
    numbered = (f"{stem}-{number}" for number in count(2))
    files = (folder / f"{name}.{extension}" for name in chain([stem], numbered))
    return next(file for file in files if not file.exists())
