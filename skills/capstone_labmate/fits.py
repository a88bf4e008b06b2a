"""Models of a series over time, with standard errors."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import OptimizeWarning, curve_fit

from chelate.skill.oscillation import fit_oscillation, standard_errors

from .series import LARGEST, Floats

Model = Literal["linear", "quadratic", "exponential", "sine"]

_LEAST_SAMPLES = 6
_GOOD = 0.98
"""The share of the variance that a model must explain to be offered unasked."""
_WORTH_A_TERM = 0.5
"""A model with one more parameter must at least halve the residuals."""


@dataclass(frozen=True)
class Parameter:
    name: str
    value: float
    error: float
    unit: str
    """`{}` stands for the series' own unit."""


@dataclass(frozen=True)
class Fit:
    model: Model
    parameters: list[Parameter]
    curve: Callable[[Floats], Floats]
    start: float
    end: float
    rms: float


def fit_series(times: Floats, values: Floats, model: Model | None) -> Fit | None:
    """The fit of `model`, or else of the simplest one that describes the series."""
    if len(np.unique(times)) < _LEAST_SAMPLES:
        return None
    if any(np.abs(x).max() > LARGEST or np.ptp(x) < 1 / LARGEST for x in (times, values)):
        return None
    if model:
        return _FITS[model](times, values)
    if sine := _sine(times, values):
        return sine
    best = _linear(times, values)
    for richer in filter(None, [_quadratic(times, values), _exponential(times, values)]):
        exact = best.rms < 1e-9 * values.std()
        if not exact and richer.rms < best.rms * (_WORTH_A_TERM if best.model == "linear" else 0.8):
            best = richer
    return best if 1 - (best.rms / values.std()) ** 2 >= _GOOD else None


def _sine(times: Floats, values: Floats) -> Fit | None:
    found = fit_oscillation(times, values)
    if found is None:
        return None
    parameters = [
        Parameter("period", found.period, found.period_error, "s"),
        Parameter("amplitude", found.amplitude, found.amplitude_error, "{}"),
        Parameter("damping", found.damping, found.damping_error, "1/s"),
    ]
    return Fit("sine", parameters, found, times.min(), times.max(), found.rms)


def _linear(times: Floats, values: Floats) -> Fit:
    return _polynomial("linear", times, values, {"initial value": "{}", "slope": "{}/s"})


def _quadratic(times: Floats, values: Floats) -> Fit:
    """`x₀ + v₀·τ + a·τ²/2`, so that a position's fit gives the acceleration itself."""
    units = {"initial value": "{}", "initial slope": "{}/s", "second derivative": "{}/s²"}
    return _polynomial("quadratic", times, values, units)


def _polynomial(model: Model, times: Floats, values: Floats, units: dict[str, str]) -> Fit:
    def terms(since: Floats) -> Floats:
        return np.column_stack([since**0, since, since**2 / 2])[:, : len(units)]

    design = terms(times - times.min())
    best = np.linalg.lstsq(design, values)[0].astype(np.float64)
    return _fit(model, times, values, units, best, design, lambda since: terms(since) @ best)


def _exponential(times: Floats, values: Floats) -> Fit | None:
    span, low, height = np.ptp(times), values.min(), np.ptp(values)
    share, level = (times - times.min()) / span, (values - low) / height

    def decay(x: Floats, final: float, step: float, rate: float) -> Floats:
        return final + step * np.exp(np.minimum(-rate * x, 100))

    def guess(rate: float) -> tuple[float, list[float]]:
        step, final = np.polyfit(np.exp(-rate * share), level, 1)
        return float(np.std(level - decay(share, final, step, rate))), [final, step, rate]

    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", OptimizeWarning)
        try:
            found = curve_fit(decay, share, level, min(map(guess, (-5, -1, 1, 5, 25)))[1])[0]
        except RuntimeError:
            return None
    final, step, constant = low + found[0] * height, found[1] * height, span / found[2]
    fading = decay(share, 0, 1, found[2])
    slopes = np.column_stack([share**0, fading, step * fading * share * span / constant**2])
    units = {"asymptote": "{}", "amplitude": "{}", "time constant": "s"}
    best = np.array([final, step, constant])
    return _fit(
        "exponential",
        times,
        values,
        units,
        best,
        slopes,
        lambda x: decay(x, final, step, 1 / constant),
    )


def _fit(
    model: Model,
    times: Floats,
    values: Floats,
    units: dict[str, str],
    best: Floats,
    slopes: Floats,
    curve: Callable[[Floats], Floats],
) -> Fit:
    """`slopes` are the curve's derivatives by each parameter, and `curve` takes τ = t − start."""
    start = times.min()
    residuals = values - curve(times - start)
    errors = standard_errors(residuals, slopes)
    parameters = [
        Parameter(name, float(value), float(error), unit)
        for (name, unit), value, error in zip(units.items(), best, errors, strict=True)
    ]
    rms = float(np.sqrt(np.mean(residuals**2)))
    return Fit(model, parameters, lambda t: curve(t - start), start, times.max(), rms)


_FITS: dict[Model, Callable[[Floats, Floats], Fit | None]] = {
    "linear": _linear,
    "quadratic": _quadratic,
    "exponential": _exponential,
    "sine": _sine,
}
