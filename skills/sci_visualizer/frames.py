"""A contact sheet of an animation's frames."""

import struct
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from PIL import Image, ImageSequence

from chelate.skill import CorruptInput, Unverifiable

MAX_PIXELS = 2_000_000_000
"""In all frames together, since each has to be decoded to reach the next."""
_THUMBNAIL = (800, 800)


def draw_frames(axes: Axes, file: Path, wanted: int) -> str:
    """Returns what a caption has to say about the frames."""
    frames, total = _read(file, wanted)
    width, height = next(iter(frames.values())).size
    shape = axes.bbox.width / axes.bbox.height * height / width
    columns = max(
        range(1, len(frames) + 1), key=lambda n: min(shape / n, 0.85 / -(-len(frames) // n))
    )
    rows = -(-len(frames) // columns)
    axes.set_axis_off()
    for index, (label, image) in enumerate(frames.items()):
        row, column = divmod(index, columns)
        cell = axes.inset_axes(
            (column / columns, 1 - (row + 1) / rows, 0.96 / columns, 0.84 / rows)
        )
        cell.imshow(image)
        cell.set(xticks=[], yticks=[])
        cell.spines[:].set(visible=True, linewidth=0.4)
        cell.set_title(label, size=min(7, 36 / rows), pad=2)
    return f"{len(frames)} of {total} frames, numbered from 0."


def _read(file: Path, wanted: int) -> tuple[dict[str, Image.Image], int]:
    """Evenly spread frames, from the first to the last, by their labels."""
    frames, milliseconds = {}, 0
    try:
        with Image.open(file, formats=["GIF", "PNG", "WEBP"]) as animation:
            total = getattr(animation, "n_frames", 1)
            if total * animation.width * animation.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            chosen = set(np.linspace(0, total - 1, wanted).round())
            for number, frame in enumerate(ImageSequence.Iterator(animation)):
                if number in chosen:
                    frames[f"{number}: {milliseconds / 1000:.2f} s"] = image = frame.convert("RGBA")
                    image.thumbnail(_THUMBNAIL)
                milliseconds += frame.info.get("duration", 0)
    except Image.DecompressionBombError:
        raise Unverifiable("the animation has too many pixels", rule="limit") from None
    except (OSError, EOFError, IndexError, ValueError, struct.error):
        raise CorruptInput("this is not a whole animation", hint="Export it again.") from None
    return frames, total
