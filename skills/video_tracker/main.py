"""From a video to a trajectory, its measurements, and what was not seen."""

from dataclasses import replace
from itertools import chain
from pathlib import PurePosixPath
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, FiniteFloat

from chelate.skill import Job, Place, Result, SkillOptions, Unverifiable

from .artifacts import draw_motion, draw_track, write_table
from .discovery import Candidate, discover
from .follower import Follower, Tracker
from .motion import Arc, Swing, Track, find_arc, find_swing
from .scene import Box, Scene
from .target import Target, nothing_moves
from .video import Video

Positive = Annotated[FiniteFloat, Field(gt=0)]

MIN_FRAMES = 3
_WORKING_BOX = 80
"""Frames are reduced until the box is this many pixels across, since matching costs by area."""
_MAX_GAPS = 10
_RIVAL = 0.3
"""Another object with this share of the best one's merit may be the one that was meant."""
_BYSTANDER = 0.05


def _numbers(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else value


class Options(SkillOptions):
    box: Annotated[
        tuple[FiniteFloat, FiniteFloat, Positive, Positive] | None, BeforeValidator(_numbers)
    ] = None
    """The object in `start_frame`: x, y, width and height in pixels from the top left."""
    start_frame: int = Field(default=0, ge=0)
    """The frame, counted from 0, at which tracking starts."""
    tracker: Annotated[Tracker, BeforeValidator(lambda name: str(name).lower())] = "auto"
    """`auto` matches first and turns to CSRT when that fails. `csrt` and `kcf` go first."""
    pixels_per_metre: Positive | None = None
    """The scale in the plane of the motion."""
    capture_rate: Positive | None = None
    """Frames for each real second, for a slow-motion or time-lapse video."""


def run(job: Job[Options]) -> Result:
    result, options, at = Result(), job.options, Place(job.input.path)
    side = max(options.box[2:]) if options.box else 1
    video = Video(job.input.file, job.progress, most_scale=_WORKING_BOX / side)
    facts: dict[str, Any] = {"frames": None, "period_s": None}
    result.data[job.input.path] = facts
    with result.reading(job.input.path):
        scene = _scene(video, options.start_frame)
        if options.box:
            target = _boxed(video, scene, options.box, options.start_frame)
        else:
            found = discover(scene, job.progress)
            target = found[0].target
            _report_others(result, at, found, video.scale)
        track = _follow(video, target, options)
        _report_gaps(result, at, track, options.start_frame, video.count)
        result.checked(job.input.path, len(track))
        facts |= _measure(job, result, video, target, track)
    facts["frames"] = video.count
    if video.damage:
        result.unchecked("damaged-video", video.damage, at, hint="Copy or export the video again.")
    return result


def _scene(video: Video, start: int) -> Scene:
    frames = video.frames(start)
    first = next(frames, None)
    if first is None:
        raise Unverifiable(
            f"`start_frame` is {start}, but the last frame is {video.count - 1}", rule="bad-option"
        )
    return Scene(video, chain([first], frames))


def _boxed(video: Video, scene: Scene, box: tuple[float, ...], start: int) -> Target:
    x, y, width, height = (round(value * video.scale) for value in box)
    image = scene.samples[start]
    inside = Box(x, y, max(width, 2), max(height, 2)).within(image)
    if min(inside.width, inside.height) < 2:
        raise Unverifiable(
            f"`box` lies outside the picture, which is {video.size[0]} by {video.size[1]} pixels",
            hint="Give x, y, width and height from the top left, as a player shows the video.",
            rule="bad-option",
        )
    target = Target(scene, image, inside)
    # A box within the object, or tight on it, leaves out the outline that marks it best.
    if target.fills_box:
        return Target(scene, image, inside.grown(max(2, inside.side // 3)).within(image))
    return target


def _follow(video: Video, target: Target, options: Options) -> Track:
    target.clear_background()
    follower = Follower(target, options.tracker, target.box.centre if options.box else None)
    rows = []
    for frame in video.frames(options.start_frame):
        centre = follower.step(target.scene.steady(video.image(frame)), frame.time)
        if centre is not None:
            rows.append((frame.number, frame.time, centre / video.scale))
    if len(rows) < MIN_FRAMES:
        raise Unverifiable(
            f"the object was found in only {len(rows)} of {video.count} frames",
            hint="Put `box` closely around the object, in a frame where it is whole and sharp.",
            rule="lost-frames",
        )
    track = Track(*map(np.array, zip(*rows, strict=True)))
    if track.stays_put(1 / video.scale, target.box.side / video.scale):
        raise nothing_moves()
    rate = options.capture_rate
    return replace(track, times=track.frames / rate) if rate else track


def _report_others(result: Result, at: Place, found: list[Candidate], scale: float) -> None:
    best = found[0]
    others = [other for other in found[1:] if other.merit >= _BYSTANDER * best.merit]
    if others:
        tracked, *rest = (list(c.target.box.scaled(1 / scale)) for c in [best, *others])
        result.add(
            "unchecked" if others[0].merit >= _RIVAL * best.merit else "warning",
            "several-objects",
            f"several things move in frame {best.frame}: the one at {tracked} was tracked, "
            f"and not that at {' or '.join(map(str, rest))}",
            at,
            hint=f"Choose one: `box = {tracked}` with `start_frame = {best.frame}`.",
        )


def _report_gaps(result: Result, at: Place, track: Track, start: int, count: int) -> None:
    if track.frames[0] > start:
        result.warning(
            "late-start",
            f"the object is first seen in frame {track.frames[0]}",
            at,
            hint=f"Set `start_frame = {track.frames[0]}` if that is right.",
        )
    edges = np.append(track.frames, count)
    gaps = [(edges[i] + 1, edges[i + 1] - 1) for i in np.flatnonzero(np.diff(edges) > 1)]
    if gaps:
        spans = [f"{first}" if first == last else f"{first}–{last}" for first, last in gaps]
        more = f" and {len(gaps) - _MAX_GAPS} more gaps" if len(gaps) > _MAX_GAPS else ""
        result.unchecked(
            "lost-frames",
            f"the object is hidden, out of view or lost in {count - edges[0] - len(track)} of "
            f"{count} frames ({', '.join(spans[:_MAX_GAPS])}{more}); the table leaves them out",
            at,
            hint="If it is in view there, put `box` closely around it where it is sharp.",
        )


def _measure(
    job: Job[Options], result: Result, video: Video, target: Target, track: Track
) -> dict[str, Any]:
    box = target.box.scaled(1 / video.scale)
    stretch = track.main_stretch(video.size, box.side)
    swing = find_swing(stretch)
    # A ball that bounces repeats itself too, but in arcs that are far from a sine.
    arc = None if swing and swing.fit.explained > 0.97 else find_arc(stretch)
    stem = PurePosixPath(job.input.path).stem
    result.conversions[job.input.path] = f"{stem}_trajectory.csv"
    write_table(job.output / f"{stem}_trajectory.csv", track, job.options.pixels_per_metre)
    draw_track(job.output / "track.png", target.image, video.size, box, track)
    draw_motion(job.output / "motion.png", track, swing, arc)
    facts: dict[str, Any] = {"tracked": len(track), "box": list(box)}
    lines = [f"The object was found in {len(track)} of {video.count} frames."]
    if target.scene.shaky:
        lines.append("The camera moves, so positions are those in the first frame's view.")
    if swing:
        lines.append(_describe_swing(swing, facts))
        if swing.fit.explained < 0.9:
            result.warning(
                "rough-fit",
                f"a damped sine explains only {swing.fit.explained:.0%} of the motion",
                Place(job.input.path),
                hint="Look at motion.png, and set `start_frame` after the release.",
            )
    if arc:
        lines.append(_describe_arc(arc, job.options.pixels_per_metre, facts))
    result.summary = " ".join(lines) + "\n\n![The track](track.png)\n\n![The motion](motion.png)"
    return facts


def _describe_swing(swing: Swing, facts: dict[str, Any]) -> str:
    fit, frames = swing.fit, swing.track.frames[[0, -1]].tolist()
    facts.update(
        period_s=fit.period,
        period_error_s=fit.period_error,
        period_fft_s=fit.fft_period,
        frequency_hz=fit.frequency,
        damping_per_s=fit.damping,
        damping_error_per_s=fit.damping_error,
        amplitude_px=fit.amplitude,
        period_frames=frames,
    )
    return (
        f"Over frames {frames[0]}–{frames[1]} its period is {fit.period:.5g} ± "
        f"{fit.period_error:.1g} s, and its damping {fit.damping:.3g} ± {fit.damping_error:.1g} /s."
    )


def _describe_arc(arc: Arc, pixels_per_metre: float | None, facts: dict[str, Any]) -> str:
    unit, scale = ("m", pixels_per_metre) if pixels_per_metre else ("px", 1.0)
    size, error = abs(arc.acceleration) / scale, arc.error / scale
    frames = arc.track.frames[[0, -1]].tolist()
    facts.update(
        {f"acceleration_{unit}_s2": size, f"acceleration_error_{unit}_s2": error},
        acceleration_frames=frames,
    )
    return (
        f"Over frames {frames[0]}–{frames[1]} its acceleration is "
        f"{size:.4g} ± {error:.2g} {unit}/s²."
    )
