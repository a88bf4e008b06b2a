"""A video's frames: upright, with square pixels, at the times that the camera recorded."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from cv2.typing import MatLike

from chelate.skill import CorruptInput, Unverifiable

WORKING_SIDE = 960
"""Larger frames are reduced to this many pixels along their longer side."""
MAX_SIDE = 8192
# FFmpeg goes by content, and a playlist named `.mp4` would make it open other files.
_CONTAINERS = {"format_whitelist": "mov,avi,matroska,mpeg,mpegts,asf,flv,ogg,gif,m4v,h264,hevc"}
# Phones write titles that are not UTF-8. PyAV 19, which needs Python 3.12, takes those unasked.
_LENIENT: dict[str, Any] = (
    {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
)


@dataclass(frozen=True)
class Frame:
    number: int
    time: float
    decoded: av.VideoFrame


class Video:
    def __init__(self, file: Path, progress: Callable[[str], None], most_scale: float) -> None:
        self._file = file
        self._progress = progress
        self._reformatter = VideoReformatter()
        self.count = 0
        self.damage: str | None = None
        with self._open() as container:
            stream = container.streams.video[0]
            stretch = float(stream.sample_aspect_ratio or 1)
        first = next(self.frames(), None)
        if first is None:
            raise CorruptInput("no frame can be decoded", hint="Copy or export the video again.")
        width, height = first.decoded.width * stretch, first.decoded.height
        self.scale = min(1.0, most_scale, WORKING_SIDE / max(width, height))
        """Working pixels for each of the video's own."""
        self._stored = max(1, round(width * self.scale)), max(1, round(height * self.scale))
        self._turns = round(first.decoded.rotation / 90)
        self.size = (height, round(width)) if self._turns % 2 else (round(width), height)

    def image(self, frame: Frame) -> MatLike:
        """The frame's picture in BGR, at the working size."""
        picture = self._reformatter.reformat(
            frame.decoded, *self._stored, format="bgr24", interpolation="AREA"
        )
        return np.ascontiguousarray(np.rot90(picture.to_ndarray(), self._turns))

    def frames(self, start: int = 0) -> Iterator[Frame]:
        """Decode from the top, since a seek can miss. The end sets `count` and `damage`."""
        with self._open() as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_type = "AUTO"
            step = 1 / float(stream.guessed_rate or 25)
            # AVI stores no times of presentation, and FFmpeg's guesses can be out of order.
            in_decoding_order = container.format.name == "avi"
            number, time, origin, end = -1, -step, None, 0.0
            for number, decoded in enumerate(self._decode(container)):
                tick = float(stream.time_base or 0)
                stamp = decoded.dts if in_decoding_order else decoded.pts
                stamped = time if stamp is None else stamp * tick
                origin = stamped if origin is None else origin
                time = stamped - origin if stamp and stamped - origin > time else time + step
                end = time + decoded.duration * tick
                if number % 100 == 99:
                    self._progress(f"frame {number + 1}")
                if number >= start:
                    yield Frame(number, time, decoded)
            self.count = number + 1
            stated = _duration(container)
            if end < 0.95 * stated - 5 * step:
                self.damage = f"the video stops after {end:.2f} s of its stated {stated:.2f} s"

    def _decode(self, container: InputContainer) -> Iterator[av.VideoFrame]:
        try:
            for packet in container.demux(container.streams.video[0]):
                for decoded in packet.decode():
                    if packet.is_corrupt or decoded.is_corrupt:
                        self.damage = "some frames are damaged"
                    yield decoded
        except av.FFmpegError as problem:
            self.damage = f"the video cannot be decoded to its end ({problem.strerror})"

    def _open(self) -> InputContainer:
        try:
            container: InputContainer = av.open(
                self._file.absolute(), "r", container_options=_CONTAINERS, **_LENIENT
            )
        except av.FFmpegError:
            raise CorruptInput(
                "this is not a video, or it is cut short", hint="Copy or export the video again."
            ) from None
        streams = container.streams.video
        if not streams or streams[0].codec_context is None:
            container.close()
            raise Unverifiable(
                "the file holds no picture that can be decoded", hint="Export it as H.264."
            )
        if max(streams[0].codec_context.width, streams[0].codec_context.height) > MAX_SIDE:
            container.close()
            raise Unverifiable(f"frames are larger than {MAX_SIDE} pixels a side", rule="limit")
        return container


def _duration(container: InputContainer) -> float:
    """How long the header says that the picture lasts, or 0. Sound may go on for longer."""
    stream = container.streams.video[0]
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0.0
