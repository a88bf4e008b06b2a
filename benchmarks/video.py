"""`chelate run video-tracker` against a plain loop over OpenCV's default CSRT.

Our side is the whole command on a warm service, fits and pictures included. The peer's is its
loop alone. Both start from the same box, and ours must be no further from the true track.
"""

import argparse
import json
import os
import shutil
from collections.abc import Mapping
from itertools import count
from pathlib import Path

import cv2
import numpy as np
from harness import CHELATE, Side, bench, command, compare

Track = Mapping[int, complex]


def film(file: Path, frames: int) -> tuple[list[int], Track]:
    """A ball that swings in front of clutter, at 1280 by 720: its first box and true track."""
    rng = np.random.default_rng(0)
    clutter = cv2.resize(rng.integers(60, 200, (18, 32, 3), np.uint8), (1280, 720))
    writer = cv2.VideoWriter(str(file), cv2.VideoWriter.fourcc(*"mp4v"), 30, (1280, 720))
    track = {}
    for frame in range(frames):
        angle = 0.25 * np.exp(-frame / 900) * np.cos(frame / 9)
        x, y = round(640 + 600 * np.sin(angle)), round(600 * np.cos(angle))
        writer.write(cv2.circle(clutter.copy(), (x, y), 20, (40, 40, 220), -1, cv2.LINE_AA))
        track[frame] = complex(x + 0.5, y + 0.5)
    writer.release()
    return [int(track[0].real) - 22, int(track[0].imag) - 22, 45, 45], track


def read_track(file: Path) -> Track:
    rows = np.genfromtxt(file, delimiter=",", names=True)
    return {int(row["frame"]): complex(row["x"], row["y"]) for row in rows}


def plain_csrt(video: Path, box: list[int]) -> Track:
    capture, tracker = cv2.VideoCapture(str(video)), cv2.TrackerCSRT.create()
    tracker.init(capture.read()[1], box)
    boxes = [box]
    while (image := capture.read()[1]) is not None:
        boxes.append(tracker.update(image)[1])
    return {frame: complex(x + w / 2, y + h / 2) for frame, (x, y, w, h) in enumerate(boxes)}


def race(title: str, video: Path, box: list[int], truth: Track, folder: Path, rounds: int) -> None:
    copies = (folder / f"{video.stem}-{number}{video.suffix}" for number in count())
    current: list[Path] = []
    errors: list[float] = []

    def uncached_copy() -> None:
        current[:] = [shutil.copyfile(video, next(copies))]

    def ours() -> Track:
        arguments = ["--input", current[0].name, "--set", f"box={box}", "--json"]
        report = json.loads(command(CHELATE, "run", "video-tracker", *arguments, cwd=folder))
        (gate,) = (gate for gate in report["decisions"] if gate["skill"] == "video-tracker")
        if gate["cached"] or gate["status"] != "PASS":
            raise SystemExit(f"{title}: expected a fresh PASS, not {gate}")
        (table,) = (name for name in gate["artifacts"] if name.endswith(".csv"))
        return read_track(Path(report["process"], table))

    def no_worse(*tracks: Track) -> bool:
        misses = [[abs(track[frame] - truth[frame]) for frame in truth] for track in tracks]
        errors[:] = np.sqrt(np.mean(np.square(misses), axis=1))
        return errors[0] <= errors[1]

    peers = {"OpenCV CSRT": Side(lambda: plain_csrt(video, box))}
    compare(title, Side(ours, uncached_copy), peers, target=0.5, rounds=rounds, agree=no_worse)
    print(f"| {title}: RMS error | {errors[0]:.2f} px | OpenCV CSRT {errors[1]:.2f} px | | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=450)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with bench() as folder:
        project = folder / "project"
        project.mkdir()
        box, truth = film(folder / "swing.mp4", arguments.frames)
        title = f"Track {arguments.frames} frames of 720p"
        race(title, folder / "swing.mp4", box, truth, project, arguments.rounds)
        if corpus := os.environ.get("CHELATE_CORPUS"):
            videos = Path(corpus, "video")
            real = json.loads((videos / "expected.json").read_text())[0]
            truth = read_track(videos / real["track"])
            title = f"Track a filmed pendulum, {real['frames']} frames"
            race(title, videos / real["file"], real["start_box"], truth, project, arguments.rounds)


if __name__ == "__main__":
    main()
