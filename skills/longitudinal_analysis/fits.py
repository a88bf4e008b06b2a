"""Fits a model in R, and says what is wrong with the fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from chelate.skill import Severity, Unverifiable
from chelate.skill.brevity import some_of

from .embedded import started
from .options import Options
from .syntax import Syntax

Fit = dict[str, Any]

_WILD = 6
"""In standard deviations of the residuals, which the wild value has itself widened."""


class Fault(NamedTuple):
    severity: Severity
    rule: str
    message: str
    hint: str | None = None


@dataclass(frozen=True)
class Model:
    syntax: Syntax
    options: Options

    @property
    def mixed(self) -> bool:
        return bool(self.syntax.groups)

    @property
    def growth(self) -> bool:
        return bool(self.syntax.waves) if self.options.growth is None else self.options.growth

    def fit(self, frame: pl.DataFrame) -> Fit:
        syntax, options = self.syntax, self.options
        columns = {syntax.in_r(name): frame[name] for name in syntax.columns}
        if self.mixed:
            answer = started().call("fit_mixed", columns, syntax.text, options.reml)
        else:
            settings = (self.growth, options.estimator, options.missing)
            answer = started().call("fit_structural", columns, syntax.text, *settings)
        fit: Fit = syntax.restore(answer)
        if "failure" in fit:
            raise Unverifiable(f"R could not fit the model: {fit['failure']}", rule="not-fitted")
        if self.mixed:
            fit["n_groups"] = {syntax.restore(name): n for name, n in fit["n_groups"].items()}
            variances = [row["variance_or_covariance"] for row in fit["random"]]
            if [row["term1"] for row in fit["random"]] == ["(Intercept)", None]:
                fit["fit"]["icc"] = variances[0] / sum(variances)
        return fit


def effects(fit: Fit) -> dict[str, tuple[float, float, float]]:
    """The estimate, standard error and p-value of each coefficient that was tested."""
    rows = [(r["term"], r["estimate"], r["se"], r["p"]) for r in fit.get("fixed", [])] + [
        (f"{r['lhs']} {r['op']} {r['rhs']}".strip(), r["est"], r["se"], r["pvalue"])
        for r in fit.get("parameters", [])
        if r["op"] != "~~"
    ]
    return {term: (estimate, se, p) for term, estimate, se, p in rows if se and p is not None}


def faults(fit: Fit, rows: int) -> Iterator[Fault]:
    notes = " ".join(fit["notes"])[:400]
    if not fit["converged"]:
        hint = "Rescale the variables, or simplify the model."
        yield Fault("error", "not-converged", f"the model did not converge. {notes}", hint)
        return
    if not fit.get("identified", True):
        message = "the model is not identified, so its estimates are arbitrary"
        yield Fault("error", "not-identified", message, "Fix or remove some parameters.")
    elif fit.get("singular"):
        message = "the fit is singular: a variance is zero, or a correlation is ±1"
        yield Fault("warning", "singular-fit", message, "Simplify the random effects.")
    elif not fit.get("admissible", True):
        yield Fault("warning", "inadmissible", f"the solution is not admissible. {notes}")
    elif dropped := fit.get("dropped_terms"):
        message = f"{some_of(dropped)} cannot be told from the other terms, and was left out"
        yield Fault("warning", "collinear", message)
    elif notes:
        yield Fault("warning", "r-warning", notes)
    indices = fit["fit"]
    if indices["n_obs"] < rows:
        message = f"{rows - indices['n_obs']} of {rows} rows have missing values, and were left out"
        yield Fault("warning", "rows-left-out", message)
    if "fitted" in fit:
        yield from _wild_response(np.array(fit["fitted"]), np.array(fit["residuals"]))
    cfi, rmsea = indices.get("cfi"), indices.get("rmsea")
    if cfi is not None and rmsea is not None and (cfi < 0.9 or rmsea > 0.1):
        message = f"the model fits poorly: CFI = {cfi:.3f}, RMSEA = {rmsea:.3f}"
        yield Fault("warning", "poor-fit", message)


def _wild_response(fitted: NDArray[Any], residuals: NDArray[Any]) -> Iterator[Fault]:
    worst = np.abs(residuals).argmax()
    if abs(residuals[worst]) > _WILD * residuals.std():
        observed = fitted[worst] + residuals[worst]
        message = f"a response of {observed:.6g} is far from its fit, {fitted[worst]:.6g}"
        yield Fault("warning", "outlier", message, "See if it is a slip, or a code for no value.")
