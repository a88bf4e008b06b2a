"""The period and damping of a signal, sampled at any times."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.fft import next_fast_len, rfft, rfftfreq
from scipy.optimize import least_squares

Floats = NDArray[np.float64]

MIN_SAMPLES = 12
MIN_SAMPLES_PER_CYCLE = 3
_MIN_EXPLAINED = {1.5: 0.95, 3: 0.78, 6: 0.6}
"""By the cycles seen, since a random walk or one pulse can pass for a few rough ones.

A square wave's fundamental holds 0.81 of its variance, and a sawtooth's 0.61.
"""
_MAX_DECAY = 200.0
"""In e-foldings over the whole signal; it keeps the envelope from overflowing."""
_MAX_CHANCE = 1e-4
_PADDING = 4


@dataclass(frozen=True)
class Oscillation:
    """`offset + drift·τ + amplitude·exp(−damping·τ)·cos(2πτ/period + phase)`, τ = t − start.

    Each `_error` is one standard error, allowing for residuals that are correlated in time.
    """

    period: float
    period_error: float
    damping: float
    damping_error: float
    amplitude: float
    amplitude_error: float
    phase: float
    offset: float
    drift: float
    start: float
    fft_period: float
    """The spectrum's peak, from which the fit set out."""
    rms: float
    explained: float
    """The share of the variance about a straight line that the oscillation accounts for."""

    @property
    def frequency(self) -> float:
        return 1 / self.period

    def __call__(self, times: ArrayLike) -> Floats:
        since = np.asarray(times, dtype=np.float64) - self.start
        swing = np.exp(-self.damping * since) * np.cos(2 * np.pi * since / self.period + self.phase)
        return np.asarray(self.offset + self.drift * since + self.amplitude * swing)


def spectrum(times: ArrayLike, values: ArrayLike) -> tuple[Floats, Floats]:
    """Frequencies and amplitudes, after even resampling and removal of the straight trend."""
    t, y = _samples(times, values)
    grid, step = np.linspace(t[0], t[-1], _grid_size(t), retstep=True)
    even = np.interp(grid, t, _detrended(t, y))
    size = next_fast_len(_PADDING * len(grid), real=True)
    return rfftfreq(size, step), 2 * np.abs(rfft(even, size)) / len(grid)


def fit_oscillation(times: ArrayLike, values: ArrayLike) -> Oscillation | None:
    """The damped sine that the signal follows, or None if it is not periodic.

    Times may be uneven and in any order. Samples that are not finite are left out.
    """
    t, y = _samples(times, values)
    if len(t) < MIN_SAMPLES:
        return None
    scale = float(np.std(_detrended(t, y)))
    if scale <= 1e-12 * np.abs(y).max():
        return None
    # In units of the signal's own length and spread, the fit is the same at every scale.
    span, level = float(t[-1] - t[0]), float(y.mean())
    u, z = (t - t[0]) / span, (y - level) / scale
    frequencies, amplitudes = spectrum(u, z)
    peak = float(frequencies[np.argmax(amplitudes * (frequencies >= 1))])
    fit = least_squares(
        lambda shape: _linear_fit(u, z, *shape)[1],
        [peak, 0.0],
        bounds=([0, -_MAX_DECAY], [np.inf, _MAX_DECAY]),
    )
    cycles, decay = map(float, fit.x)
    (offset, drift, cosine, sine), residuals = _linear_fit(u, z, cycles, decay)
    if not _is_periodic(u, z, residuals, cycles, decay):
        return None
    amplitude, phase = float(np.hypot(cosine, sine)), float(np.arctan2(-sine, cosine))
    cycles_error, decay_error, relative_error = _errors(
        u, residuals, cycles, decay, amplitude, phase
    )
    return Oscillation(
        period=span / cycles,
        period_error=span * cycles_error / cycles**2,
        damping=decay / span,
        damping_error=decay_error / span,
        amplitude=amplitude * scale,
        amplitude_error=amplitude * scale * relative_error,
        phase=phase,
        offset=level + float(offset) * scale,
        drift=float(drift) * scale / span,
        start=float(t[0]),
        fft_period=span / peak,
        rms=scale * float(np.std(residuals)),
        explained=1 - float(np.var(residuals)),
    )


def _samples(times: ArrayLike, values: ArrayLike) -> tuple[Floats, Floats]:
    t, y = np.asarray(times, dtype=np.float64), np.asarray(values, dtype=np.float64)
    finite = np.isfinite(t) & np.isfinite(y)
    t, first = np.unique(t[finite], return_index=True)
    return t, y[finite][first]


def _grid_size(t: Floats) -> int:
    """As fine as the usual step, unless long pauses would make the grid huge."""
    return round(min((t[-1] - t[0]) / float(np.median(np.diff(t))) + 1, 8 * len(t)))


def _detrended(t: Floats, y: Floats) -> Floats:
    return np.asarray(y - np.polynomial.Polynomial.fit(t, y, 1)(t))


def _linear_fit(u: Floats, z: Floats, cycles: float, decay: float) -> tuple[Floats, Floats]:
    """For one frequency and decay, the best offset, drift, cosine and sine, and the residuals."""
    envelope, angle = np.exp(-decay * u), 2 * np.pi * cycles * u
    terms = np.column_stack(
        [np.ones_like(u), u, envelope * np.cos(angle), envelope * np.sin(angle)]
    )
    weights = np.linalg.lstsq(terms, z)[0].astype(np.float64)
    return weights, z - terms @ weights


def _is_periodic(u: Floats, z: Floats, residuals: Floats, cycles: float, decay: float) -> bool:
    unexplained = float(np.var(residuals))
    # Cycles count until the envelope has fallen to a twentieth: a spike is not an oscillation.
    seen = cycles * min(1.0, 3 / max(abs(decay), 1e-9))
    # The chance that white noise holds so strong a sine at any of its frequencies.
    chance = len(z) * min(unexplained, 1.0) ** ((len(z) - 6) / 2)
    return bool(
        any(seen >= least and 1 - unexplained >= share for least, share in _MIN_EXPLAINED.items())
        and cycles * np.median(np.diff(u)) <= 1 / MIN_SAMPLES_PER_CYCLE
        and chance < _MAX_CHANCE
    )


def _errors(
    u: Floats, residuals: Floats, cycles: float, decay: float, amplitude: float, phase: float
) -> list[float]:
    """Standard errors of the cycles, the decay and the logarithm of the amplitude."""
    wave = amplitude * np.exp(-decay * u + 1j * (2 * np.pi * cycles * u + phase))
    slopes = np.column_stack(
        [-2 * np.pi * u * wave.imag, -u * wave.real, wave.real, wave.imag, np.ones_like(u), u]
    )
    return standard_errors(residuals, slopes)[:3]


def standard_errors(residuals: Floats, slopes: Floats) -> list[float]:
    """Of a least-squares fit's parameters. `slopes` are the curve's derivatives by each."""
    count, squares = len(residuals), float(residuals @ residuals)
    # Neighbouring samples of a sensor err together, so they count as fewer than they are.
    memory = float(np.clip(residuals[1:] @ residuals[:-1] / (squares or 1.0), 0, 1))
    crowding = min((1 + memory) / max(1 - memory, 1e-9), count / 2)
    variance = squares / (count - slopes.shape[1]) * crowding
    return [float(e) for e in np.sqrt(variance * (np.linalg.pinv(slopes) ** 2).sum(axis=1))]
