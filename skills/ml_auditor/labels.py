"""Labels that the baseline doubts."""

from typing import Any

import numpy as np

from chelate.skill import Result

from .baseline import Baseline
from .problem import Array, Problem

_MOST_RANKED, _MOST_WARNINGS = 1000, 20
_DOUBTFUL = 0.2
_FAR_OFF = 6
"""In robust standard deviations of the baseline's errors."""


def rank_labels(problem: Problem, baseline: Baseline, result: Result) -> list[dict[str, Any]]:
    """The most doubtful tenth of the rows, worst first. The worst of them become warnings."""
    y, guesses = problem.y, baseline.predictions
    if problem.classes:
        confidence = guesses[np.arange(len(y)), y]
        suspect = (confidence < _DOUBTFUL) & (guesses.max(axis=1) > 0.7)
    else:
        errors = np.abs(y - guesses)
        deviations = errors / (1.4826 * np.median(errors) or errors.mean() or 1)
        confidence, suspect = 1 / (1 + deviations), deviations > _FAR_OFF
    ranked = []
    for index in np.argsort(confidence, kind="stable")[: min(-(-len(y) // 10), _MOST_RANKED)]:
        at = problem.place(index)
        given, expected = _named(problem, y[index], guesses[index])
        entry = {"row": at.row, "line": at.line, "label": given, "suggested": expected}
        ranked.append(entry | {"confidence": round(float(confidence[index]), 4)})
        if suspect[index] and len(ranked) <= _MOST_WARNINGS:
            result.warning(
                "label-error",
                f"the label is {given}, but rows like this one have {expected}",
                at,
                hint="Look the case up at its source.",
                subject=str(problem.table.frame.row(int(problem.rows[index]))),
            )
    return ranked


def _named(problem: Problem, label: Any, guess: Array) -> tuple[str | float, str | float]:
    if problem.classes:
        return problem.classes[label], problem.classes[guess.argmax()]
    return float(label), float(f"{guess:.4g}")
