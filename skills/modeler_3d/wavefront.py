"""The geometry of an OBJ file.

trimesh's reader counts negative indices from the end of the file instead of from the face,
which gives a wrong mesh in silence.
"""

import numpy as np
import polars as pl
from trimesh import Trimesh

from chelate.skill import CorruptInput, Place, Unverifiable

from .polygons import mesh_of

_FREE_FORM = ["surf", "cstype"]
_TEXT, _WORD, _KEYWORD = pl.col("text"), pl.col("word"), pl.col("keyword")


def read_obj(text: str) -> Trimesh:
    statements = _statements(text)
    if statements["keyword"].is_in(_FREE_FORM).any():
        raise Unverifiable("it holds free-form surfaces", hint="Export it as polygons.")
    vertices, faces = (statements.filter(_KEYWORD.eq(keyword)) for keyword in "vf")
    points = vertices.select(
        _WORD.list.get(n, null_on_oob=True).cast(pl.Float64, strict=False).alias(axis)
        for n, axis in enumerate("xyz", 1)
    )
    unread = points.select(pl.any_horizontal(pl.all().is_null())).to_series()
    _refuse(vertices.filter(unread), "vertex")
    sides = faces["word"].list.len().cast(pl.Int64).to_numpy() - 1
    _refuse(faces.filter(sides < 3), "face")
    owners = np.repeat(np.arange(len(faces)), sides)
    written = faces["word"].list.slice(1).explode(empty_as_null=False)
    first = written.str.splitn("/", 2).struct[0]
    indices = first.cast(pl.Int64, strict=False).fill_null(0).to_numpy()
    corners = np.where(indices < 0, indices + faces["known"].to_numpy()[owners], indices - 1)
    _refuse(faces[owners[corners < 0][:1]], "face")
    if (highest := corners.max(initial=-1)) >= len(points):
        raise CorruptInput(
            f"a face uses vertex {highest + 1}, but there are {len(points)}",
            Place(line=faces["line"][int(owners[corners.argmax()])]),
        )
    return mesh_of(points.to_numpy(order="c", writable=True), corners, sides)


def _statements(text: str) -> pl.DataFrame:
    """Each with its last `line`, its `word`s, and the number of vertices `known` by then."""
    lines = pl.Series("text", [text]).str.replace_all("#.*", "").str.split("\n").explode()
    statements = lines.str.strip_chars().to_frame().with_row_index("line", 1)
    if (continued := statements["text"].str.ends_with("\\")).any():
        whole = (~continued).shift(fill_value=True).cum_sum().alias("statement")
        parts = _TEXT.str.strip_suffix("\\").str.join(" ").str.strip_chars()
        statements = statements.group_by(whole, maintain_order=True).agg(pl.last("line"), parts)
    return (
        statements.select("line", word=_TEXT.str.replace_all(r"\s\s+|[^\S ]", " ").str.split(" "))
        .with_columns(keyword=_WORD.list.first())
        .with_columns(known=_KEYWORD.eq("v").cum_sum().cast(pl.Int64))
    )


def _refuse(faulty: pl.DataFrame, what: str) -> None:
    for line, words in faulty.head(1).select("line", "word").iter_rows():
        raise CorruptInput(f'"{" ".join(words)[:60]}" is not a {what}', Place(line=line))
