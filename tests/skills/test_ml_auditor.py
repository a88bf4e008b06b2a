import json

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_digits

N = 300


@pytest.fixture
def save(write):
    return lambda frame, name="train.csv": write(name, frame.write_csv())


def patients(seed=0, n=N):
    random = np.random.default_rng(seed)
    age, dose = random.normal(50, 10, n), random.normal(5, 1, n)
    risk = (age - 50) / 10 + dose - 5 + random.normal(0, 0.6, n)
    return pl.DataFrame(
        {
            "age": age.round(3),
            "dose": dose.round(3),
            "ward": random.choice(["east", "west", "north"], n),
            "ill": (risk > 0.3).astype(int),
        }
    )


def leaks(outcome):
    return sorted(f.column for f in outcome.findings("error", "target-leak"))


def errors(outcome):
    return [finding.rule for finding in outcome.findings("error")]


def test_a_clean_table_passes_and_beats_the_dummy(trial, save):
    file = save(patients())
    outcome, again = (trial("ml-auditor", file, target="ill") for _ in range(2))
    baseline = outcome.result.data["train.csv"]["baseline"]
    assert (outcome.status, outcome.artifacts) == ("PASS", ["columns-1.png"])
    assert baseline["score"] > 0.8 > 0.55 > baseline["dummy"]
    assert outcome.result == again.result


def test_leaks_of_a_class_are_found_and_good_predictors_left_alone(trial, save):
    frame, random = patients(), np.random.default_rng(1)
    ill, lot, noise = frame["ill"].to_numpy(), random.random(N), random.normal(size=N)
    leaking = {
        "copy": np.where(ill, "yes", "no"),
        "copy_with_slips": ill ^ (lot < 0.02),
        "noisy_copy": ill + 0.1 * noise,
        "reason": np.where(ill, random.choice(["a", "b"], N), random.choice(["c", "d"], N)),
        "score": np.where(ill, 60 + 40 * lot, 60 - 55 * lot),
        "drug": np.where(ill & (lot < 0.5), noise, np.nan),
        "follow_up": np.where(ill, np.nan, noise),
        "case_number_in_court": np.where(ill & (lot < 0.3), np.arange(N) + 1, 0),
        "room": np.where(ill, random.choice(["r1", "r2", "r3"], N), "None"),
        "days_in_bed": np.where(ill & (lot < 0.5), np.arange(N) % 40, -1),
        "bill": np.where(ill & (lot < 0.8), 100 * lot, 0),
    }
    honest = {
        "marker": 3 * ill + noise,
        "wing": 20 + 7 * ill + noise,
        "symptom": ill ^ (lot < 0.1),
        "on_island": (ill & (lot < 0.4)).astype(int),
        "word_count": random.poisson(2 * ill + 0.2),
        "often_missing": np.where(lot < 0.2 + 0.5 * ill, np.nan, noise),
    }
    outcome = trial("ml-auditor", save(frame.with_columns(**leaking, **honest)), target="ill")
    assert leaks(outcome) == sorted(leaking)


def test_leaks_of_a_quantity_are_found(trial, save):
    random = np.random.default_rng(2)
    area, noise = random.uniform(30, 200, N), random.normal(size=N)
    price = (area * 3 + random.normal(0, 40, N) + 100).round(2)
    leaking = {
        "euros": (price * 0.91).round(2),
        "scaled": np.log(price),
        "estimate": price + noise,
        "price_with_tax": price * 1.2 + 5 * noise,
        "band": np.array(["low", "mid", "high"])[np.digitize(price, [350, 550])],
    }
    frame = pl.DataFrame({"area": area, "price": price, **leaking})
    assert leaks(trial("ml-auditor", save(frame), target="price")) == sorted(leaking)


def test_pixels_that_are_dark_in_one_class_are_no_leak(trial, save):
    digits = load_digits(n_class=2)
    frame = pl.DataFrame(digits.data[:, 16:48]).with_columns(digit=digits.target)
    assert trial("ml-auditor", save(frame), target="digit").status == "PASS"


def test_the_parts_of_a_sum_leak_it(trial, save):
    a, b, c = np.random.default_rng(3).poisson(200, (3, N))
    frame = pl.DataFrame({"members": a, "guests": b, "wind": c, "rides": a + b})
    assert leaks(trial("ml-auditor", save(frame), target="rides")) == ["guests", "members"]


@pytest.mark.parametrize("kind", ["law", "calibration", "exact", "series"])
def test_a_quantity_that_honest_features_predict_well_is_no_leak(trial, save, kind):
    random = np.random.default_rng(4)
    x, z, noise = random.uniform(0.2, 2, N), random.normal(size=N), random.normal(size=N)
    grid, walk = np.linspace(0, 50, N), np.cumsum(1 + random.normal(size=N + 1))
    x, y = {
        "law": (x, 2 * np.sqrt(x) + 0.005 * noise),
        "calibration": (grid, 3 * grid + 0.01 * noise),
        "exact": (x, 3.2 * x - 1.7 * z),
        "series": (walk[:-1], walk[1:]),
    }[kind]
    outcome = trial("ml-auditor", save(pl.DataFrame({"x": x, "z": z, "y": y})), target="y")
    assert outcome.status == "PASS"
    assert outcome.result.data["train.csv"]["baseline"]["score"] > 0.95


def test_identifiers_imbalance_and_no_signal_are_warnings(trial, save):
    frame = patients().with_columns(
        row=np.arange(N), patient_id=np.arange(N) // 2, ill=(np.arange(N) < 20).astype(int)
    )
    outcome = trial("ml-auditor", save(frame), target="ill")
    assert outcome.status == "PASS"
    assert [(f.rule, f.column) for f in outcome.findings()] == [
        ("identifier", "row"),
        ("identifier", "patient_id"),
        ("imbalance", "ill"),
        ("no-signal", "ill"),
    ]


def test_an_ignored_column_is_no_leak(trial, save):
    file = save(patients().with_columns(copy="ill"))
    assert trial("ml-auditor", file, target="ill", ignore=["copy"]).status == "PASS"


def test_a_test_row_that_is_a_training_row_fails(trial, save):
    train, test = patients(), patients(1, 50)
    files = save(train), save(pl.concat([test, train.slice(7, 1)]).drop("ill"), "test.csv")
    (finding,) = trial("ml-auditor", *files, target="ill", test="test.csv").findings("error")
    assert (finding.rule, finding.path, finding.line) == ("train-test-duplicates", "test.csv", 52)


def test_a_sound_split_passes_beside_the_table_that_it_came_from(trial, save):
    whole = patients()
    files = save(whole, "all.csv"), save(whole[:200], "a.csv"), save(whole[200:], "b.csv")
    assert trial("ml-auditor", *files, target="ill", test="b.csv").status == "PASS"


def test_coarse_rows_that_coincide_are_no_error(trial, save):
    coarse = patients().with_columns(pl.col("age") // 10, pl.col("dose").round())
    files = save(coarse[:200]), save(coarse[200:], "test.csv")
    outcome = trial("ml-auditor", *files, target="ill", test="test.csv")
    assert outcome.status == "PASS"
    assert outcome.findings("warning", "train-test-duplicates")


@pytest.mark.parametrize(
    ("split", "expected"),
    [(np.arange(N) >= 200, []), (np.arange(N) % 3 == 0, ["shared-groups", "time-overlap"])],
)
def test_groups_and_times_must_stay_on_one_side(trial, save, split, expected):
    frame = patients().with_columns(
        who=np.arange(N) // 4,
        day=pl.Series(np.arange(N) + 19000).cast(pl.Date),
        part=np.where(split, "test", "train"),
    )
    outcome = trial("ml-auditor", save(frame), target="ill", test="part", group="who", time="day")
    assert errors(outcome) == expected


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"target": "il"},
        {"target": "ill", "test": "absent.csv"},
        {"target": "ill", "group": "nobody"},
        {"target": "ward", "task": "regression"},
    ],
)
def test_what_cannot_be_audited_is_no_pass(trial, save, options):
    assert trial("ml-auditor", save(patients()), **options).status == "UNVERIFIED"


def test_other_tables_are_not_its_business(trial, save, write):
    others = write("sites.csv", "a,b\n1,2\n3\n"), write("empty.csv", "")
    outcome = trial("ml-auditor", save(patients()), *others, target="ill")
    assert (outcome.status, list(outcome.result.data)) == ("PASS", ["train.csv"])


def share_of_flips_found(trial, save, frame, target, seed):
    random, labels = np.random.default_rng(seed), frame[target].to_list()
    flips = random.choice(len(labels), round(len(labels) / 20), replace=False)
    for index in flips:
        labels[index] = str(random.choice(sorted(set(labels) - {labels[index]})))
    outcome = trial(
        "ml-auditor", save(frame.with_columns(pl.Series(target, labels))), target=target
    )
    ranked = {entry["row"] - 1 for entry in outcome.result.data["train.csv"]["label_errors"]}
    assert outcome.status == "PASS"
    assert len(ranked) <= len(labels) / 10 + 1
    return len(ranked & set(flips)) / len(flips)


def test_flipped_labels_rank_first(trial, save):
    kind, noise = np.arange(N) % 3, np.random.default_rng(5).normal(size=(2, N))
    frame = pl.DataFrame({"a": 3 * kind + noise[0], "b": 4 * (kind == 1) + noise[1]})
    frame = frame.with_columns(kind=np.array(["x", "y", "z"])[kind])
    assert share_of_flips_found(trial, save, frame, "kind", 0) >= 0.8


def test_flipped_penguins_rank_first(trial, save, corpus):
    frame = pl.read_csv(corpus / "ml/penguins.csv", null_values="NA")
    assert share_of_flips_found(trial, save, frame, "species", 0) >= 0.8


def test_real_leaks_are_found_and_real_clean_tables_pass(trial, corpus):
    for expected in json.loads((corpus / "ml/expected.json").read_text()):
        outcome = trial("ml-auditor", corpus / "ml" / expected["file"], target=expected["target"])
        found = outcome.result.data[expected["file"]]
        assert leaks(outcome) == sorted(expected["leaking_columns"])
        assert outcome.status == ("FAIL" if expected["leaking_columns"] else "PASS")
        assert found["identifiers"] == expected.get("identifier_columns", [])
        for key in ("rows", "class_counts", "duplicate_rows"):
            assert found[key] == expected[key]


def test_a_target_that_is_a_product_of_columns_leaks_through_them(trial, save):
    frame = patients().with_columns(cost=pl.col("age") * 90 + pl.col("ill") * 500)
    outcome = trial(
        "ml-auditor",
        save(frame.with_columns(rate=(pl.col("cost") / pl.col("dose")).round()).drop("age")),
        target="cost",
    )
    assert leaks(outcome) == ["dose", "rate"]
    assert "cost = dose × rate" in outcome.findings("error")[0].message


def test_a_column_that_marks_one_class_is_a_leak_only_if_it_is_named_so(trial, save):
    east = (pl.col("ward") == "east").cast(int)
    frame = (
        patients()
        .with_row_index()
        .with_columns(
            is_east=east, ward_0=east, sunrise=east, index=pl.format("{}_{}.png", "ward", "index")
        )
    )
    outcome = trial("ml-auditor", save(frame), target="ward")
    assert leaks(outcome) == ["is_east", "ward_0"]
    assert [finding.column for finding in outcome.findings(rule="strong-feature")] == ["sunrise"]
    assert "follows the target" in outcome.findings(rule="identifier")[0].message


def test_a_stray_word_does_not_hide_a_leak_as_an_identifier(trial, save):
    frame = patients()
    copied = (frame["ill"] + np.random.default_rng(1).normal(0, 0.01, N)).cast(pl.String)
    file = save(frame.with_columns(marker=copied.scatter(7, "lost")))
    outcome = trial("ml-auditor", file, target="ill")
    (finding,) = outcome.findings("unchecked")
    assert (finding.rule, finding.column, finding.line) == ("not-a-number", "marker", 9)
    assert trial("ml-auditor", file, target="ill", ignore=["marker"]).status == "PASS"


@pytest.mark.parametrize("form", ["{} mg", "({})", "{}-"])
def test_a_measurement_with_signs_around_it_is_not_passed_as_an_identifier(trial, save, form):
    frame = patients().with_columns(dose=pl.format(form, "dose"))
    (finding,) = trial("ml-auditor", save(frame), target="ill").findings("unchecked")
    assert (finding.rule, finding.column) == ("not-a-number", "dose")
