import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chelate.skill.oscillation import fit_oscillation

TIMES = np.linspace(0, 1, 200)


@given(st.floats(2, 40), st.floats(0, 2.5), st.integers(-6, 6), st.integers(0, 1000))
def test_damped_sine_is_recovered_at_any_scale_from_uneven_times(cycles, decay, power, seed):
    rng, unit = np.random.default_rng(seed), 10.0**power
    u = rng.uniform(0, 1, 500)
    y = 50 + u + np.exp(-decay * u) * np.cos(2 * np.pi * cycles * u + seed)
    fit = fit_oscillation((u + 100) * unit, (y + rng.normal(0, 0.01, 500)) / unit)
    assert fit.period == pytest.approx(unit / cycles, rel=0.005)
    assert fit.damping * unit == pytest.approx(decay, abs=0.05)
    assert fit((u + 100) * unit) * unit == pytest.approx(y, abs=0.03)


def test_errors_match_the_scatter_between_repeats():
    rng = np.random.default_rng(0)
    clean = np.exp(-TIMES) * np.cos(50 * TIMES)
    fits = [fit_oscillation(TIMES, clean + rng.normal(0, 0.1, 200)) for _ in range(60)]
    for name in ("period", "damping", "amplitude"):
        stated = np.mean([getattr(fit, f"{name}_error") for fit in fits])
        assert stated == pytest.approx(np.std([getattr(fit, name) for fit in fits]), rel=0.3)


@pytest.mark.parametrize(
    "values",
    [
        0 * TIMES,
        3 * TIMES,
        TIMES**2,
        np.exp(-9 * TIMES),
        TIMES > 0.5,
        np.exp(-200 * (TIMES - 0.5) ** 2),
        np.sin(6 * TIMES),
        np.sin(150 * TIMES**2),
        np.nan * TIMES,
    ],
    ids=["flat", "line", "parabola", "decay", "step", "pulse", "one-cycle", "chirp", "missing"],
)
def test_signal_that_does_not_repeat_has_no_period(values):
    assert fit_oscillation(TIMES, values) is None


@given(st.integers(0, 300), st.integers(0, 1000), st.booleans())
def test_noise_has_no_period(count, seed, walk):
    noise = np.random.default_rng(seed).normal(size=count)
    assert fit_oscillation(np.arange(count), noise.cumsum() if walk else noise) is None


@pytest.mark.parametrize("cycles", [3.3, 10])
def test_square_wave_with_missing_samples_has_its_period(cycles):
    values = np.sign(np.sin(2 * np.pi * cycles * TIMES))
    values[::17] = np.nan
    assert fit_oscillation(TIMES, values).period == pytest.approx(1 / cycles, rel=0.02)
