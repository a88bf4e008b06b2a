import pytest
from hypothesis import given
from hypothesis import strategies as st

from chelate.readers.units import REGISTRY, read_unit, unit_at

SPELLINGS = {
    "m/s**2": [
        "m/s²",
        "m/s^2",
        "m s^{-2}",
        "m s-2",
        "m·s⁻²",
        "m s−2",
        "m/s/s",
        r"\mathrm{m}\,\mathrm{s}^{-2}",
        r"\text{m/s}^2",
        r"\si{\metre\per\second\squared}",
        r"\frac{\mathrm{m}}{\mathrm{s}^2}",
        "m s$^{-2}$",
        "metres per second squared",
        "米每二次方秒",
    ],
    "kg/m**3": [r"\si{\kilo\gram\per\cubic\metre}", "kg/m3", "千克/立方米", "㎏/㎥"],
    "degC": ["°C", "℃", r"^\circ\mathrm{C}", r"$^{\circ}$C", "º C", "摄氏度", "degrees Celsius"],
    "microgram/mL": ["µg/mL", "μg/ml", "ug/mL", r"$\mu$g/mL", r"\mu\mathrm{g\,mL^{-1}}"],
    "J/mol/K": ["J/(mol K)", "J/mol·K", "J/mol K", "J mol^-1 K^-1"],
    "J/kg/delta_degC": ["J/(kg·°C)"],
    "kiloohm": ["kΩ", r"\mathrm{k}\Omega", r"\si{\kilo\ohm}", "千欧"],
    "percent": ["%", r"\%"],
    "1/s": ["/s", "s⁻¹"],
}
CASES = [(text, unit) for unit, texts in SPELLINGS.items() for text in texts]


@pytest.mark.parametrize(("text", "unit"), CASES)
def test_a_unit_is_read_however_it_is_spelt(text, unit):
    assert read_unit(text) == REGISTRY.Unit(unit)
    assert unit_at(f"5 {text} in all", 1) == (REGISTRY.Unit(unit), 2 + len(text))


@pytest.mark.parametrize(
    "text", ["kg*m**2/(s**2*V)", "m/s*kg", "dimensionless", "1/m", "V**(1/2)", "furlong", "in"]
)
def test_pints_own_notation_means_what_it_means_to_pint(text):
    assert read_unit(text) == REGISTRY.Unit(text)


def test_the_gauss_converts_to_tesla():
    assert REGISTRY.Quantity(1e4, read_unit("G")).to("T").magnitude == pytest.approx(1)


@pytest.mark.parametrize(
    "text", ["", "apples", "m/", "(m", "m**9**9**9", "2*m", "__import__('os')", "dB/m", "m" * 999]
)
def test_what_is_no_unit_is_refused(text):
    assert read_unit(text) is None


@pytest.mark.parametrize("text", [" in all", " at rest", " as before", " are", " men", " H2O"])
def test_ordinary_words_after_a_number_are_not_units(text):
    assert unit_at(text) is None


@pytest.mark.parametrize(
    ("text", "written"),
    [("g N per pot", "g"), ("m. A rod", "m"), ("mg/kg/day, or", "mg/kg/day"), ("米的绳", "米")],
)
def test_a_unit_ends_where_the_sentence_goes_on(text, written):
    assert unit_at(text) == (read_unit(written), len(written))


@given(st.lists(st.sampled_from([*"ms/^-2(){}°µ *$", r"\frac", r"\per", "kg", "°C", "米", "0"])))
def test_any_text_gives_a_usable_unit_or_none(pieces):
    text = "".join(pieces)
    if (unit := read_unit(text)) is not None:
        assert REGISTRY.Quantity(1.0, unit).to_base_units().magnitude > 0
    if found := unit_at(text):
        assert 0 < found[1] <= len(text)
