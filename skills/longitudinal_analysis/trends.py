"""Each subject's measurements over time, and their trend before any model is fitted."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from .fits import Model

_MOST_TIMES = 30


@dataclass(frozen=True)
class Trajectories:
    points: pl.DataFrame
    """The columns `subject`, `time` and `value`, in time order."""
    time: str
    value: str

    @property
    def means(self) -> pl.DataFrame:
        """For each time, or for each of some equal spans if times are individual."""
        time, value = pl.col("time"), pl.col("value")
        span = ((time - time.min()) / (time.max() - time.min()) * 11.999).floor()
        key = time if self.points["time"].n_unique() <= _MOST_TIMES else span
        return (
            self.points.group_by(key.alias("key"), maintain_order=True)
            .agg(time.mean(), n=pl.len(), mean=value.mean(), se=value.std() / pl.len().sqrt())
            .drop("key")
        )

    def trend(self) -> dict[str, Any]:
        slope = (pl.cov("time", "value") / pl.col("time").var()).alias("slope")
        slopes = self.points.group_by("subject", maintain_order=True).agg(slope)["slope"]
        slopes = slopes.filter(slopes.is_finite())
        return {
            "time": self.time,
            "means": self.means.to_dicts(),
            "mean_slope": slopes.mean(),
            "subjects_rising": (slopes > 0).sum(),
            "subjects_falling": (slopes < 0).sum(),
        }


def trajectories(model: Model, frame: pl.DataFrame, subjects: pl.Series) -> Trajectories | None:
    """None for a model that has no time in it."""
    if waves := model.syntax.waves:
        if not waves.keys() <= set(frame.columns):  # Growth in latent variables.
            return None
        names = list(waves)
        labels = ("time", f"{names[0]} to {names[-1]}"[:40])
        points = pl.concat(
            frame.select(subject=subjects, time=pl.lit(float(time)), value=pl.col(wave))
            for wave, time in waves.items()
        )
    elif model.mixed and (time := _time(model, frame, subjects)):
        labels = (time, model.syntax.columns[0])
        points = pl.DataFrame({"subject": subjects, "time": frame[time], "value": frame[labels[1]]})
    else:
        return None
    return Trajectories(points.drop_nulls().sort("time", maintain_order=True), *labels)


def _time(model: Model, frame: pl.DataFrame, subjects: pl.Series) -> str | None:
    for name in [model.options.time] if model.options.time else model.syntax.columns[1:]:
        pairs = pl.DataFrame({"subject": subjects, "time": frame[name]})
        if frame[name].dtype.is_numeric() and pairs.n_unique() > subjects.n_unique():
            return name
    return None
