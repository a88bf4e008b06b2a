import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from chelate.workspace.sweep import Sweep


def combinations(text):
    return Sweep.model_validate(tomllib.loads(text)).combinations()


def test_a_grid_crosses_with_a_list_and_takes_dotted_names():
    assert combinations("points = [{a = 1}, {a = 2}]\ngrid.fit.b = ['x', 'y']") == [
        {"a": a, "fit.b": b} for a in (1, 2) for b in "xy"
    ]


def test_a_sample_is_the_same_everywhere_and_grows_without_changing():
    table = "sample.rate = {low = 0.001, high = 1, log = true}\nseed = 7\n"
    few = combinations(table + "count = 3")
    assert few[0] == {"rate": 0.191135446348}
    many = combinations(table + "count = 9\nsample.kind = ['a', 'b']")
    assert [{"rate": point["rate"]} for point in many[:3]] == few
    assert {point["kind"] for point in many} == {"a", "b"}
    assert combinations(table.replace("7", "8") + "count = 3") != few


@given(st.integers(1, 50), st.integers(1, 4), st.booleans(), st.integers())
def test_whole_numbers_fill_their_range_and_stay_in_it(low, width, log, seed):
    axis = {"low": low, "high": low + width, "log": log, "integer": True}
    drawn = Sweep(sample={"n": axis}, count=400, seed=seed).combinations()
    assert {point["n"] for point in drawn} == set(range(low, low + width + 1))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "needs `grid`"),
        ("grid.a = []", "at least 1"),
        ("grid.a = 3", "valid list"),
        ("grid.a = [1]\npoints = [{a = 2}]", "only one of"),
        ("sample.a = {low = 2, high = 1}", "less than"),
        ("sample.a = {low = 0, high = 1, log = true}", "above zero"),
        ("sample.a = {low = 0, high = inf}", "finite"),
        ("".join(f"grid.p{n} = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]\n" for n in range(12)), "at most"),
    ],
)
def test_a_table_that_makes_no_sense_is_refused(text, complaint):
    with pytest.raises(ValidationError, match=complaint):
        combinations(text)
