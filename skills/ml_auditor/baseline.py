"""A plain model's out-of-fold predictions, beside those of a model that knows nothing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score, recall_score
from sklearn.model_selection import GroupKFold

from .problem import Array, Problem, levels, numbers

MOST_FEATURES = 200
_FOLDS, _SEED = 5, 0
_MOST_LEVELS = 12
_MOST_ROWS_TO_FIT = 10_000


@dataclass(frozen=True)
class Baseline:
    metric: str
    model: str
    score: float
    dummy: float
    predictions: Array
    """For each row, from models that never saw it: a number, or each class's probability."""

    @property
    def beats_dummy(self) -> bool:
        return self.score > max(self.dummy, 0) + max(0.02, 1 / np.sqrt(len(self.predictions)))


def fit_baseline(
    problem: Problem,
    features: Sequence[pl.Series],
    groups: pl.Series | None,
    progress: Callable[[str], None],
) -> Baseline:
    x = np.column_stack([column for values in features for column in _encoded(values)])
    y, count = problem.y, len(problem.classes)
    models = _models(bool(count))
    guesses = {name: np.zeros((len(y), count) if count else len(y)) for name in models}
    for number, (train, test) in enumerate(_folds(problem, groups), 1):
        train = np.random.default_rng(_SEED).permutation(train)[:_MOST_ROWS_TO_FIT]
        for name, model in models.items():
            progress(f"{problem.table.path}: {name}, fold {number}")
            fitted = (model if np.ptp(y[train]) else models["dummy"]).fit(x[train], y[train])
            if count:
                guesses[name][np.ix_(test, fitted.classes_)] = fitted.predict_proba(x[test])
            else:
                guesses[name][test] = fitted.predict(x[test])

    def score(guess: Array) -> float:
        if count:
            return float(recall_score(y, guess.argmax(axis=1), average="macro"))
        return float(r2_score(y, guess))

    dummy = score(guesses.pop("dummy"))
    best = max(guesses, key=lambda name: score(guesses[name]))
    # Two kinds of model rarely share a mistake, so their mean doubts a label more reliably.
    close = [guess for guess in guesses.values() if score(guess) > score(guesses[best]) - 0.05]
    metric = "balanced accuracy" if count else "R²"
    return Baseline(metric, best, score(guesses[best]), dummy, np.mean(close, axis=0))


def _models(classes: bool) -> dict[str, BaseEstimator]:
    forest = {"n_estimators": 40, "min_samples_leaf": 2, "random_state": _SEED}
    if classes:
        return {
            "dummy": DummyClassifier(),
            "linear model": LogisticRegression(max_iter=300, tol=1e-3, class_weight="balanced"),
            "forest": ExtraTreesClassifier(class_weight="balanced", **forest),
        }
    return {
        "dummy": DummyRegressor(),
        "linear model": Ridge(),
        "forest": ExtraTreesRegressor(max_features=0.5, **forest),
    }


def _folds(problem: Problem, groups: pl.Series | None) -> Iterator[tuple[Array, Array]]:
    if groups is not None and groups.n_unique() > 1:
        yield from GroupKFold(min(_FOLDS, groups.n_unique())).split(problem.y, None, levels(groups))
        return
    # Dealt out in the target's order, so that each fold is like the whole, with rare classes too.
    lots = np.random.default_rng(_SEED).random(len(problem.y))
    order = np.lexsort((lots, problem.y))
    for fold in range(_FOLDS):
        yield np.delete(order, slice(fold, None, _FOLDS)), order[fold::_FOLDS]


def _encoded(values: pl.Series) -> Iterator[Array]:
    """Nothing here looks at the target, so it is safe to do before the folds are made."""
    x = numbers(values)
    if x is None or np.isnan(x).all():
        codes = levels(values)
        for level in np.argsort(-np.bincount(codes), kind="stable")[:_MOST_LEVELS]:
            yield (codes == level).astype(np.float32)
        return
    filled = np.nan_to_num(x, nan=np.nanmedian(x))
    yield ((filled - filled.mean()) / (filled.std() or 1)).astype(np.float32)
    if np.isnan(x).any():
        yield np.isnan(x).astype(np.float32)
