"""The trajectory as a table and as pictures."""

import csv
from pathlib import Path

import numpy as np
from cv2.typing import MatLike
from matplotlib.patches import Rectangle

from chelate.skill.figures import GREY, PALETTE, sketch
from chelate.skill.oscillation import spectrum

from .motion import Arc, Swing, Track
from .scene import Box


def write_table(file: Path, track: Track, pixels_per_metre: float | None) -> None:
    """One row for each frame in which the object was found."""
    unit, scale = ("m", pixels_per_metre) if pixels_per_metre else ("px", 1.0)
    velocity, acceleration = track.derivatives()
    vectors = {"{}": track.points}
    if pixels_per_metre:
        vectors["{}_m"] = track.points / scale
    vectors |= {f"v{{}}_{unit}_s": velocity / scale, f"a{{}}_{unit}_s2": acceleration / scale}
    with file.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(["frame", "t", *(name.format(axis) for name in vectors for axis in "xy")])
        for frame, time, *values in zip(track.frames, track.times, *vectors.values(), strict=True):
            parts = (part for value in values for part in (value.real, value.imag))
            writer.writerow(
                [frame, f"{time:.6f}", *("" if np.isnan(p) else f"{p:.6g}" for p in parts)]
            )


def draw_track(file: Path, image: MatLike, size: tuple[int, int], box: Box, track: Track) -> None:
    """The track over the frame in which the object was picked."""
    inches = 6 / max(size)
    width, height = size[0] * inches + 1, size[1] * inches + 0.7
    with sketch(file, "a", width=width, height=height) as panels:
        axes, points = panels["a"], track.points
        axes.imshow(image[..., ::-1], extent=(0, size[0], size[1], 0), interpolation="nearest")
        axes.scatter(points.real, points.imag, c=track.times, s=9, cmap="cool", linewidths=0)
        axes.add_patch(Rectangle(box[:2], box.width, box.height, fill=False, color=PALETTE[4]))
        title = f"{track.times[0]:.4g} s (cyan) to {track.times[-1]:.4g} s (magenta)"
        axes.set(xlabel="x (px)", ylabel="y (px)", title=title)


def draw_motion(file: Path, track: Track, swing: Swing | None, arc: Arc | None) -> None:
    """Position against time, with the fit that the reported numbers come from."""
    with sketch(file, "xy;fs" if swing else "xy", width=8, height=5 if swing else 3.2) as panels:
        for name, part in (("x", np.real), ("y", np.imag)):
            panels[name].plot(track.times, part(track.points), ".", markersize=3)
            panels[name].set(xlabel="t (s)", ylabel=f"{name} (px)")
            if arc:
                panels[name].plot(arc.track.times, part(arc.fitted), label="constant acceleration")
        panels["y"].invert_yaxis()
        if arc:
            panels["x"].legend()
        if swing:
            times, fit = swing.track.times, swing.fit
            fine = np.linspace(times[0], times[-1], 4 * len(times))
            panels["f"].plot(times, swing.along, ".", markersize=3)
            panels["f"].plot(fine, fit(fine), linewidth=0.7)
            panels["f"].set(xlabel="t (s)", ylabel="along the swing (px)")
            panels["s"].axvline(fit.frequency, color=GREY, linewidth=0.7, linestyle="--")
            panels["s"].plot(*spectrum(times, swing.along))
            panels["s"].set(xlabel="f (Hz)", ylabel="amplitude (px)", xlim=(0, 5 * fit.frequency))
