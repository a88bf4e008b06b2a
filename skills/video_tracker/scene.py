"""What stays still in a video: its background, freed of camera shake and changes of exposure."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike

from .video import Frame, Video

MAX_SAMPLES = 40
_MIN_CHANGE = 14
"""In grey levels: compression alone changes a still picture by less."""
_MIN_LANDMARKS = 12
_MIN_CORNER = 4e-4
"""The sharpness of a corner of some 20 grey levels. Noise has fainter ones."""


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def centre(self) -> complex:
        """Points are complex numbers, x + iy, in pixels from the top left corner."""
        return complex(self.x + self.width / 2, self.y + self.height / 2)

    @property
    def side(self) -> int:
        return max(self.width, self.height)

    def grown(self, margin: int) -> "Box":
        return Box(
            self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin
        )

    def scaled(self, factor: float) -> "Box":
        x, y, width, height = (round(value * factor) for value in self)
        return Box(x, y, max(width, 1), max(height, 1))

    def at(self, centre: complex) -> "Box":
        x, y = round(centre.real - self.width / 2), round(centre.imag - self.height / 2)
        return Box(x, y, self.width, self.height)

    def within(self, image: MatLike) -> "Box":
        x, y = max(self.x, 0), max(self.y, 0)
        right = min(self.x + self.width, image.shape[1])
        bottom = min(self.y + self.height, image.shape[0])
        return Box(x, y, max(right - x, 0), max(bottom - y, 0))

    def of(self, image: MatLike) -> MatLike:
        """A copy of this part of `image`, whose edge is repeated where the box passes it."""
        centre = self.x + (self.width - 1) / 2, self.y + (self.height - 1) / 2
        return cv2.getRectSubPix(image, (self.width, self.height), centre)


class Scene:
    """Built in one pass over the video, from a bounded number of evenly spread frames."""

    def __init__(self, video: Video, frames: Iterable[Frame]) -> None:
        samples = _spread(video, frames)
        self._landmarks = _Landmarks(next(iter(samples.values())))
        self.shaky = any(map(self._landmarks.moved, samples.values()))
        self._exposure = _median([_coarse(image) for image in samples.values()])
        steadied = ((number, self.steady(image)) for number, image in samples.items())
        self.samples = {number: image for number, image in steadied if image is not None}
        images = list(self.samples.values())
        self.background = _median(images)
        noise = np.median([_distance(_coarse(i), _coarse(self.background)) for i in images])
        self.threshold = max(_MIN_CHANGE, 6 * float(noise))

    def steady(self, image: MatLike) -> MatLike | None:
        """`image` as the camera would have seen it from its first place, at its usual exposure.

        None if the camera has turned too far to tell.
        """
        if self.shaky:
            aligned = self._landmarks.align(image)
            if aligned is None:
                return None
            image = aligned
        gain = float(np.median((self._exposure + 8.0) / (_coarse(image) + 8.0)))
        return image if abs(gain - 1) < 0.01 else cv2.convertScaleAbs(image, alpha=gain)

    def changed(self, image: MatLike, other: MatLike, share: float = 0.0) -> MatLike:
        """A mask of where two pictures differ beyond noise, and by `share` of the most."""
        distance = _distance(image, other)
        return (distance > max(self.threshold, share * float(distance.max()))).astype(np.uint8)

    def blobs(self, image: MatLike) -> list[Box]:
        """The parts of `image` that are not background."""
        mask = cv2.medianBlur(self.changed(image, self.background), 3)
        mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
        outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        return [Box(*cv2.boundingRect(outline)) for outline in outlines]


class _Landmarks:
    """Corners of the first frame, by which the camera's own movement is measured."""

    def __init__(self, image: MatLike) -> None:
        self._image = image
        self._grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        sharp = (cv2.cornerMinEigenVal(self._grey, 7) > _MIN_CORNER).astype(np.uint8)
        self._corners = cv2.goodFeaturesToTrack(
            self._grey, 150, 0.005, max(image.shape) / 25, mask=sharp, blockSize=7
        )
        self._view: MatLike = np.eye(2, 3)

    def moved(self, image: MatLike) -> bool:
        """Whether a move of the whole picture explains most of what changed."""
        aligned = self.align(image)
        if aligned is None:
            return False
        before, after = (
            np.count_nonzero(_distance(picture, self._image) > 2 * _MIN_CHANGE)
            for picture in (image, aligned)
        )
        return bool(after < 0.6 * before)

    def align(self, image: MatLike) -> MatLike | None:
        if self._corners is None or len(self._corners) < _MIN_LANDMARKS:
            return None
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        for guess in (self._view, np.eye(2, 3)):
            moved, _, _ = cv2.calcOpticalFlowPyrLK(
                self._grey,
                grey,
                self._corners,
                cv2.transform(self._corners, guess),
                flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
            )
            view, agree = cv2.estimateAffinePartial2D(self._corners, moved, ransacReprojThreshold=1)
            if view is not None and self._is_scenery(self._corners[agree.ravel() > 0]):
                self._view = view
                return cv2.warpAffine(
                    image,
                    view,
                    grey.shape[::-1],
                    flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                    borderMode=cv2.BORDER_REPLICATE,
                )
        return None

    def _is_scenery(self, corners: MatLike) -> bool:
        """Corners that huddle together belong to an object, not to the room."""
        if len(corners) < max(_MIN_LANDMARKS, len(self._corners) / 4):
            return False
        return bool(cv2.contourArea(cv2.convexHull(corners)) > 0.1 * self._grey.size)


def _spread(video: Video, frames: Iterable[Frame]) -> dict[int, MatLike]:
    """Headers misstate the number of frames, so the samples are thinned as they come."""
    samples: dict[int, MatLike] = {}
    stride = 1
    for index, frame in enumerate(frames):
        if index % stride == 0:
            samples[frame.number] = video.image(frame)
        if len(samples) > MAX_SAMPLES:
            samples, stride = dict(list(samples.items())[::2]), 2 * stride
    return samples


def _median(images: list[MatLike]) -> MatLike:
    """Found bit by bit from the top, which takes a fraction of the time of sorting each pixel."""
    median = np.zeros(images[0].shape, np.uint8)
    for bit in reversed(range(8)):
        trial, below = median | (1 << bit), np.zeros_like(median)
        for image in images:
            below += (image < trial).view(np.uint8)
        median |= (below <= len(images) // 2) * np.uint8(1 << bit)
    return median


def _coarse(image: MatLike) -> MatLike:
    return np.ascontiguousarray(image[::12, ::12])


def _distance(image: MatLike, other: MatLike) -> MatLike:
    blue, green, red = cv2.split(cv2.absdiff(image, other))
    return cv2.max(cv2.max(blue, green), red)
