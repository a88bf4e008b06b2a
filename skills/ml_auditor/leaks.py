"""Columns that give the target away.

A column that predicts well is no leak. An error needs a mark that measurement does not leave:
the target copied, computed, cut at a threshold, or deciding whether a value was recorded.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.stats import binom

from .problem import Array, Problem, levels, numbers, words

_CHANCE = 1e-7
_AGREEMENT = 0.9
"""The correlation of two yes-or-no facts at which they are all but the same fact."""
_STRONG_CLASSES, _STRONG_QUANTITY = 0.95, 0.98
_EARLIER = {"lag", "lagged", "prev", "previous", "last", "past", "prior", "baseline", "pre"}
_PLACEHOLDERS = ["none", "unknown", "missing", "not applicable", "-", "?"]
_MOST_LEAKS_BY_ZERO = 5
_MOST_TERMS, _ROWS_FOR_A_SUM = 300, 5000


@dataclass(frozen=True)
class Leak:
    column: str
    evidence: str
    certain: bool = True
    by_zero: bool = False


def strength(problem: Problem, values: pl.Series) -> float:
    """How much of the target the column tells alone, from 0 to 1, each row being left out."""
    x, y = numbers(values), problem.y
    groups = levels(values)
    if x is not None and groups.max() > 20:
        # Bins of equal size, and one more for missing values.
        bins = min(max(len(y) // 10, 4), 100)
        ranks = values.rank("min").cast(pl.Float64).to_numpy() - 1
        groups = np.nan_to_num(ranks * bins // values.count(), nan=bins).astype(int)
    sizes = np.bincount(groups)
    if not problem.classes:
        others = (np.bincount(groups, y)[groups] - y) / np.maximum(sizes[groups] - 1, 1)
        guesses = np.where(sizes[groups] > 1, others, y.mean())
        binned = 1 - np.mean((y - guesses) ** 2) / y.var()
        return float(max(binned, 0, _correlation(x, y) ** 2 if x is not None else 0))
    count = len(problem.classes)
    table = np.zeros((len(sizes), count), dtype=np.int32)
    np.add.at(table, (groups, y), 1)
    # Each class has the same weight, or a rare one would never be the best guess.
    totals = table.sum(axis=0)
    shares = table / totals
    ranked = np.sort(shares, axis=1)
    wins = (shares == ranked[:, -1:]) & (shares - 1 / totals > ranked[:, -2:-1])
    recall = np.mean((shares * wins).sum(axis=0))
    return float(max((recall - 1 / count) / (1 - 1 / count), 0))


def find_leaks(
    problem: Problem,
    features: Sequence[pl.Series],
    scores: dict[str, float],
    progress: Callable[[str], None],
) -> list[Leak]:
    """The strongest evidence against each column. `scores` holds their `strength`."""
    reveals = _reveals_class if problem.classes else _reveals_quantity
    evidence = {}
    for values in features:
        name, score = values.name, scores[values.name]
        progress(f"{problem.table.path}: {name}")
        evidence[name] = [*reveals(problem, values, score), *_recorded_afterwards(problem, values)]
        if score >= (_STRONG_CLASSES if problem.classes else _STRONG_QUANTITY):
            evidence[name].append(Leak(name, f"alone it scores {score:.3f} out of 1", False))
    # Where the zeros of many columns tell the classes apart, they are pixels or word counts.
    sparse = sum(any(e.by_zero for e in each) for each in evidence.values()) > _MOST_LEAKS_BY_ZERO
    leaks = {}
    for name, each in evidence.items():
        weighed = [replace(e, certain=False) if sparse and e.by_zero else e for e in each]
        if weighed:
            leaks[name] = max(weighed, key=lambda leak: leak.certain)
    rest = [f for f in features if not (f.name in leaks and leaks[f.name].certain)]
    return list((leaks | {leak.column: leak for leak in _ingredients(problem, rest)}).values())


def _reveals_class(problem: Problem, values: pl.Series, score: float) -> Iterator[Leak]:
    x, y, count = numbers(values), problem.y, len(problem.classes)
    distinct = values.drop_nulls().n_unique()
    if distinct <= count and score >= (0.93 if len(y) >= 100 else 0.999):
        yield Leak(values.name, f"it is the target under other labels (score {score:.3f})")
    elif distinct == 2 and (marked := _marked_classes(problem, values)):
        # Feathers mark birds too, so only its name shows that it was made from the target.
        named = words(values.name)
        made = any(
            set(said) <= set(named) for said in map(words, [problem.target.name, *marked]) if said
        )
        yield Leak(values.name, f"it says exactly whether the class is {' or '.join(marked)}", made)
    elif x is None:
        if score >= 0.99 and len(y) >= 10 * distinct:
            yield Leak(values.name, f"each of its {distinct} values belongs to one class")
    elif _cut_from(x, y):
        yield Leak(values.name, "the classes are this column cut at a threshold")
    elif score > 0.6 and np.isnan(x).mean() < 0.5:
        x, y = x[~np.isnan(x)], y[~np.isnan(x)]
        means = np.bincount(y, x, count) / np.maximum(np.bincount(y, minlength=count), 1)
        gap, scatter = np.diff(np.sort(means)).min(), np.std(x - means[y])
        on_labels = np.abs(means - np.round(means)).max() < 0.05 and abs(gap - 1) < 0.05
        if scatter < gap * (0.2 if on_labels else 0.06):
            yield Leak(values.name, "it is one number for each class, with a little noise")


def _marked_classes(problem: Problem, values: pl.Series) -> list[str]:
    """If each class lies wholly under one of the column's two values, those of the smaller side."""
    sides = levels(values)
    pairs = np.unique(problem.y * 3 + sides)
    if len(pairs) > len(problem.classes) or np.bincount(sides).min() < 10:
        return []
    return min(
        ([problem.classes[pair // 3] for pair in pairs if pair % 3 == side] for side in (1, 0)),
        key=len,
    )


def _reveals_quantity(problem: Problem, values: pl.Series, score: float) -> Iterator[Leak]:
    x, y, name = numbers(values), problem.y, values.name
    if 1 < values.n_unique() <= 20 and not values.null_count() and _cut_from(y, levels(values)):
        yield Leak(name, "it is the target cut into bands")
    if x is None or values.dtype.is_temporal() or np.count_nonzero(~np.isnan(x)) < 20:
        return
    x, y = x[~np.isnan(x)], y[~np.isnan(x)]
    distinct = np.unique(x)
    steps = np.diff(y[np.lexsort((y, x))]), np.diff(y[np.lexsort((-y, x))])
    in_step = (steps[0] >= 0).all() or (steps[1] <= 0).all()
    # Settings that an experimenter stepped through can be followed closely by an honest response.
    designed = len(distinct) < 10 or np.std(np.diff(distinct)) < 0.05 * np.mean(np.diff(distinct))
    # A slow series is close to its own past, which is a fair thing to predict from.
    drift = np.inf if (np.diff(y) >= 0).all() or (np.diff(y) <= 0).all() else np.std(np.diff(y))
    distance = np.sqrt(np.mean((x - y) ** 2))
    named, target = set(words(name)), set(words(problem.target.name))
    namesake = target < named and len("".join(target)) > 2 and not named & _EARLIER
    if distance < min(0.03 * y.std(), 0.25 * drift):
        yield Leak(name, f"it is the target itself, to within {distance:.2g}")
    elif not designed and _correlation(x, y) ** 2 > 1 - 1e-6:
        yield Leak(name, "it is the target on another scale")
    elif not designed and in_step and min(len(distinct), len(np.unique(y))) >= 50:
        yield Leak(name, "it ranks the rows exactly as the target does")
    elif score >= _STRONG_QUANTITY and namesake and drift > 0.5 * y.std():
        yield Leak(name, f"it is named after the target, and scores {score:.3f} out of 1")


def _recorded_afterwards(problem: Problem, values: pl.Series) -> Iterator[Leak]:
    """Whether there is a value, or whether it is zero, can depend on the outcome."""
    missing = values.is_null().to_numpy()
    # A yes-or-no column is zero or "none" for a reason of its own.
    varied = values.drop_nulls().n_unique() > 2
    x = numbers(values)
    if varied and values.dtype == pl.String:
        missing = values.str.to_lowercase().is_in(_PLACEHOLDERS).fill_null(True).to_numpy()
    elif x is not None and values.n_unique() > 10 and set(x[x < 0][:1000]) <= {-1, -99, -999}:
        missing = ~(x >= 0)
    zero = (
        (values == 0).fill_null(False).to_numpy() if varied and values.dtype.is_numeric() else None
    )
    name = values.name
    for outcome, label in _outcomes(problem):
        yield from _decided(name, ~missing, "has a value", outcome, label, problem, 0)
        yield from _decided(name, missing, "is missing", outcome, label, problem, 0)
        if zero is None or not zero.any() or not (problem.classes or label.endswith("0")):
            continue
        # A word may well occur in one class only. An amount or a serial number does not.
        other = ~zero & ~missing
        cover = 0 if values.n_unique() > 20 and outcome[other].all() else 0.5
        for rows, state, least in ((other, "is not 0", cover), (zero, "is 0", 0.9)):
            for leak in _decided(name, rows, state, outcome, label, problem, least):
                yield replace(leak, by_zero=True)


def _outcomes(problem: Problem) -> Iterator[tuple[Array, str]]:
    y, name = problem.y, problem.target.name
    for index, label in enumerate(problem.classes):
        yield y == index, f"{name} is {label}"
    if not problem.classes:
        middle = np.median(y)
        yield y == 0, f"{name} is 0"
        yield y != 0, f"{name} is not 0"
        yield y > middle, f"{name} is above its median"
        yield y <= middle, f"{name} is at most its median"


def _decided(
    name: str, rows: Array, state: str, outcome: Array, label: str, problem: Problem, cover: float
) -> Iterator[Leak]:
    """`cover` is the share of the outcome's rows that a one-sided sign must mark to be certain."""
    count, hits = np.count_nonzero(rows), np.count_nonzero(rows & outcome)
    if not count or hits < 0.9 * count or count == len(rows):
        return
    prior = outcome.mean()
    same = _correlation(rows, outcome) >= _AGREEMENT
    pure = count - hits <= count * (1 - prior) / 50
    if (same or pure) and binom.sf(hits - 1, count, prior) < _CHANCE:
        covers = hits >= cover * np.count_nonzero(outcome)
        one_sided = bool(problem.classes) and covers and prior < 0.95
        yield Leak(
            name,
            f"in {hits:,} of the {count:,} rows where it {state}, {label}, "
            f"against {outcome[~rows].mean():.0%} of the other rows",
            certain=bool(same or one_sided),
        )


def _cut_from(x: Array, classes: Array) -> bool:
    """Whether the classes are ranges of `x` that meet where its values lie thick.

    Kinds that a measurement tells apart, such as species, have a thin stretch between them.
    """
    order = np.argsort(x)[: np.count_nonzero(~np.isnan(x))]
    x, classes = x[order], classes[order]
    cuts = np.flatnonzero(np.diff(classes)) + 1
    if not len(cuts) or len(cuts) >= len(np.unique(classes)) or (x[cuts] == x[cuts - 1]).any():
        return False
    reach = min(np.diff([0, *cuts, len(x)]).min() // 3, 50)
    if reach < 5 or len(np.unique(x)) < 5 * (len(cuts) + 1):
        return False
    across = x[cuts + reach - 1] - x[cuts - reach]
    sides = x[cuts - reach] - x[cuts - 3 * reach] + x[cuts + 3 * reach - 1] - x[cuts + reach]
    gap = x[cuts] - x[cuts - 1]
    grain = np.median(np.diff(np.unique(x)))
    return bool(across.sum() <= 0.75 * sides.sum() + grain and (gap <= across / 4 + grain).all())


def _ingredients(problem: Problem, features: Sequence[pl.Series]) -> Iterator[Leak]:
    """The columns of which the target is the sum or difference, or the product or ratio."""
    terms = [f for f in features if f.dtype.is_numeric() and f.null_count() < len(f) / 20]
    if problem.classes or not 2 <= len(terms) <= _MOST_TERMS:
        return
    matrix = pl.DataFrame(terms).cast(pl.Float64).head(_ROWS_FOR_A_SUM).to_numpy()
    whole = np.isfinite(matrix).all(axis=1)
    matrix, y = matrix[whole], problem.y[:_ROWS_FOR_A_SUM][whole]
    if len(y) < 2 * len(terms) + 10:
        return
    ways = {"+−": _signs(matrix, y, 1e-3)}
    if (y > 0).all():
        logs = np.log(np.where((matrix > 0).all(axis=0), matrix, 1))
        # A rate, such as a price for each square metre, is rounded more coarsely than a part is.
        ways["×÷"] = _signs(logs, np.log(y), 1e-2)
    for marks, signs in ways.items():
        parts = [(marks[int(s < 0)], term.name) for s, term in zip(signs, terms, strict=True) if s]
        formula = " ".join(map(" ".join, sorted(parts))).removeprefix(f"{marks[0]} ")
        for _, name in parts:
            yield Leak(name, f"{problem.target.name} = {formula} in every row")


def _signs(matrix: Array, y: Array, tolerance: float) -> Array:
    """The 1, -1 or 0 for each column by which several add up to `y`, or else all zeros."""
    signs = np.linalg.lstsq(matrix - matrix.mean(axis=0), y - y.mean())[0].round().clip(-1, 1)
    exact = np.count_nonzero(signs) > 1 and np.abs(y - matrix @ signs).max() < tolerance * y.std()
    return np.where(exact, signs, 0)


def _correlation(x: Array, y: Array) -> float:
    known = ~np.isnan(x)
    x, y = x[known].astype(float), y[known].astype(float)
    if len(x) < 10 or not (x.std() and y.std()):
        return 0.0
    return float(np.mean((x - x.mean()) / x.std() * (y - y.mean()) / y.std()))
