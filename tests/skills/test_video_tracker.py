import json
import random

import cv2
import numpy as np
import pytest
from specimens import encode

from chelate.skills.video_tracker.motion import Track, find_arc

SKILL = "video-tracker"
SIZE = (240, 180)
PERIOD = 0.9
RED, WHITE, BLUE = (40, 40, 220), (240, 240, 240), (200, 90, 20)


def plain(colour=(170, 180, 185), size=SIZE):
    return np.full((size[1], size[0], 3), colour, np.uint8)


def cluttered(size=SIZE, seed=0):
    blocks = np.random.default_rng(seed).integers(70, 190, (size[1] // 12, size[0] // 12, 3))
    return cv2.resize(blocks.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST)


def swing(t):
    return complex(120 + 70 * np.exp(-0.1 * t) * np.cos(2 * np.pi * t / PERIOD), 110)


def toss(t):
    return complex(25 + 190 * t, 150 - 480 * t + 480 * t * t)


def disc(image, centre, colour=RED, radius=7):
    fine = round((centre.real - 0.5) * 16), round((centre.imag - 0.5) * 16)
    cv2.circle(image, fine, radius * 16, colour, -1, cv2.LINE_AA, shift=4)
    return image


def box_at(centre, side=18):
    return [centre.real - side / 2, centre.imag - side / 2, side, side]


@pytest.fixture
def film(tmp_path):
    def film(scene, seconds=2.5, *, name="clip.mp4", times=None, **how):
        times = np.arange(0, seconds, 1 / 30) if times is None else times
        return encode(tmp_path / "project" / name, scene, times, **how)

    return film


def facts(run):
    (only,) = run.result.data.values()
    return only


def table(run):
    (name,) = run.result.conversions.values()
    return np.genfromtxt(run.output / name, delimiter=",", names=True)


def worst_error(run, path):
    rows = table(run)
    return max(abs(complex(row["x"], row["y"]) - path(row["t"])) for row in rows)


def rules(run):
    return [finding.rule for finding in run.findings()]


@pytest.mark.parametrize("boxed", [True, False])
def test_real_pendulum_has_its_published_period(trial, corpus, boxed):
    expected = json.loads((corpus / "video/expected.json").read_text())[0]
    run = trial(SKILL, corpus / "video/pendulum.mp4", box=expected["start_box"] if boxed else None)
    assert (run.status, facts(run)["frames"], run.checked) == ("PASS", 392, 392)
    assert facts(run)["period_s"] == pytest.approx(expected["period_s"], rel=0.005)


@pytest.mark.parametrize("boxed", [True, False])
def test_real_ball_has_its_published_acceleration(trial, corpus, boxed):
    expected = json.loads((corpus / "video/expected.json").read_text())[1]
    start = {"box": expected["start_box"], "start_frame": expected["start_frame"]} if boxed else {}
    scale = expected["pixels_per_metre"]
    run = trial(SKILL, corpus / "video/ball_toss.mp4", pixels_per_metre=scale, **start)
    assert (run.status, facts(run)["period_s"]) == ("PASS", None)
    assert facts(run)["acceleration_m_s2"] == pytest.approx(expected["acceleration_m_s2"], rel=0.05)


@pytest.mark.parametrize("boxed", [True, False])
@pytest.mark.parametrize(
    ("background", "colour", "radius", "noise"),
    [(cluttered(), RED, 7, 2), (plain((20, 20, 20)), WHITE, 3, 6), (plain(), (120,) * 3, 18, 2)],
    ids=["clutter", "small-and-noisy", "large-and-faint"],
)
def test_swing_is_measured(trial, film, background, colour, radius, noise, boxed):
    clip = film(lambda t: disc(background.copy(), swing(t), colour, radius), noise=noise)
    run = trial(SKILL, clip, box=box_at(swing(0), 4 * radius) if boxed else None)
    assert (run.status, run.checked) == ("PASS", 75)
    assert worst_error(run, swing) < 1.5
    assert facts(run)["period_s"] == pytest.approx(PERIOD, rel=0.002)
    assert facts(run)["damping_per_s"] == pytest.approx(0.1, abs=0.01)


@pytest.mark.parametrize("tracker", ["auto", "CSRT", "kcf"])
def test_toss_gives_velocity_and_acceleration_in_metres(trial, film, tracker):
    clip = film(lambda t: disc(cluttered(), toss(t)), 1)
    run = trial(SKILL, clip, box=box_at(toss(0)), pixels_per_metre=100, tracker=tracker)
    assert (run.status, facts(run)["period_s"]) == ("PASS", None)
    assert facts(run)["acceleration_m_s2"] == pytest.approx(9.6, rel=0.01)
    assert np.nanmean(table(run)["vx_m_s"]) == pytest.approx(1.9, rel=0.01)
    assert np.nanmean(table(run)["ay_m_s2"]) == pytest.approx(9.6, rel=0.1)


@pytest.mark.parametrize(
    "how",
    [
        {"rotation": 90},
        {"rotation": 180},
        {"stretch": 1.5},
        {"name": "clip.avi"},
        {"times": np.cumsum([0] + [1 / 60] * 30 + [1 / 15] * 30)},
    ],
    ids=["portrait", "upside-down", "wide-pixels", "avi-with-b-frames", "variable-rate"],
)
def test_frames_are_read_as_a_player_shows_them(trial, film, how):
    clip = film(lambda t: disc(plain(), swing(t)), **how)
    run = trial(SKILL, clip, box=box_at(swing(0)))
    assert run.status == "PASS"
    assert worst_error(run, swing) < 1.5


def test_large_frames_keep_their_own_coordinates(trial, film):
    size = (1440, 1080)
    clip = film(lambda t: disc(plain(size=size), 6 * toss(2 * t), radius=20), 0.3, noise=0)
    assert worst_error(trial(SKILL, clip), lambda t: 6 * toss(2 * t)) < 2


def test_slow_motion_uses_the_capture_rate(trial, film):
    run = trial(SKILL, film(lambda t: disc(plain(), swing(t))), capture_rate=240)
    assert facts(run)["period_s"] == pytest.approx(PERIOD / 8, rel=0.002)


def test_camera_shake_and_flicker_are_not_taken_for_motion(trial, film):
    def scene(t):
        shift = np.array([[1, 0, 6 * np.sin(5 * t)], [0, 1, 4 * np.sin(8 * t)]])
        image = cv2.warpAffine(disc(cluttered(), swing(t)), shift, SIZE, borderMode=1)
        return image * (1 + 0.1 * np.sin(20 * t))

    run = trial(SKILL, film(scene))
    assert run.status == "PASS"
    assert worst_error(run, swing) < 1.5


@pytest.mark.parametrize("boxed", [True, False])
@pytest.mark.parametrize("release", [0.1, 1.8], ids=["rests-after", "rests-before"])
def test_object_that_mostly_rests_is_followed(trial, film, release, boxed):
    def path(t):
        return complex(120, 25 + 480 * np.clip(t - release, 0, 0.5) ** 2)

    clip = film(lambda t: disc(cluttered(), path(t)))
    run = trial(SKILL, clip, box=box_at(path(0)) if boxed else None)
    assert (run.status, run.checked) == ("PASS", 75)
    assert worst_error(run, path) < 1.5
    assert facts(run)["acceleration_px_s2"] == pytest.approx(960, rel=0.05)


@pytest.mark.parametrize("boxed", [True, False])
def test_swing_smaller_than_the_object_is_measured(trial, film, boxed):
    def path(t):
        return complex(120, 90 + 6 * np.cos(2 * np.pi * t / PERIOD))

    clip = film(lambda t: disc(plain(), path(t), radius=14))
    run = trial(SKILL, clip, box=box_at(path(0), 30) if boxed else None)
    assert run.status == "PASS"
    assert facts(run)["period_s"] == pytest.approx(PERIOD, rel=0.005)


def test_tumbling_object_is_followed(trial, film):
    def scene(t):
        corners = cv2.boxPoints(((toss(t).real, toss(t).imag), (30, 8), 300 * t))
        return cv2.fillPoly(plain(), [corners.round().astype(int)], BLUE, cv2.LINE_AA)

    run = trial(SKILL, film(scene, 1), box=[8, 144, 34, 12])
    assert run.status == "PASS"
    assert worst_error(run, toss) < 3


def test_no_period_is_fitted_across_time_out_of_view(trial, film):
    def path(t):
        return swing(t) + 95

    run = trial(SKILL, film(lambda t: disc(plain(), path(t)), 4))
    assert (run.status, facts(run)["period_s"]) == ("UNVERIFIED", None)
    assert "lost-frames" in rules(run)
    assert worst_error(run, path) < 2
    assert table(run)["t"][-1] > 3.5


@pytest.mark.parametrize("cover", [WHITE, BLUE], ids=["of-its-colour", "of-another-colour"])
def test_hidden_object_leaves_a_gap_and_is_found_again(trial, film, cover):
    def scene(t):
        return cv2.rectangle(disc(cluttered(), toss(t), WHITE), (95, 0), (145, 180), cover, -1)

    run = trial(SKILL, film(scene, 1), box=box_at(toss(0), 30))
    assert (run.status, rules(run)) == ("UNVERIFIED", ["lost-frames"])
    assert {14, 15, 16}.isdisjoint(table(run)["frame"])
    assert table(run)["frame"][-1] == 29
    assert worst_error(run, toss) < 5


def test_track_does_not_pass_to_a_hand_that_covers_the_object(trial, film):
    def scene(t):
        return disc(disc(plain(), swing(t)), complex(250 * t - 260, 105), (90, 110, 210), 35)

    run = trial(SKILL, film(scene))
    assert "lost-frames" in rules(run)
    assert worst_error(run, swing) < 5


@pytest.mark.parametrize("tracker", ["auto", "csrt"])
def test_track_does_not_settle_on_scenery_when_the_object_vanishes(trial, film, tracker):
    def scene(t):
        return disc(cluttered(), toss(t), radius=4) if t < 0.49 else cluttered()

    run = trial(SKILL, film(scene, 1), box=box_at(toss(0), 40), tracker=tracker)
    assert (run.status, run.checked) == ("UNVERIFIED", 15)


@pytest.mark.parametrize("moves", [True, False], ids=["moving-twin", "still-twin"])
def test_track_does_not_pass_to_a_twin_when_the_object_vanishes(trial, film, moves):
    def scene(t):
        image = disc(plain(), toss(t) + 22j if moves else toss(0.55))
        return disc(image, toss(t)) if t < 0.42 else image

    run = trial(SKILL, film(scene, 1), box=box_at(toss(0)))
    assert (run.status, run.checked) == ("UNVERIFIED", 13)


@pytest.mark.parametrize("colour", [RED, BLUE], ids=["twins", "different"])
def test_two_moving_objects_need_a_box(trial, film, colour):
    clip = film(lambda t: disc(disc(plain(), swing(t)), swing(1.4 * t + 0.2) - 60j, colour))
    guessed = trial(SKILL, clip)
    assert (guessed.status, rules(guessed)) == ("UNVERIFIED", ["several-objects"])
    chosen = trial(SKILL, clip, box=box_at(swing(0)))
    assert chosen.status == "PASS"
    assert worst_error(chosen, swing) < 1.5


@pytest.mark.parametrize("box", [None, [30, 30, 20, 20]])
def test_still_video_is_unverified(trial, film, box):
    run = trial(SKILL, film(lambda t: cluttered(), 1, noise=5), box=box)
    assert (run.status, rules(run), run.result.conversions) == ("UNVERIFIED", ["no-motion"], {})
    assert facts(run) == {"frames": 30, "period_s": None}


@pytest.mark.parametrize("box", [[20, 20, 20, 20], [110, 100, 20, 20]], ids=["aside", "on-path"])
def test_box_that_misses_the_object_does_not_pass(trial, film, box):
    run = trial(SKILL, film(lambda t: disc(cluttered(), swing(t))), box=box)
    assert (run.status, run.checked) == ("UNVERIFIED", 0)


@pytest.mark.parametrize("option", [{"box": "500,20,10,10"}, {"start_frame": 99}])
def test_option_beyond_the_video_is_named(trial, film, option):
    (finding,) = trial(SKILL, film(lambda t: disc(plain(), toss(t)), 0.3), **option).findings()
    assert finding.severity == "unchecked"
    assert next(iter(option)) in finding.message


@pytest.mark.parametrize("content", [b"", random.Random(0).randbytes(5000)], ids=["empty", "noise"])
def test_file_that_is_no_video_fails(trial, write, content):
    assert rules(trial(SKILL, write("clip.mp4", content))) == ["corrupt-input"]


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv", "clip.avi"])
def test_truncated_video_does_not_pass(trial, film, name):
    options = {"movflags": "faststart"} if name.endswith("mp4") else {}
    clip = film(lambda t: disc(cluttered(), swing(t)), name=name, options=options, noise=5)
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 2 // 3])
    assert "damaged-video" in rules(trial(SKILL, clip))


def test_playlist_in_disguise_opens_no_other_file(trial, film, write):
    film(lambda t: disc(plain(), toss(t)), 0.5, name="other.mp4")
    playlist = write("clip.mp4", "ffconcat version 1.0\nfile other.mp4\n")
    assert rules(trial(SKILL, playlist)) == ["corrupt-input"]


def test_same_video_gives_the_same_bytes(trial, film):
    clip = film(lambda t: disc(cluttered(), toss(t)), 1)
    first, second = trial(SKILL, clip), trial(SKILL, clip)
    assert first.result == second.result
    assert first.artifacts == ["clip_trajectory.csv", "motion.png", "track.png"]
    for name in first.artifacts:
        assert (first.output / name).read_bytes() == (second.output / name).read_bytes()


@pytest.mark.parametrize("phase", np.arange(0, 6, 0.75))
@pytest.mark.parametrize("swings", [0.5, 0.9, 1.3])
def test_part_of_a_swing_has_no_constant_acceleration(swings, phase):
    frames = np.arange(round(45 * swings))
    jitter = np.random.default_rng(0).normal(0, 0.3, (len(frames), 2)) @ [1, 1j]
    points = 300j * np.exp(0.4j * np.cos(2 * np.pi * frames / 45 + phase)) + jitter
    assert find_arc(Track(frames, frames / 30, points)) is None


def test_a_film_of_one_swing_gives_neither_period_nor_acceleration(trial, film):
    clip = film(lambda t: disc(cluttered(), swing(0.5 * t + 0.2)), 1.2)
    run = trial(SKILL, clip, box=box_at(swing(0.2)))
    assert (run.checked, facts(run)["period_s"]) == (36, None)
    assert "acceleration_frames" not in facts(run)


def test_metadata_that_is_not_utf8_does_not_matter(trial, film):
    clip = film(lambda t: disc(cluttered(), toss(t)), 1)
    content = clip.read_bytes()
    assert b"VideoHandler" in content
    clip.write_bytes(content.replace(b"VideoHandler", "视频处理程序".encode("gbk")))
    assert trial(SKILL, clip, box=box_at(toss(0))).status == "PASS"
