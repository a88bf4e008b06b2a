"""Follows the target from frame to frame, and says so when it cannot."""

from collections import deque
from typing import Literal

import cv2
import numpy as np
from cv2.typing import MatLike
from scipy.optimize import linear_sum_assignment

from .scene import Box
from .target import STRONG, WEAK, Match, Target

Tracker = Literal["auto", "csrt", "kcf"]

_MIN_OPENCV_SIDE = 12
_FAIR = (WEAK + STRONG) / 2
_CENSUS = 8
"""Things that look like the object are counted once in this many frames."""
_COAST = 10
"""For this many lost frames the object is expected to keep its course."""


class Follower:
    """Matching is fast and cannot drift. OpenCV's tracker follows what turns or changes shape."""

    def __init__(self, target: Target, tracker: Tracker, start: complex | None) -> None:
        self._target, self._kind = target, tracker
        self._start = start
        self._on_course = target.box.side / 2
        self._seen: deque[tuple[float, complex]] = deque(maxlen=2)
        self._missed = 0
        self._previous: MatLike | None = None
        self._opencv: cv2.Tracker | None = None
        self._found = 0
        self._twins = self._find_twins(target.image, target.box.centre)

    def step(self, image: MatLike | None, time: float) -> complex | None:
        centre, self._start = self._start, None
        if centre is None and image is not None:
            centre = self._locate(image, time)
        if centre is None:
            self._missed += 1
        else:
            self._seen.append((time, centre))
            self._missed = 0
            self._found += 1
            if image is not None and self._found % _CENSUS == 0:
                self._twins = self._find_twins(image, centre)
        self._previous = None if centre is None else image
        return centre

    def _locate(self, image: MatLike, time: float) -> complex | None:
        if not self._seen:
            match = self._first_sight(image)
            return match.centre if match else None
        (before, earlier), (then, last) = self._seen[0], self._seen[-1]
        coasting = then > before and self._missed <= _COAST
        stride = (last - earlier) * (time - then) / (then - before) if coasting else 0j
        if self._twins and len(self._seen) == 1:
            stride = self._first_stride(image, last)
        if self._kind != "auto" and (centre := self._track(image, last + stride)) is not None:
            return centre
        if match := self._match(image, last + stride, stride):
            self._opencv = None
            return match.centre
        if self._kind == "auto" and (centre := self._track(image, last + stride)) is not None:
            return centre
        return None if self._missed else self._confirm(image, last + stride, last + stride)

    def _match(self, image: MatLike, expected: complex, stride: complex) -> Match | None:
        target = self._target
        near = target.near(image, expected, self._on_course + min(abs(stride), 100) / 2)
        unmistakable = not self._twins or abs(near.centre - expected) < self._on_course
        if near.score >= STRONG and unmistakable:
            return near
        far = target.anywhere(image)
        # Unless all look-alikes are in sight besides, a match off course may be one of them.
        reach = self._on_course
        if not self._twins or len(far) > len(self._twins):
            bounce = target.box.side + 2 * abs(stride)
            reach = max(bounce, max(image.shape) / 4) * (1 + self._missed)
        floor = WEAK if self._missed <= _COAST else _FAIR
        return max(
            (m for m in [near, *far] if m.score >= floor and abs(m.centre - expected) <= reach),
            key=lambda m: m.score - 0.3 * abs(m.centre - expected) / reach,
            default=None,
        )

    def _find_twins(self, image: MatLike, centre: complex) -> list[complex]:
        matches = self._target.anywhere(image)
        return [
            m.centre for m in matches if m.score >= _FAIR and not self._target.overlaps(centre, [m])
        ]

    def _first_stride(self, image: MatLike, start: complex) -> complex:
        """With no course yet to go by, pair the look-alikes off so that they move least in all."""
        now = np.array([match.centre for match in self._target.anywhere(image)])
        if len(now) <= len(self._twins):
            return 0j
        _, pairs = linear_sum_assignment(np.abs(np.subtract.outer([start, *self._twins], now)) ** 2)
        return complex(now[pairs[0]] - start)

    def _first_sight(self, image: MatLike) -> Match | None:
        target = self._target
        # An object that waits at the start may be so like the background that it makes no blob,
        # or only a part of one.
        at_home = [target.near(image, home, target.box.side) for home in target.homes]
        matches = sorted([*target.anywhere(image), *at_home], key=lambda match: -match.score)
        sure = (m for m in matches if m.score >= _FAIR or target.confirm(image, m.centre))
        return next(sure, None)

    def _track(self, image: MatLike, expected: complex) -> complex | None:
        """OpenCV's answer, if the target confirms it: left alone, it settles on the background."""
        if self._previous is None:
            return None
        if self._opencv is None:
            box = self._target.box.at(self._seen[-1][1])
            box = box.grown(max(0, _MIN_OPENCV_SIDE - min(box[2:])) // 2).within(image)
            self._opencv = (cv2.TrackerKCF if self._kind == "kcf" else cv2.TrackerCSRT).create()
            self._opencv.init(self._previous, box)
        found, (x, y, width, height) = self._opencv.update(image)
        centre = self._confirm(image, Box(x, y, width, height).centre, expected) if found else None
        if centre is None:
            self._opencv = None
        return centre

    def _confirm(self, image: MatLike, guess: complex, expected: complex) -> complex | None:
        centre = self._target.confirm(image, guess)
        if centre is not None and self._twins and abs(centre - expected) > self._on_course:
            return None
        return centre
