from decimal import Decimal

import pytest

from chelate.skill import Input
from chelate.skill.values import NoValue, load, look_up, numbers_in


@pytest.mark.parametrize("last", ["mean", "Total", "median"])
def test_a_last_row_that_sums_up_is_a_result_like_any_other(write, last):
    table = load(Input.of(write("t.csv", f"name,value\nn,20\nlow,1\nhigh,9\n{last},4.5\n")))
    assert look_up(table, last) == Decimal("4.5")


def test_a_number_that_could_be_read_in_two_ways_is_not_guessed(write):
    table = load(Input.of(write("t.csv", "name;value\ncells;1.234\nwells;12\n")))
    assert list(numbers_in(table)) == [("wells.value", 12)]
    with pytest.raises(NoValue, match="which mark is decimal"):
        look_up(table, "cells")
