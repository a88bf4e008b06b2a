import json
import re
from io import BytesIO

import numpy as np
import pypdfium2
import pytest
from matplotlib.figure import Figure
from PIL import Image

from chelate.readers.tables import read_table
from chelate.skill import GateResult, Input, Result
from chelate.skill.figures import PALETTE
from chelate.skills.sci_visualizer.charts import draw_chart
from chelate.skills.sci_visualizer.paths import draw_paths
from chelate.skills.sci_visualizer.spec import Panel
from chelate.testing import try_skill

SKILL = "sci-visualizer"
TRIAL = "dose,arm,score,spread\n10,b,4,1\n10,b,8,1\n2,b,1,1\n2,b,3,1\n2,a,5,1\n10,a,6,2\n"
MODEL = [
    {"lhs": "mood", "op": "=~", "rhs": "q1", "est": 1, "se": 0, "pvalue": None, "std.all": 0.7},
    {"lhs": "mood", "op": "=~", "rhs": "q2", "est": 0.8, "pvalue": 0.0001, "std.all": 0.6},
    {"lhs": "mood", "op": "~", "rhs": "sleep", "est": -0.25, "pvalue": 0.03, "std.all": -0.5},
    {"lhs": "mood", "op": "~~", "rhs": "mood", "est": 9.99, "pvalue": 0.01, "std.all": 1},
    {"lhs": "q1", "op": "~1", "rhs": "", "est": 9.99, "pvalue": 0.01, "std.all": 1},
]


@pytest.fixture
def chart(write):
    def chart(text, **panel):
        axes, result = Figure().subplots(), Result()
        draw_chart(axes, read_table(Input.of(write("t.csv", text))), Panel(**panel), result)
        return axes, result

    return chart


def words(run, name="figure-1"):
    """matplotlib notes each piece of text in an SVG's comments."""
    return re.findall("<!-- (.*?) -->", (run.output / f"{name}.svg").read_text(encoding="utf-8"))


def rules(run):
    return [finding.rule for finding in run.findings()]


def gif(count):
    frames = [Image.new("RGB", (40, 30), (20 * n, 0, 0)) for n in range(count)]
    frames[0].save(file := BytesIO(), "GIF", save_all=True, append_images=frames[1:], duration=50)
    return file.getvalue()


def test_every_kind_of_chart_is_drawn_as_a_lettered_panel(trial, write):
    kinds = ["line", "scatter", "bar", "box", "violin", "histogram", "errorbar"]
    panels = [{"kind": kind} for kind in kinds]
    file = write("trial.csv", TRIAL)
    run = trial(SKILL, file, panels=panels, x="dose", y="score", group="arm", formats="svg")
    assert (run.status, rules(run), run.artifacts) == ("PASS", [], ["figure-1.svg"])
    assert words(run).count("arm") == len(kinds)
    assert "(c) Means, with 95%" in run.result.data["trial.csv"]["figures"][0]["caption"]
    assert "trial.csv" not in run.result.counts


def test_files_have_the_journal_width_and_the_same_bytes(trial, write):
    file = write("trial.csv", TRIAL)
    first, second = (trial(SKILL, file, kind="bar", x="dose", y="score") for _ in range(2))
    assert Image.open(first.output / "figure-1.png").width == round(89 / 25.4 * 300)
    width, _ = pypdfium2.PdfDocument(first.output / "figure-1.pdf")[0].get_size()
    assert width == pytest.approx(89 / 25.4 * 72)
    for name in ("figure-1.pdf", "figure-1.png", "figure-1.svg"):
        assert (first.output / name).read_bytes() == (second.output / name).read_bytes()


@pytest.mark.parametrize("names", [(None, None), ("fit", "Fit")])
def test_two_figures_give_two_files(trial, write, names):
    figures = [{"name": name, "kind": "box", "y": "score"} for name in names]
    run = trial(SKILL, write("trial.csv", TRIAL), figures=figures, formats="svg")
    assert len({name.lower() for name in run.artifacts}) == run.checked == 2


@pytest.mark.parametrize(("interval", "half"), [("sd", 8**0.5), ("se", 2), ("ci", 25.412)])
def test_bars_are_means_in_numeric_order_with_the_stated_interval(chart, interval, half):
    axes, _ = chart("x,y\n10,4\n10,8\n2,1\n2,3\n", kind="bar", x="x", y="y", interval=interval)
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["2", "10"]
    assert [bar.get_height() for bar in axes.patches] == [2, 6]
    assert axes.lines[1].get_ydata() == pytest.approx([6 - half, 6 + half], abs=0.001)


def test_a_lines_band_is_the_interval_of_each_mean(chart):
    text = "x,y\n10,4\n2,1\n10,8\n2,3\n"
    axes, _ = chart(text, kind="line", x="x", y="y", interval="se")
    (band,) = axes.collections[0].get_paths()
    assert axes.lines[0].get_xydata().tolist() == [[2, 2], [10, 6]]
    assert set(map(tuple, band.vertices.round(9))) == {(2, 1), (2, 3), (10, 4), (10, 8)}


def test_a_large_scatter_draws_every_point_in_its_groups_colour(chart):
    rows = [(n, n % 7, "ab"[n % 3 == 0]) for n in range(1, 20_002)]
    text = "x,y,g\n" + "".join(f"{x},{y},{g}\n" for x, y, g in rows)
    axes, _ = chart(text, kind="scatter", x="x", y="y", group="g")
    legend = axes.get_legend()
    pairs = zip(legend.legend_handles, legend.texts, strict=True)
    names = {handle.get_color(): label.get_text() for handle, label in pairs}
    drawn = [(x, y, names[line.get_color()]) for line in axes.lines for x, y in line.get_xydata()]
    assert sorted(drawn) == rows


def test_too_many_error_bars_are_refused(trial, write):
    table = write("t.csv", "x,y,e\n" + "".join(f"{n},1,1\n" for n in range(20_001)))
    (finding,) = trial("sci-visualizer", table, kind="errorbar", x="x", y="y", error="e").findings()
    assert (finding.severity, finding.rule) == ("unchecked", "limit")


def test_log_axis_leaves_means_arithmetic_and_reports_what_it_drops(chart):
    axes, result = chart(
        "x,y\n1,1\n1,100\n2,0\n2,5\n3,\n4,1e308\n", kind="line", x="x", y="y", log_y=True
    )
    assert axes.lines[0].get_ydata() == pytest.approx([50.5, 5])
    (finding,) = result.findings
    assert (finding.rule, finding.line, finding.message[:6]) == ("rows-left-out", 4, "3 of 6")


def test_legend_names_each_group_in_its_own_colour(chart):
    axes, _ = chart(
        "x,y,g\n1,1,_ctl\n2,1,_ctl\n1,7,a\n2,7,a\n", kind="line", x="x", y="y", group="g"
    )
    legend = axes.get_legend()
    assert [text.get_text() for text in legend.texts] == ["_ctl", "a"]
    assert [handle.get_color() for handle in legend.legend_handles] == list(PALETTE[:2])
    assert {line.get_color(): line.get_ydata()[0] for line in axes.lines[:2]} == {
        PALETTE[0]: 1,
        PALETTE[1]: 7,
    }


def test_trajectory_keeps_the_order_of_its_rows(chart):
    axes, _ = chart("x,y\n1,0\n0,1\n1,2\n", kind="line", x="x", y="y", sort=False)
    assert axes.lines[0].get_xydata().tolist() == [[1, 0], [0, 1], [1, 2]]


def test_error_bars_span_the_given_half_widths(chart):
    axes, _ = chart("x,y,e\n1,5,2\n", kind="errorbar", x="x", y="y", error="e")
    assert axes.collections[0].get_segments()[0].tolist() == [[1, 3], [1, 7]]


@pytest.mark.parametrize(
    ("text", "panel"),
    [
        ("row,p,q\nm,1,-2\nn,3,\n", {}),
        ("c,r,v\np,m,1\nq,m,-2\np,n,3\n", {"x": "c", "y": "r", "value": "v"}),
    ],
    ids=["wide", "long"],
)
def test_heat_map_is_centred_on_zero_and_leaves_missing_cells_blank(chart, text, panel):
    (image,) = chart(text, kind="heatmap", **panel)[0].images
    assert (image.get_array().tolist(), image.get_clim()) == ([[1, -2], [3, None]], (-3, 3))


def test_labels_are_drawn_as_typed(trial, write):
    title = r"$5 to $6 \frac"
    run = trial(SKILL, write("t.csv", TRIAL), kind="box", y="score", title=title, formats="svg")
    assert title in words(run)


@pytest.mark.parametrize(
    ("title", "status", "rule"),
    [("\U00013000", "UNVERIFIED", "missing-glyphs"), ("long " * 40, "PASS", "clipped-text")],
)
def test_text_that_a_reader_would_not_see_is_reported(trial, write, title, status, rule):
    run = trial(SKILL, write("t.csv", TRIAL), kind="box", y="score", title=title, formats="svg")
    assert (run.status, rules(run)) == (status, [rule])


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({}, "`kind`"),
        ({"kind": "line", "y": "score"}, "`x`"),
        ({"kind": "line", "x": "dose", "y": "scor"}, "no column scor"),
        ({"kind": "line", "x": "dose", "y": "arm"}, "not a number"),
        ({"kind": "heatmap", "x": "dose", "y": "arm", "value": "score"}, "repeat"),
        ({"kind": "path"}, "lavaan"),
        ({"kind": "box", "y": "score", "data": "../secret.csv"}, "no file"),
    ],
)
def test_figure_that_cannot_be_drawn_says_why(trial, write, tmp_path, options, named):
    (tmp_path / "secret.csv").write_text(TRIAL)
    run = trial(SKILL, write("trial.csv", TRIAL), **options)
    assert (run.status, run.artifacts) == ("UNVERIFIED", [])
    assert named in run.findings()[0].message


def test_stray_word_does_not_turn_numbers_into_categories(trial, write):
    file = write("t.csv", "x,y\n1,1\n2,2\n10,3\nlater,4\n")
    assert trial(SKILL, file, kind="line", x="x", y="y").status == "UNVERIFIED"


@pytest.mark.parametrize(
    ("standardized", "labels"),
    [(False, {"1.00", "0.80***", "−0.25*"}), (True, {"0.70", "0.60***", "−0.50*"})],
)
def test_path_diagram_shows_the_estimates(trial, write, standardized, labels):
    file = write("fit.json", json.dumps({"parameters": MODEL}))
    run = trial(SKILL, file, kind="path", standardized=standardized, formats="svg")
    assert set(words(run)) == {"mood", "q1", "q2", "sleep"} | labels


def test_arrows_run_from_cause_to_effect():
    axes = Figure().subplots()
    draw_paths(axes, MODEL, Panel())
    names = {text.get_position(): text.get_text() for text in axes.texts}
    ends = {tuple(names[end] for end in arrow._posA_posB) for arrow in axes.patches[4:]}
    assert ends == {("mood", "q1"), ("mood", "q2"), ("sleep", "mood")}


def test_path_diagram_takes_the_model_that_the_run_fitted(write, tmp_path):
    gate = GateResult(
        skill="longitudinal-analysis",
        stage="gates",
        status="PASS",
        evidence_level="EMPIRICAL",
        reason="",
        timestamp="",
        data={"trial.csv": {"parameters": MODEL}},
    )
    inputs = [write("other.csv", TRIAL), write("trial.csv", TRIAL)]
    options = {"kind": "path", "formats": "svg"}
    assert "0.80***" in words(try_skill(SKILL, inputs, tmp_path / "out", options, gates=[gate]))


def test_groups_of_a_model_are_not_drawn_over_each_other(trial, write):
    rows = [{**MODEL[2], "block": block, "est": block} for block in (1, 2)]
    file = write("fit.json", json.dumps(rows))
    assert "`block`" in trial(SKILL, file, kind="path").findings()[0].message
    assert "2.00*" in words(trial(SKILL, file, kind="path", block=2, formats="svg"))


def test_contact_sheet_spans_the_animation(trial, write):
    run = trial(SKILL, write("a.gif", gif(9)), kind="frames", frames=3, formats="svg")
    assert words(run) == ["0: 0.00 s", "4: 0.20 s", "8: 0.40 s"]


@pytest.mark.parametrize("content", [b"", np.random.default_rng(0).bytes(500), gif(9)[:-9]])
def test_broken_animation_fails(trial, write, content):
    (finding,) = trial(SKILL, write("a.gif", content), kind="frames").findings()
    assert (finding.severity, finding.path) == ("error", "a.gif")
