"""Leaves each subject out in turn, to see whether a conclusion rests on one of them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import polars as pl

from chelate.skill import Unverifiable

from .fits import Fault, Fit, Model, effects

MOST_SUBJECTS = 2000
_ALPHA = 0.05


def leave_one_out(
    model: Model, frame: pl.DataFrame, subjects: pl.Series, progress: Callable[[str], None]
) -> dict[str, Fit | None]:
    """The fit without each subject, or None where there is no sound one."""
    names = subjects.drop_nulls().unique(maintain_order=True)
    if len(names) > MOST_SUBJECTS:
        message = f"`sensitivity` takes up to {MOST_SUBJECTS:,} subjects, not {len(names):,}"
        raise Unverifiable(message, rule="limit")
    fits: dict[str, Fit | None] = dict.fromkeys(names)
    for name in names:
        progress(f"without {name}")
        with suppress(Unverifiable):
            fit = model.fit(frame.filter(subjects.ne_missing(name)))
            fits[name] = effects(fit) if fit["converged"] else None
    return fits


def ranges(whole: Fit, without: dict[str, Fit | None]) -> Iterator[dict[str, Any]]:
    for term, (estimate, se, p) in effects(whole).items():
        others = {name: fit[term] for name, fit in without.items() if fit and term in fit}
        if others:
            farthest = max(others, key=lambda name: abs(others[name][0] - estimate))
            yield {
                "term": term,
                "min": min(other[0] for other in others.values()),
                "max": max(other[0] for other in others.values()),
                "most_influential": farthest,
                "shift_in_se": (others[farthest][0] - estimate) / se,
                "decision_changes_without": [
                    name for name, other in others.items() if (other[2] < _ALPHA) != (p < _ALPHA)
                ],
            }


def influence_faults(rows: list[dict[str, Any]], without: dict[str, Fit | None]) -> Iterator[Fault]:
    for row in rows:
        if deciding := row["decision_changes_without"]:
            message = (
                f"without subject {deciding[0]}, the p-value of {row['term']} crosses {_ALPHA}"
            )
            yield Fault("warning", "influential-subject", message)
        elif abs(row["shift_in_se"]) > 1:
            shift = f"{row['term']} moves by {row['shift_in_se']:.1f} standard errors"
            message = f"without subject {row['most_influential']}, {shift}"
            yield Fault("warning", "influential-subject", message)
    if failed := [name for name, fit in without.items() if fit is None]:
        message = (
            f"the model could not be fitted without subject {failed[0]} ({len(failed)} in all)"
        )
        yield Fault("warning", "influential-subject", message)
