"""Finds the moving object when no box is given."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np
from cv2.typing import MatLike

from chelate.skill import Unverifiable

from .scene import Box, Scene
from .target import Target

T = TypeVar("T")

_KEY_FRAMES = 4
_TRIAL_FRAMES = 12
_CANDIDATES = 4
_THICK = 20
"""Pixels. What is thinner is the more likely to be a piece of string or rod."""
_MIN_TRAVEL = 2.0


@dataclass(frozen=True)
class Candidate:
    frame: int
    target: Target
    merit: float
    """High for a thing that keeps its looks, stands out and goes far, as a hand does not."""


def discover(scene: Scene, progress: Callable[[str], None]) -> list[Candidate]:
    """The likeliest object, then the others that move in the same frame."""
    boxes = {number: list(_bodies(scene, image)) for number, image in scene.samples.items()}
    busy = [number for number in boxes if boxes[number]]
    trials = [scene.samples[number] for number in _evenly(busy, _TRIAL_FRAMES)]
    candidates = []
    for number in _evenly(busy, _KEY_FRAMES):
        for box, contrast in boxes[number]:
            progress(f"trying what moves in frame {number}")
            with suppress(Unverifiable):
                target = Target(scene, scene.samples[number], box)
                thickness = min(box.width, box.height, _THICK)
                merit = contrast * thickness * _reach(target, trials)
                candidates.append(Candidate(number, target, merit))
    ranked = sorted((c for c in candidates if c.merit > 0), key=lambda c: -c.merit)
    if not ranked:
        raise Unverifiable(
            "no moving object was found",
            hint="Set `box = [x, y, width, height]` around the object, and `start_frame`.",
            rule="no-motion",
        )
    return [candidate for candidate in ranked if candidate.frame == ranked[0].frame]


def _evenly(items: list[T], count: int) -> list[T]:
    count = min(count, len(items))
    return [items[(2 * index + 1) * len(items) // (2 * count)] for index in range(count)]


def _bodies(scene: Scene, image: MatLike) -> Iterator[tuple[Box, float]]:
    """The thick part of each thing that moves, without its string or rod, and its contrast."""
    blobs = sorted(scene.blobs(image), key=lambda blob: -blob.width * blob.height)
    bodies = [_body(scene, image, blob) for blob in blobs[: 5 * _CANDIDATES]]
    for box, contrast in sorted(bodies, key=lambda body: -body[1] * min(*body[0][2:], _THICK))[
        :_CANDIDATES
    ]:
        # What the frame's edge cuts is an arm, or is not whole.
        if min(box.width, box.height) >= 3 and box.grown(1).within(image) == box.grown(1):
            yield box.grown(2).within(image), contrast


def _body(scene: Scene, image: MatLike, blob: Box) -> tuple[Box, float]:
    """The box of a blob's thick part, and its contrast in grey levels."""
    around = blob.grown(3)
    picture, background = around.of(image), around.of(scene.background)
    mask = scene.changed(picture, background, share=0.2)
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    _, thickness, _, (x, y) = cv2.minMaxLoc(cv2.distanceTransform(mask, cv2.DIST_L2, 3))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (min(int(thickness), 31) | 1,) * 2)
    _, labels = cv2.connectedComponents(cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc))
    body = (labels == labels[y, x]).astype(np.uint8)
    left, top, width, height = cv2.boundingRect(body)
    contrast = float(cv2.absdiff(picture, background)[body > 0].mean())
    return Box(around.x + left, around.y + top, width, height), contrast


def _reach(target: Target, trials: list[MatLike]) -> float:
    """How far the target is seen to go, discounted by how poorly it is recognised."""
    found = [matches[0] for image in trials if (matches := target.anywhere(image))]
    if len(found) < 3:
        return 0.0
    centres = np.array([match.centre for match in found])
    travel = float(np.abs(centres - centres.mean()).mean())
    likeness = sum(match.score**2 for match in found) / len(trials)
    return likeness * travel if 2 * travel >= _MIN_TRAVEL else 0.0
