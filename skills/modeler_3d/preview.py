"""A picture of a mesh, drawn with a depth buffer and no display."""

from pathlib import Path

import numpy as np
from matplotlib.colors import to_rgb
from numpy.typing import NDArray
from trimesh import Trimesh

from chelate.skill.figures import PALETTE, drawing

Floats = NDArray[np.float64]

_SIDE = 480
_MAX_FRAGMENTS = 4_000_000
"""A mesh with many layers is drawn more coarsely, to stay within this many painted pixels."""
_OUTSIDE, _INSIDE = to_rgb(PALETTE[5]), to_rgb(PALETTE[1])
_LIGHT = np.array([-0.3, 0.5, 0.81])


def draw_preview(mesh: Trimesh, file: Path, *, up: int) -> None:
    """Two opposite views, with axis `up` upward. The backs of triangles are orange."""
    with drawing(file, width=6.4, height=3.8) as figure:
        for axes, sign, title in zip(
            figure.subplots(1, 2), (1, -1), ("above", "below"), strict=True
        ):
            eye = np.roll([0.55, -0.7, 0.45], up - 2) * sign
            axes.imshow(_render(mesh, eye / np.linalg.norm(eye), np.eye(3)[up]))
            axes.set_title(f"from {title}")
            axes.set_axis_off()
        figure.supxlabel(" × ".join(f"{extent:.4g}" for extent in mesh.extents), fontsize="medium")


def _render(mesh: Trimesh, eye: Floats, up: Floats) -> Floats:
    right = np.cross(up, eye) / np.linalg.norm(np.cross(up, eye))
    camera = np.column_stack([right, np.cross(eye, right), eye])
    points = mesh.vertices @ camera
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    triangles = (points / (2.04 * np.abs(points[:, :2]).max() or 1) + 0.5)[mesh.faces]
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    cover, heights = np.abs(normals[:, 2]).sum() / 2, np.ptp(triangles[..., 1], axis=1).sum()
    affordable = min(np.sqrt(_MAX_FRAGMENTS / max(cover, 1)), _MAX_FRAGMENTS / max(heights, 1))
    side = int(np.clip(affordable, 1, _SIDE))
    pixels, faces = _nearest(triangles * side, side)
    facing = normals[faces] / (np.linalg.norm(normals[faces], axis=1, keepdims=True) + 1e-300)
    lit = 0.35 + 0.65 * np.clip(facing @ _LIGHT * np.sign(facing[:, 2]), 0, 1)
    image = np.ones((side * side, 3))
    image[pixels] = np.where(facing[:, 2:] > 0, _OUTSIDE, _INSIDE) * lit[:, None]
    return image.reshape(side, side, 3)[::-1]


def _nearest(triangles: Floats, side: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The covered pixels, and the triangle nearest the eye in each, by scan lines."""
    order = triangles[..., 1].argsort(axis=1)[..., None]
    low, middle, high = np.take_along_axis(triangles, order, axis=1).transpose(1, 0, 2)
    face, y = _whole_numbers(low[:, 1], high[:, 1])
    low, middle, high = low[face], middle[face], high[face]
    under = (y < middle[:, 1])[:, None]
    one = _crossing(low, high, y, 1)
    other = _crossing(np.where(under, low, middle), np.where(under, middle, high), y, 1)
    span, x = _whole_numbers(np.minimum(one, other)[:, 0], np.maximum(one, other)[:, 0])
    nearness = _crossing(one[span], other[span], x, 0)[:, 2]
    pixel = y[span] * side + x
    nearest = np.full(side * side, -np.inf)
    np.maximum.at(nearest, pixel, nearness)
    shown = nearness == nearest[pixel]
    return pixel[shown], face[span[shown]]


def _whole_numbers(start: Floats, stop: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Every whole number in each range, with the index of its range."""
    first = np.ceil(start).astype(np.intp)
    counts = np.ceil(stop).astype(np.intp) - first
    index = np.repeat(np.arange(len(counts)), counts)
    return index, np.arange(len(index)) + (first - np.cumsum(counts) + counts)[index]


def _crossing(start: Floats, stop: Floats, value: NDArray[np.intp], axis: int) -> Floats:
    """The point of each segment whose coordinate `axis` is `value`."""
    share = (value - start[:, axis]) / (stop[:, axis] - start[:, axis])
    return np.asarray(start + share[:, None] * (stop - start))
