import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import polars as pl
import pytest

from chelate.plan.catalog import Catalog
from chelate.runner.keys import skill_settings

SKILL = "longitudinal-analysis"
SLOPES = "y ~ t + (t | id)"
GROWTH = "i =~ 1*y_0 + 1*y_1 +\n  1*y_2 + 1*y_3  # level\ns =~ 0*y_0 + 1*y_1 + 2*y_2 + 3*y_3"
needs_r = pytest.mark.skipif(
    not (shutil.which("R") and find_spec("rpy2")), reason="R or rpy2 is not installed"
)


@pytest.fixture
def long():
    random = np.random.default_rng(3)
    subject, t = np.repeat(np.arange(24), 4), np.tile(np.arange(4), 24)
    y = random.normal(10, 3, 24)[subject] + random.normal(2, 1, 24)[subject] * t
    return pl.DataFrame({"id": subject, "t": t, "y": y + random.normal(0, 1, 96)})


@pytest.fixture
def wide(long):
    return long.pivot("t", index="id", values="y").rename({str(t): f"y_{t}" for t in range(4)})


@pytest.fixture
def fit(trial, write):
    return lambda frame, **options: trial(SKILL, write("data.csv", frame.write_csv()), **options)


def data(outcome):
    return outcome.result.data["data.csv"]


def rules(outcome):
    return [(f.severity, f.rule) for f in outcome.findings()]


def slope_mean(outcome):
    return next(p["est"] for p in data(outcome)["parameters"] if (p["lhs"], p["op"]) == ("s", "~1"))


@needs_r
def test_a_balanced_design_gives_the_mean_of_the_subjects_slopes(fit, long):
    slopes = np.polyfit(range(4), long["y"].to_numpy().reshape(24, 4).T, 1)[0]
    outcome = fit(long, formula=SLOPES)
    term = data(outcome)["fixed"][1]
    assert (outcome.status, rules(outcome), term["term"]) == ("PASS", [], "t")
    expected = [slopes.mean(), slopes.std(ddof=1) / 24**0.5, 23]
    assert [term["estimate"], term["se"], term["df"]] == pytest.approx(expected, rel=1e-3)
    assert data(outcome)["trend"]["mean_slope"] == pytest.approx(slopes.mean())
    again = fit(long, formula=SLOPES)
    assert again.result == outcome.result
    (picture,) = outcome.artifacts
    assert (again.output / picture).read_bytes() == (outcome.output / picture).read_bytes()


@needs_r
def test_long_and_wide_data_give_the_same_answers(fit, long, wide):
    waves = wide.columns[1:]
    stacked = fit(wide.drop("id"), formula=SLOPES, wide=waves, time="t")
    term = data(fit(long, formula=SLOPES))["fixed"][1]
    assert data(stacked)["fixed"][1]["se"] == pytest.approx(term["se"], rel=1e-3)
    growth = fit(wide, model=GROWTH)
    assert data(growth)["method"] == "growth"
    assert slope_mean(fit(long, model=GROWTH, subject="id", time="t")) == pytest.approx(
        slope_mean(growth)
    )


@needs_r
def test_an_indirect_effect_is_the_product_of_two_regressions(fit, wide):
    outcome = fit(wide, model="y_1 ~ a*y_0; y_2 ~ b*y_1; 间接 := a*b")
    a, b = (np.polyfit(wide[f"y_{t}"], wide[f"y_{t + 1}"], 1)[0] for t in (0, 1))
    last = data(outcome)["parameters"][-1]
    assert (last["lhs"], last["est"]) == ("间接", pytest.approx(a * b, rel=1e-4))


@needs_r
def test_any_column_name_and_factor_level_stays_text(fit, long):
    odd = 'stop("ran")'
    frame = long.rename({"id": odd, "y": "得分"}).with_columns(
        arm=pl.Series(["b", "B2", "a", "对照"] * 24).sort()
    )
    outcome = fit(frame, formula=f"得分 ~ poly(t, degree = 2) + arm + (1 | `{odd}`)")
    assert [row["term"] for row in data(outcome)["fixed"]][3:] == ["armb", "armB2", "arm对照"]
    assert data(outcome)["n_groups"] == {odd: 24}


@pytest.mark.parametrize(
    "options",
    [
        {"formula": "y ~ file.create('ran') + (1 | id)"},
        {"formula": "y ~ `file.create`('ran') + (1 | id)"},
        {"formula": "y ~ I('file.create'('ran')) + (1 | id)"},
        {"formula": "y ~ I((file.create)('ran')) + (1 | id)"},
        {"formula": "y ~ base::c(t) + (1 | id)"},
        {"formula": "y ~ t + (1 | id); file.create('ran')"},
        {"formula": "y ~ t"},
        {"model": "y ~ file.create('ran')*t"},
        {"model": "y ~ a*t\nx := file.create('ran')"},
        {"model": "y ~ a*t\nx := (c < - file.create) + c('ran')"},
        {"model": "y ~ a*t\nx := g\nc(1)"},
        {"model": "y ~ a*t\nx := file.create\n('ran')"},
    ],
)
def test_a_model_that_could_run_code_is_refused(fit, long, options):
    assert rules(fit(long, **options)) == [("error", "refused-model")]


@needs_r
def test_an_unsound_fit_is_an_error_and_a_singular_one_a_warning(fit, long, wide):
    flat = long.with_columns(pl.col("y") - pl.col("y").mean().over("id"))
    outcome = fit(flat, formula="y ~ t + (1 | id)")
    assert (outcome.status, rules(outcome)) == ("PASS", [("warning", "singular-fit")])
    assert rules(fit(wide, model="f =~ y_0 + y_1")) == [("error", "not-identified")]
    # One factor cannot give two positive correlations and a zero one.
    a, b, noise = np.linalg.qr(np.column_stack([np.ones(24), wide[:, 1:4].to_numpy()]))[0].T[1:] * 5
    outcome = fit(
        pl.DataFrame({"a": a, "b": b - a / 5, "c": a + b + noise}), model="f =~ a + b + c"
    )
    assert rules(outcome) == [("error", "not-converged")]
    assert "parameters" not in data(outcome)
    exact = long.with_columns(y=pl.col("id") + pl.col("t") * (pl.col("id") % 5))
    noiseless = fit(exact, formula=SLOPES)
    assert rules(noiseless) == [("error", "not-converged")]


@needs_r
def test_sensitivity_names_the_subject_that_a_result_rests_on(fit, long):
    frame = long.filter(pl.col("id") < 8).with_columns(
        pl.col("y") - 30 * pl.col("t") * (pl.col("id") == 5)
    )
    outcome = fit(frame, formula="y ~ t + (1 | id)", sensitivity=True)
    assert data(outcome)["sensitivity"][1]["most_influential"] == "5"
    assert "without subject 5" in outcome.findings(rule="influential-subject")[-1].message


@needs_r
def test_missing_values_are_reported_and_a_mistyped_number_is_named(fit, long):
    t = long["t"].cast(pl.String)
    gaps = fit(long.with_columns(t.clone().scatter(5, "NA")), formula=SLOPES)
    assert (rules(gaps), data(gaps)["fit"]["n_obs"]) == ([("warning", "rows-left-out")], 95)
    (finding,) = fit(long.with_columns(t.scatter(5, "1x")), formula=SLOPES).findings("unchecked")
    assert (finding.rule, finding.column) == ("not-a-number", "t")


@needs_r
def test_a_table_without_the_columns_matters_only_if_none_has_them(trial, write, long):
    files = [
        write("a.csv", "x,z\n1,2\n"),
        write("b.csv", b"\0\1"),
        write("data.csv", long.write_csv()),
    ]
    outcome = trial(SKILL, *files, formula=SLOPES)
    assert (outcome.status, list(outcome.result.data)) == ("PASS", ["data.csv"])
    (finding,) = trial(SKILL, *files, formula="y ~ week + (1 | id)").findings()
    assert (finding.severity, finding.rule, finding.path) == ("unchecked", "no-column", "data.csv")


@needs_r
def test_what_cannot_be_fitted_is_unverified(fit, long):
    assert rules(fit(long)) == [("unchecked", "missing-option")]
    assert rules(fit(long.head(4), formula=SLOPES)) == [("unchecked", "not-fitted")]
    assert fit(long.head(0), formula=SLOPES).status == "UNVERIFIED"


def test_without_r_it_gives_the_install_command(write, long, tmp_path):
    script = (
        "import sys; from pathlib import Path; from chelate.testing import try_skill\n"
        f"t = try_skill({SKILL!r}, [Path(sys.argv[1])], Path(sys.argv[2]),"
        f" {{'formula': {SLOPES!r}}})\n"
        "print(t.status, t.result.transient, t.findings()[0].hint)"
    )
    command = [sys.executable, "-c", script, write("data.csv", long.write_csv()), tmp_path / "out"]
    printed = subprocess.check_output(
        command, env=os.environ | {"PATH": "", "R_HOME": ""}, text=True
    )
    assert printed.startswith("UNVERIFIED True")
    assert 'pip install ".[r]"' in printed


@needs_r
def test_published_models_match_their_reference_to_four_digits(trial, corpus):
    folder = corpus / "longitudinal"
    for model in json.loads((folder / "reference.json").read_text())["models"]:
        options = {k.lower(): model[k] for k in ("formula", "model", "REML") if k in model}
        outcome = trial(SKILL, folder / model["data"], **options)
        ours = outcome.result.data[model["data"]]
        assert (outcome.status, rules(outcome)) == ("PASS", []), model["id"]
        indices = model.get("fit") or {k: model[k] for k in ("logLik", "AIC", "icc") if k in model}
        pairs = [(ours["fit"], indices)]
        for table in {"fixed", "random", "parameters"} & set(model):
            pairs += zip(ours[table], model[table], strict=False)
        for row, expected in pairs:
            for key, value in expected.items():
                close = pytest.approx(value, rel=1e-4) if type(value) in (int, float) else value
                assert row[key] == close, (model["id"], key)


@needs_r
def test_a_code_for_no_value_in_the_response_is_named(fit, long):
    outcome = fit(long.with_columns(long["y"].scatter(5, -999)), formula="y ~ t + (1 | id)")
    assert "-999" in outcome.findings("warning", "outlier")[0].message


@needs_r
@pytest.mark.parametrize("unit", [300, 3000, 86_400])
def test_a_fit_that_optimizers_disagree_on_has_not_converged(fit, long, unit):
    outcome = fit(long.with_columns(pl.col("t") * unit), formula=SLOPES)
    assert rules(outcome) == [("error", "not-converged")]


@needs_r
def test_another_version_of_an_r_package_changes_the_cache_key(write):
    library = write("library/lme4/DESCRIPTION", "Version: 99.0\n").parent.parent
    skill, env = Catalog()[SKILL], dict(os.environ)
    assert skill_settings(skill, env) != skill_settings(skill, env | {"R_LIBS": str(library)})
