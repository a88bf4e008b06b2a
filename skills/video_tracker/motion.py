"""What a track says: its gaps, velocity, period and acceleration."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from chelate.skill.oscillation import Floats, Oscillation, fit_oscillation

Points = NDArray[np.complex128]

_MAX_BRIDGED = 4
"""A stand or a finger hides the object for this many frames, too few to lose count of cycles."""
_MIN_AMPLITUDE = 0.5
_MIN_ARC = 6
_SMOOTH = 4
"""The degree of a curve that follows half a swing."""
_MOST_BEND = 0.025
"""How far a flight may be from a parabola, as a share of how far that is from a line."""


@dataclass(frozen=True)
class Track:
    """The frames in which the object was found, and its centres, x + iy, in the video's pixels."""

    frames: NDArray[np.int64]
    times: Floats
    points: Points

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, part: slice) -> "Track":
        return Track(self.frames[part], self.times[part], self.points[part])

    @cached_property
    def travelled(self) -> Floats:
        """The distance gone by each frame. Jitter of under half a pixel does not add up."""
        steps = np.abs(np.diff(self.points, prepend=self.points[0]))
        return np.cumsum(np.where(steps > 0.5, steps, 0.01 * steps))

    @property
    def extent(self) -> float:
        return float(np.hypot(np.ptp(self.points.real), np.ptp(self.points.imag)))

    def stays_put(self, jitter: float, side: float) -> bool:
        """Scenery that the object passes over wavers and is lost then, but it goes nowhere."""
        strayed = np.abs(self.points - np.median(self.points))
        unbroken = (np.diff(self.frames) == 1).all()
        away = strayed > (jitter if unbroken else side / 3)
        return not (away[:-1] & away[1:]).any()

    def _split(self, breaks: NDArray[np.bool_]) -> list["Track"]:
        """`breaks` says for each pair of neighbours whether to part them."""
        cuts = [0, *(np.flatnonzero(breaks) + 1), len(self)]
        return [self[start:stop] for start, stop in pairwise(cuts)]

    def main_stretch(self, size: tuple[int, int], side: float) -> "Track":
        """The part with the most travel in which the object never left the view."""
        x, y = self.points.real, self.points.imag
        room = np.minimum.reduce([x, y, size[0] - x, size[1] - y])
        steps = np.abs(np.diff(self.points, prepend=self.points[0]))
        at_edge = (room < side + steps)[:-1]
        missing = np.diff(self.frames) - 1
        parts = self._split(missing > np.where(at_edge, 0, _MAX_BRIDGED))
        return max(parts, key=lambda part: part.travelled[-1])

    def derivatives(self) -> tuple[Points, Points]:
        """Velocity and acceleration from each frame's two neighbours; NaN beside a gap."""
        steps = np.where(np.diff(self.frames) == 1, np.diff(self.times), np.nan)
        slopes = np.diff(self.points) * (1 / steps)
        velocity, acceleration = np.full((2, len(self)), complex(np.nan, np.nan))
        acceleration[1:-1] = np.diff(slopes) * (2 / (steps[:-1] + steps[1:]))
        velocity[1:-1] = slopes[:-1] + acceleration[1:-1] * steps[:-1] / 2
        return velocity, acceleration


@dataclass(frozen=True)
class Swing:
    track: Track
    along: Floats
    """The position along the direction of the swing."""
    fit: Oscillation


@dataclass(frozen=True)
class Arc:
    """A stretch of constant acceleration."""

    track: Track
    acceleration: complex
    error: float
    fitted: Points


def find_swing(track: Track) -> Swing | None:
    track = _in_motion(track)
    if len(track) < _MIN_ARC:
        return None
    wobble = track.points - _polynomial(track, track, 1)[0]
    # Squaring a complex number doubles its angle, so that opposite directions add up.
    direction = np.exp(0.5j * np.angle(np.sum(wobble**2)))
    along = ((track.points - track.points.mean()) / direction).real
    fit = fit_oscillation(track.times, along)
    if fit is None or np.std((wobble / direction).real) < _MIN_AMPLITUDE:
        return None
    return Swing(track, along, fit)


def find_arc(track: Track) -> Arc | None:
    """The longest flight, without the hold before it or the bounce after it."""
    if len(track) < _MIN_ARC:
        return None
    tolerance = max(1.5, 0.005 * track.extent)
    seeds = np.searchsorted(track.travelled, np.linspace(0, track.travelled[-1], 16))
    starts = np.unique(np.clip(seeds - _MIN_ARC // 2, 0, len(track) - _MIN_ARC))
    flights = (_grow(track, int(start), tolerance) for start in starts)
    flight = max(filter(None, flights), key=lambda part: part.travelled[-1], default=None)
    if flight is None:
        return None
    fitted, curvature, gain = _polynomial(flight, flight, 2)
    share = flight.travelled[-1] / track.travelled[-1]
    bow = abs(curvature) * np.ptp(flight.times) ** 2 / 4
    # Any smooth path is a parabola over a stretch that is short and nearly straight.
    if share < (0.2 if bow > 15 * tolerance else 0.6) or _bends_smoothly(flight, track):
        return None
    spread = np.sqrt(np.sum(np.abs(flight.points - fitted) ** 2) / (len(flight) - 3))
    return Arc(flight, 2 * curvature, 2 * gain * float(spread), fitted)


def _bends_smoothly(flight: Track, track: Track) -> bool:
    """Whether the acceleration changes gradually, as in any part of a swing.

    A true flight ends with a jolt, such as a bounce or a catch, which no smooth curve follows.
    """
    moving, margin = _in_motion(track)[:-1], len(flight) // 3  # The last frame may be at rest.
    noise = _misfit(flight, _SMOOTH) / (len(flight) - _SMOOTH - 1)
    for reach in (margin, 0):
        ends = flight.frames[0] - reach, flight.frames[-1] + reach + 1
        part = moving[slice(*np.searchsorted(moving.frames, ends))]
        if (spare := len(part) - _SMOOTH - 1) < 2:
            continue
        line, parabola, curve = (_misfit(part, degree) for degree in (1, 2, _SMOOTH))
        smooth = curve / spare <= 3 * noise + 0.05
        beyond_noise = (parabola - curve) / (_SMOOTH - 2) > 8 * curve / spare
        if smooth and beyond_noise and parabola - curve > _MOST_BEND**2 * (line - parabola):
            return True
    return False


def _misfit(part: Track, degree: int) -> float:
    return float(np.sum(np.abs(part.points - _polynomial(part, part, degree)[0]) ** 2))


def _in_motion(track: Track) -> Track:
    """Without the wait before the release and after the stop."""
    ends = (track.points[0], track.points[-1])
    left, arriving = (np.abs(track.points - end) > 0.03 * track.extent for end in ends)
    return track[max(int(left.argmax()) - 1, 0) : len(track) - max(arriving[::-1].argmax() - 1, 0)]


def _grow(track: Track, start: int, tolerance: float) -> Track | None:
    """Widen a few frames to all their neighbours that lie on the same parabola."""
    stop = start + _MIN_ARC
    for _ in range(50):
        off = np.abs(track.points - _polynomial(track[start:stop], track, 2)[0]) > tolerance
        if off[start:stop].mean() > 0.1:
            return None
        before, after = np.flatnonzero(off[:start]), np.flatnonzero(off[stop:])
        wider = (
            int(before[-1]) + 1 if before.size else 0,
            stop + int(after[0]) if after.size else len(track),
        )
        if wider == (start, stop):
            break
        start, stop = wider
    return track[start:stop]


def _polynomial(part: Track, track: Track, degree: int) -> tuple[Points, complex, float]:
    """A fit to `part`: its points at `track`'s times, its top term, and that term's noise gain."""
    middle = part.times.mean()
    solver = np.linalg.pinv(np.vander(part.times - middle, degree + 1))
    terms = solver @ part.points
    fitted = np.polyval(terms, track.times - middle).astype(np.complex128)
    return fitted, terms[0], float(np.linalg.norm(solver[0]))
