"""What the object looks like, and where in a frame it is.

A place scores by how well the object, pasted there over the background, explains what differs
from the background. Scenery explains nothing, however like the object it looks, so a track
cannot come to rest on it.
"""

from collections.abc import Iterable, Iterator
from itertools import islice, repeat
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike

from chelate.skill import Unverifiable

from .scene import Box, Scene

STRONG = 0.8
WEAK = 0.55
"""An object that is smeared over three times its length scores about this."""
_MIN_PIXELS = 4
_MAX_BLOBS = 8


class Match(NamedTuple):
    centre: complex
    score: float


class Target:
    """The object in `box` of the steadied frame `image`."""

    def __init__(self, scene: Scene, image: MatLike, box: Box) -> None:
        self.scene, self.image, self.box = scene, image, box
        margin = max(2, box.side // 5)
        self._padded = box.grown(margin)
        picture = self._padded.of(image)
        inside = np.pad(np.ones((box.height, box.width), np.uint8), margin)
        self._empty = self._without_object()
        empty = self._padded.of(self._empty)
        moving = scene.changed(picture, empty, share=0.2)
        mask = moving * inside
        if np.count_nonzero(cv2.medianBlur(mask, 3)) < _MIN_PIXELS:
            raise nothing_moves()
        # The ring of background around the object tells it from a larger thing of its colour.
        ring = cv2.dilate(mask, np.ones((2 * margin + 1,) * 2, np.uint8)) * (1 - moving)
        self._mask, self._support = (
            mask.astype(np.float32),
            np.maximum(mask, ring).astype(np.float32),
        )
        self._colour = picture[mask > 0].mean(axis=0, dtype=np.float32)
        self._picture = self._centred(picture)
        self._area = float(mask.sum())
        self.fills_box = self._area > 0.92 * box.width * box.height
        self._energy = float((_squares(self._picture - self._centred(empty)) * mask).sum())
        self._offset = self._padded.centre - _centroid(mask, self._padded)
        x, y, width, height = cv2.boundingRect(mask)
        self._outline = Box(self._padded.x + x, self._padded.y + y, width, height)
        self.background = scene.background
        self.homes = [box.centre]
        """Where the object was first seen, and where it rests."""

    def clear_background(self) -> None:
        """An object that mostly rests is part of the median: put back what it hides there."""
        self.background = self.scene.background.copy()
        stays = self.scene.changed(self.box.of(self.image), self.box.of(self.background))
        if np.count_nonzero(stays) < self._area / 2:
            _paste(self._empty, self.background, self._padded)
            return
        # With the two pictures' roles swapped, the object is found in the background.
        for blob in self.scene.blobs(self.image)[: 4 * _MAX_BLOBS]:
            ghost = next(self._matches(self.scene.background, self.image, blob))
            if ghost.score >= STRONG and abs(ghost.centre - self.box.centre) > self.box.side:
                _paste(self.image, self.background, self._padded.at(ghost.centre))
                self.homes.append(ghost.centre)

    def near(self, image: MatLike, expected: complex, reach: float) -> Match:
        """The best match within `reach`. Of two like objects, the one nearer `expected` wins."""
        area = Box(0, 0, 1, 1).at(expected).grown(round(reach))
        return next(self._matches(image, self.background, area, expected))

    def anywhere(self, image: MatLike) -> list[Match]:
        """Matches among the things that move, best first."""
        blobs = self.scene.blobs(image)
        blobs.sort(key=lambda blob: abs(np.log(blob.side / self._outline.side)))
        matches: list[Match] = []
        found = [  # Objects that touch make one blob.
            match
            for blob in blobs[:_MAX_BLOBS]
            for match in islice(self._matches(image, self.background, blob), 2)
        ]
        for match in sorted(found, key=lambda match: -match.score):
            if match.score >= WEAK and not self.overlaps(match.centre, matches):
                matches.append(match)
        return matches

    def overlaps(self, centre: complex, others: Iterable[Match]) -> bool:
        return any(abs(centre - other.centre) < self._outline.side for other in others)

    def confirm(self, image: MatLike, centre: complex) -> complex | None:
        """The centre, if what moves there has the object's size and colour, in any shape."""
        for _ in range(3):
            around = Box(0, 0, self._padded.side, self._padded.side).at(centre)
            picture = around.of(image)
            mask = self.scene.changed(picture, around.of(self.background), share=0.2)
            if not mask.any():
                return None
            centre = _centroid(mask, around) + self._offset
        tint = np.linalg.norm(picture[mask > 0].mean(axis=0) - self._colour)
        alike = tint < 0.3 * np.sqrt(self._energy / self._area)
        whole = 0.7 < np.count_nonzero(mask) / self._area < 2 and self._in_view(centre)
        return centre if alike and whole else None

    def _without_object(self) -> MatLike:
        """A sample in which the object has left its box, and nothing else has come into it."""
        picture, samples = self.box.of(self.image), list(self.scene.samples.values())
        changes = [np.count_nonzero(self.scene.changed(picture, self.box.of(s))) for s in samples]
        least = max(_MIN_PIXELS, 0.2 * max(changes))
        left = [index for index in np.argsort(changes, kind="stable") if changes[index] >= least]
        if not left:
            raise nothing_moves()
        return samples[int(left[len(left) // 2])]

    def _matches(
        self, image: MatLike, background: MatLike, area: Box, expected: complex | None = None
    ) -> Iterator[Match]:
        """Places whose centre is in `area` or just outside it, best first, without end."""
        area = area.grown(self.box.side // 3).within(image)
        if not area.width or not area.height:
            yield from repeat(Match(area.centre, 0.0))
        first = self._padded.at(complex(area.x, area.y))
        window = Box(first.x, first.y, first.width + area.width, first.height + area.height)
        seen = self._centred(window.of(image))
        scores = self._moving_scores(seen, self._centred(window.of(background)))
        rows, columns = np.indices(scores.shape)
        centres = first.centre + columns + 1j * rows
        at_home = np.abs(centres - self.box.centre) < self.box.side / 2
        if at_home.any():
            scores = np.maximum(scores, at_home * self._still_scores(seen))
        away = 0 if expected is None else np.abs(centres - expected) / self.box.side
        while True:
            y, x = map(int, np.unravel_index(np.argmax(scores - 0.08 * away), scores.shape))
            score = float(scores[y, x])
            peak = _summit(scores, x, y, self._outline.side) if score >= WEAK else complex(x, y)
            centre = first.centre + peak
            engulfed = WEAK <= score < STRONG and self._engulfed(image, background, centre)
            yield Match(centre, score if self._in_view(centre) and not engulfed else 0.0)
            scores[np.abs(centres - centre) < self._outline.side] = 0

    def _moving_scores(self, seen: MatLike, background: MatLike) -> MatLike:
        """Dice's 2ab/(a² + b²) of the change that is seen and the change the object would make."""
        change, painted = seen - background, self._picture * self._mask[..., None]
        shared = _slide(change, painted) - _slide(_dot(change, background), self._mask)
        predicted = self._mismatch(background, self._mask)
        observed = _slide(_squares(change), self._support)
        # The constant keeps noise from matching where the object would hardly show.
        return np.asarray(2 * shared / (predicted + observed + 0.02 * self._energy))

    def _still_scores(self, seen: MatLike) -> MatLike:
        """Likeness to the first sight, surroundings too, for an object that never moves clear."""
        return np.asarray(1 - self._mismatch(seen, self._support) / self._energy)

    def _mismatch(self, image: MatLike, weights: MatLike) -> MatLike:
        """At each place, the weighted sum of squared differences from the object's picture."""
        own = (_squares(self._picture) * weights).sum()
        cross = _slide(image, self._picture * weights[..., None])
        return np.asarray(own - 2 * cross + _slide(_squares(image), weights))

    def _centred(self, image: MatLike) -> MatLike:
        """Small numbers keep sums of squares accurate in single precision."""
        return cv2.subtract(image, self._colour.astype(float)[None], dtype=cv2.CV_32F)

    def _engulfed(self, image: MatLike, background: MatLike, centre: complex) -> bool:
        """Whether the ring differs from the background much as the middle does: a larger thing."""
        place, ring = self._padded.at(centre), self._support > self._mask
        change = _squares(cv2.absdiff(place.of(image), place.of(background)).astype(np.float32))
        return bool(ring.any() and change[ring].mean() > 0.45 * change[self._mask > 0].mean())

    def _in_view(self, centre: complex) -> bool:
        """A part of the object would give a centre that is off."""
        outline = self._outline.at(self._outline.centre + centre - self.box.centre)
        seen = outline.within(self.image)
        return seen.width * seen.height >= 0.9 * outline.width * outline.height


def nothing_moves() -> Unverifiable:
    return Unverifiable(
        "nothing in the box moves against the background",
        hint="Put `box` around the object as it is in frame `start_frame`, and keep the "
        "camera still.",
        rule="no-motion",
    )


def _summit(scores: MatLike, x: int, y: int, side: int) -> complex:
    """The middle of a peak's top: finer than a pixel, and true for a motion-blurred streak."""
    around = Box(x, y, 1, 1).grown(max(side, 3)).within(scores)
    local = scores[around.y : around.y + around.height, around.x : around.x + around.width]
    top = local - (scores[y, x] - 0.2 * (scores[y, x] - max(local.min(), 0)) - 1e-6)
    _, labels = cv2.connectedComponents((top > 0).astype(np.uint8))
    weights = top * (labels == labels[y - around.y, x - around.x]) * (top > 0)
    return _centroid(weights, around) - (0.5 + 0.5j) if weights.any() else complex(x, y)


def _centroid(weights: MatLike, box: Box) -> complex:
    rows, columns = np.indices(weights.shape) + 0.5
    return complex(box.x, box.y) + complex(np.average(columns + 1j * rows, weights=weights))


def _paste(source: MatLike, image: MatLike, box: Box) -> None:
    x, y, width, height = box.within(image)
    image[y : y + height, x : x + width] = source[y : y + height, x : x + width]


def _slide(image: MatLike, kernel: MatLike) -> MatLike:
    return cv2.matchTemplate(image, kernel, cv2.TM_CCORR)


def _dot(image: MatLike, other: MatLike) -> MatLike:
    return cv2.transform(image * other, np.ones((1, 3), np.float32))


def _squares(image: MatLike) -> MatLike:
    return _dot(image, image)
