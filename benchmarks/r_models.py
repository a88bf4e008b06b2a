"""A further model in a warm service, against the same fit by Rscript.

python benchmarks/r_models.py [--subjects 50] [--rounds 7]

Each round has new data, so nothing comes from the cache. Chelate also draws its picture.
"""

import argparse
import math
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
from harness import Side, bench, command, compare, settle
from harness_interfaces import Interface, interfaces

FORMULA = "y ~ t + (t | id)"
GROWTH = "i =~ 1*y0 + 1*y1 + 1*y2 + 1*y3; s =~ 0*y0 + 1*y1 + 2*y2 + 3*y3"
CASES = {
    "Mixed model": (
        "long.csv",
        {"formula": FORMULA},
        lambda data: data["fixed"][1]["estimate"],
        f"fit <- lmerTest::lmer({FORMULA}, read.csv('long.csv')); cat(coef(summary(fit))[2, 1])",
    ),
    "Growth model": (
        "wide.csv",
        {"model": GROWTH},
        lambda data: data["parameters"][-1]["est"],
        f"library(lavaan); fit <- growth('{GROWTH}', read.csv('wide.csv')); "
        "indices <- fitMeasures(fit); "
        "cat(tail(parameterEstimates(fit, standardized = TRUE)$est, 1))",
    ),
}


def simulate(folder: Path, subjects: int, seed: int) -> None:
    random = np.random.default_rng(seed)
    level, slope = random.normal([10, 2], [3, 1], (subjects, 2)).T
    waves = {f"y{t}": level + slope * t + random.normal(size=subjects) for t in range(4)}
    wide = pl.DataFrame(waves).with_row_index("id")
    wide.write_csv(folder / "wide.csv")
    long = wide.unpivot(index="id", variable_name="t", value_name="y")
    long.with_columns(pl.col("t").str.slice(1)).write_csv(folder / "long.csv")


def renewing(folder: Path, subjects: int) -> Callable[[], None]:
    """Every side gets the same series of data."""
    seeds = count()

    def prepare() -> None:
        simulate(folder, subjects, next(seeds))
        settle()

    return prepare


def ours(interface: Interface, title: str, subjects: int) -> Side:
    table, options, slope, _ = CASES[title]
    return Side(
        partial(interface.run, "longitudinal-analysis", [table], options),
        renewing(interface.root, subjects),
        lambda answer: slope(interface.report(answer)["decisions"][-1]["data"][table]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=int, default=50)
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    with bench() as folder, interfaces(folder, "CLI", "Python", "MCP") as ways:
        for title, (*_, script) in CASES.items():
            rscript = partial(command, "Rscript", "--vanilla", "-e", script, cwd=folder)
            compare(
                f"{title}, {arguments.subjects:,} subjects",
                {name: ours(each, title, arguments.subjects) for name, each in ways.items()},
                {"Rscript": Side(rscript, renewing(folder, arguments.subjects))},
                target=0.25,
                rounds=arguments.rounds,
                agree=lambda a, b: math.isclose(float(str(a)), float(str(b)), rel_tol=1e-4),
            )


if __name__ == "__main__":
    main()
