"""`[sweep.NAME]` in `chelate.toml`: the values that steps' parameters take."""

import math
from itertools import product
from random import Random
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    model_validator,
)

MOST_POINTS = 10_000
SweepName = Annotated[str, StringConstraints(pattern=r"^[^\W_][\w.-]*$", max_length=100)]
Values = Annotated[list[Any], Field(min_length=1)]
_TABLE = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class Range(BaseModel):
    model_config = _TABLE | ConfigDict(allow_inf_nan=False)

    low: float
    high: float
    log: bool = False
    """Each power of ten is equally likely."""
    integer: bool = False
    """Whole numbers, with both ends included."""

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.low >= self.high:
            raise ValueError("`low` must be less than `high`")
        if self.log and self.low <= 0:
            raise ValueError("a range with `log` must be above zero")
        if self.integer and not (self.low.is_integer() and self.high.is_integer()):
            raise ValueError("a range with `integer` needs whole numbers at its ends")
        return self

    def at(self, fraction: float) -> float:
        low, high = self.low, self.high + self.integer
        value = low * (high / low) ** fraction if self.log else low + (high - low) * fraction
        # The last digits differ between machines, which would make two points of one.
        return math.floor(value) if self.integer else float(f"{value:.12g}")


def _dotted(axes: object) -> object:
    """TOML reads `fit.rate = [...]` as a table inside a table."""
    if not isinstance(axes, dict):
        return axes
    flat: dict[str, Any] = {}
    for name, axis in axes.items():
        nested = isinstance(axis, dict) and all(isinstance(v, dict | list) for v in axis.values())
        flat |= {f"{name}.{key}": v for key, v in axis.items()} if nested else {name: axis}
    return flat


_Drawn = Annotated[
    Annotated[Values, Tag("choices")] | Annotated[Range, Tag("range")],
    Discriminator(lambda axis: "choices" if isinstance(axis, list) else "range"),
]


class Sweep(BaseModel):
    """A parameter is named as `rate`, or with its step as `fit.rate`."""

    model_config = _TABLE

    grid: Annotated[dict[str, Values], BeforeValidator(_dotted)] = {}
    """Every combination of these values."""
    points: list[dict[str, Any]] = []
    """These combinations."""
    sample: Annotated[dict[str, _Drawn], BeforeValidator(_dotted)] = {}
    """Ranges and lists of choices, to draw `count` combinations from."""
    count: int = Field(default=20, gt=0)
    seed: int = 0
    metrics: Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)] = []
    """Each as `file#key`. By default, every number in the steps' JSON outputs."""
    jobs: int | None = Field(default=None, gt=0)
    """How many points run at once on this machine. By default, one for each core."""
    dask: str | None = Field(default=None, pattern=r"^(tcp|tls)://")
    """The address of a Dask scheduler, whose workers then run the points."""

    @model_validator(mode="after")
    def _is_feasible(self) -> Self:
        kinds = [set(self.grid), set(self.sample), {n for point in self.points for n in point}]
        if not any(kinds):
            raise ValueError("a sweep needs `grid`, `points` or `sample`")
        if twice := sorted(n for n in set().union(*kinds) if sum(n in k for k in kinds) > 1):
            raise ValueError(f"{twice[0]} may be in only one of `grid`, `points` and `sample`")
        size = math.prod(map(len, self.grid.values())) * (len(self.points) or 1)
        if (size := size * (self.count if self.sample else 1)) > MOST_POINTS:
            raise ValueError(f"that is {size:,} points, and a sweep has at most {MOST_POINTS:,}")
        return self

    def combinations(self) -> list[dict[str, Any]]:
        """Where more than one kind is given, each of one with each of the others."""
        grid = [dict(zip(self.grid, row, strict=True)) for row in product(*self.grid.values())]
        return [a | b | c for a, b, c in product(self.points or [{}], grid, self._drawn())]

    def _drawn(self) -> list[dict[str, Any]]:
        """A larger count, or another parameter, leaves the earlier draws as they were."""
        drawn: list[dict[str, Any]] = [{} for _ in range(self.count if self.sample else 1)]
        for name, axis in self.sample.items():
            # Of its methods, only `random` is the same in every version of Python.
            draw = Random(f"{self.seed} {name}").random
            for point in drawn:
                point[name] = (
                    axis[int(draw() * len(axis))] if isinstance(axis, list) else axis.at(draw())
                )
        return drawn
