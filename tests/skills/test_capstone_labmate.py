import json

import numpy as np
import polars as pl
import pytest
from specimens import capture, dataset

from chelate.skill.figures import drawing

TIMES = np.arange(300) / 100
NOISE = np.random.default_rng(0).normal(0, 0.005, 300)


def series(outcome, *keys):
    (data,) = outcome.result.data.values()
    return [tuple(each[key] for key in keys) for each in data["series"]]


def fit_of(outcome, measurement):
    fit = dict(series(outcome, "measurement", "fit"))[measurement]
    return fit and (fit["model"], fit["parameters"])


def export(**columns):
    named = {f"{name} (m) Run #1": values for name, values in columns.items()}
    return pl.DataFrame({"Time (s) Run #1": TIMES, **named}).write_csv()


def test_a_capture_becomes_one_table_with_each_clock_kept(trial, write):
    file = write(
        "Swing.CAP",
        capture(
            ("Angle", 2560, dataset(), dataset(2, [5.0]), dataset(3, deleted=1)),
            ("Position", 1280, dataset(values=[7.0, 9.0], step=0.75)),
        ),
    )
    outcome = trial("capstone-labmate", file)
    assert outcome.status == "PASS"
    assert series(outcome, "run", "measurement", "unit", "count", "mean") == [
        (1, "Angle", "rad", 3, pytest.approx(7 / 3)),
        (1, "Position", "m", 2, 8),
        (2, "Angle", "rad", 1, 5),
    ]
    table = pl.read_csv(outcome.output / outcome.result.conversions["Swing.CAP"])
    assert table.columns == ["run", "Time (s)", "Angle (rad)", "Position (m)"]
    assert table.rows() == [
        (1, 1, 1, 7),
        (1, 1.5, 2, None),
        (1, 1.75, None, 9),
        (1, 2, 4, None),
        (2, 1, 5, None),
    ]
    report = (outcome.output / "Swing-report.md").read_text()
    assert report.startswith("# DRAFT")
    assert "Swing.CAP, SHA-256" in report


def test_two_sensors_of_a_kind_stay_apart_and_an_unknown_unit_is_said(trial, write):
    file = write("a.cap", capture(("Force", 77, dataset()), ("Force", 77, dataset())))
    outcome = trial("capstone-labmate", file)
    assert series(outcome, "measurement", "unit") == [("Force", None), ("Force 2", None)]
    assert outcome.findings("warning", "unknown-unit")


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (b"", "FAIL"),
        (capture(("Angle", 2560, dataset()))[:-30], "FAIL"),
        (capture(("Angle", 2560, dataset(size=50))), "FAIL"),
        (capture(("Angle", 2560, dataset(step="fast"))), "FAIL"),
        (capture(("<", 2560)), "FAIL"),
        (capture(), "UNVERIFIED"),
        (capture(("Angle", 2560, dataset(), dataset(2, clock=0))), "UNVERIFIED"),
        (capture(("Angle", 2560, dataset(flag=2))), "UNVERIFIED"),
    ],
    ids=range(8),
)
def test_a_damaged_capture_fails_and_an_unknown_form_is_not_guessed(trial, write, content, status):
    assert trial("capstone-labmate", write("a.cap", content)).status == status


@pytest.mark.parametrize(
    "header",
    [
        "Time (ms) Run #1;Angle (°) Run #1;Time (ms) Run #3;Angle (°) Run #3",
        "Run #1;Run #1;Run #3;Run #3\nTime (ms);Angle (°);Time (ms);Angle (°)",
    ],
)
def test_an_export_is_split_into_its_runs(trial, write, header):
    outcome = trial("capstone-labmate", write("a.csv", f"{header}\n0;1,5;0;4\n500;2,5;;\n"))
    assert (outcome.status, outcome.result.conversions) == ("PASS", {})
    table = pl.read_csv(outcome.output / "a.csv")
    assert table.columns == ["run", "Time (s)", "Angle (°)"]
    assert table.rows() == [(1, 0, 1.5), (1, 0.5, 2.5), (3, 0, 4)]


def test_each_series_gets_the_model_that_made_it(trial, write):
    made = {
        "linear": (1 + 0.4 * TIMES, "slope", 0.4, "m/s"),
        "quadratic": (2 + 3 * TIMES - 4.9 * TIMES**2, "second derivative", -9.8, "m/s²"),
        "exponential": (1 + 4 * np.exp(-TIMES / 0.7), "time constant", 0.7, "s"),
        "sine": (np.exp(-0.1 * TIMES) * np.cos(2 * np.pi * TIMES / 0.6), "period", 0.6, "s"),
    }
    columns = {model: curve + NOISE for model, (curve, *_) in made.items()}
    outcome = trial("capstone-labmate", write("a.csv", export(**columns, noise=NOISE)))
    assert fit_of(outcome, "noise") is None
    for model, (_, name, value, unit) in made.items():
        chosen, parameters = fit_of(outcome, model)
        assert (chosen, parameters[name]["unit"]) == (model, unit)
        assert abs(parameters[name]["value"] - value) < 4 * parameters[name]["error"] < 0.01


def test_a_chosen_model_is_fitted_to_a_stretch_and_a_misfit_is_said(trial, write):
    file = write("a.csv", export(x=np.abs(TIMES - 1.5) + NOISE))
    _, parameters = fit_of(trial("capstone-labmate", file, fit="linear", start=1.5), "x")
    (slope, _), covariance = np.polyfit(TIMES[150:], TIMES[150:] + NOISE[150:], 1, cov=True)
    assert parameters["slope"]["value"] == pytest.approx(slope)
    assert parameters["slope"]["error"] == pytest.approx(covariance[0, 0] ** 0.5, rel=0.15)
    assert trial("capstone-labmate", file, fit="linear").findings("warning", "poor-fit")
    assert trial("capstone-labmate", file, fit="sine").status == "UNVERIFIED"


def test_a_long_capture_with_many_runs_is_drawn(trial, write):
    runs = [dataset(run, [1.0, 5.0, 2.0]) for run in range(1, 9)]
    outcome = trial("capstone-labmate", write("a.cap", capture(("Angle", 2560, *runs))))
    assert (outcome.checked, outcome.artifacts) == (8, ["a-report.md", "a.csv", "a.png"])


def test_a_table_that_is_no_recording_is_passed_over(trial, write):
    outcome = trial("capstone-labmate", write("a.csv", "name,mass (g)\na,1\n"))
    assert (outcome.findings(), outcome.checked) == ([], 0)


def sheet(outcome):
    (data,) = outcome.result.data.values()
    return [(each["quantity"], each["rate_hz"], each["rate_from"]) for each in data["quantities"]]


def test_a_handout_gives_a_sheet_that_keeps_stated_and_suggested_rates_apart(trial, write):
    text = (
        "# Lab 4\n\nWeigh the bob to find its mass. Record the angular velocity at 20 Hz and the\n"
        "force at 1 kHz. Drive the speaker at 440 Hz.\n\nMeasure the position.\n\n"
        "每隔 10 秒记录温度。\n"
    )
    outcome = trial("capstone-labmate", write("handout.md", text))
    assert sheet(outcome) == [
        ("mass", None, None),
        ("angular velocity", 20, "the handout"),
        ("force", 1000, "the handout"),
        ("position", 50, "a suggestion"),
        ("temperature", 0.1, "the handout"),
    ]
    assert (outcome.artifacts, outcome.checked) == (["handout-sheet.md"], 0)


def test_a_handout_can_be_a_pdf(trial, tmp_path):
    with drawing(tmp_path / "a.pdf") as figure:
        figure.text(0, 0.5, "Measure the angle. Set the sample rate to 40 Hz.")
    outcome = trial("capstone-labmate", tmp_path / "a.pdf")
    assert sheet(outcome) == [("angle", 40, "the handout")]


def test_real_exports_match(trial, corpus):
    for expected in json.loads((corpus / "lab/expected.json").read_text()):
        outcome = trial("capstone-labmate", corpus / "lab" / expected["file"])
        assert outcome.status == "PASS"
        assert series(outcome, "count", "mean") == [
            (each["values"], pytest.approx(each["mean"])) for each in expected["columns"]
        ]
        if "period_s" in expected:
            period = fit_of(outcome, "Angle")[1]["period"]["value"]
            assert period == pytest.approx(expected["period_s"], rel=0.002)


@pytest.mark.parametrize("step", ["nan", "inf", "0", "-1"])
def test_a_clock_that_does_not_run_is_damage(trial, write, step):
    file = write("a.cap", capture(("Angle", 2560, dataset(step=step))))
    assert trial("capstone-labmate", file).status == "FAIL"


def test_its_own_tidy_table_can_be_read_again(trial, write):
    outcome = trial("capstone-labmate", write("a.csv", "run,Time (s),x (m)\n1,0,5\n1,1,7\n"))
    assert ("x", 6.0) in series(outcome, "measurement", "mean")


def test_values_that_would_overflow_get_no_fit(trial, write):
    outcome = trial("capstone-labmate", write("a.csv", export(Position=TIMES * 1e300)))
    assert fit_of(outcome, "Position") is None


def test_a_header_in_capitals_has_a_clock(trial, write):
    outcome = trial("capstone-labmate", write("a.csv", "TIME (MS),X (M)\n0,5\n1000,7\n"))
    assert series(outcome, "measurement", "mean") == [("Time", 0.5), ("X", 6.0)]
