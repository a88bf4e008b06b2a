import re
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chelate.readers.numerals import NUMBER, numeral, readings
from chelate.readers.prose import flatten


@pytest.mark.parametrize(
    ("printed", "values"),
    [
        ("−.50", ["-0.50"]),
        ("２，", ["2"]),
        ("1,224.08", ["1224.08"]),
        ("1,224", ["1224", "1.224"]),
        ("0,224", ["0.224"]),
        ("$12\\,500{,}5$", ["12500.5"]),
        ("3.73 × 10⁻⁶", ["0.00000373"]),
        ("3.73 × 10−6", ["0.00000373"]),
        ("$3.7\\cdot10^{3}$", ["3.7E+3"]),
        ("10^{-3}", ["0.001"]),
    ],
)
def test_a_number_keeps_its_printed_precision(printed, values):
    found = re.match(NUMBER, flatten(printed))
    assert [str(reading.value) for reading in readings(found[0])] == values


@given(st.floats(-1e9, 1e9), st.integers(0, 6), st.sampled_from("fe"))
def test_a_number_stands_for_what_was_rounded_to_it(value, digits, style):
    number = numeral(f"{value:.{digits}{style}}")
    assert number.stands_for(Decimal(value))
    assert not number.stands_for(Decimal(value) + 2 * number.step)


@given(st.text("0123456789.,-+e×^( ", max_size=14))
def test_whatever_the_pattern_matches_can_be_read(text):
    assert all(readings(found[0]) for found in re.finditer(NUMBER, text))
