"""The p-values that a printed statistic allows. The rounding rule is statcheck's."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from scipy import special

from chelate.readers.numerals import NUMBER, Numeral, readings

from .reports import Family, Report

_NUMBER = re.compile(NUMBER)
_SAMPLE_SIZE = re.compile(r"[,;]? ?[Nn] ?= ?[\d, ]*\d,?|d\.?f\.? ?[12]? ?= ?")


@dataclass(frozen=True)
class Span:
    """A computed p-value, and the least and greatest that the statistic's rounding allows."""

    p: float
    low: float
    high: float

    def scaled(self, factor: float) -> "Span":
        return Span(self.p * factor, self.low * factor, self.high * factor)

    def one_tailed(self) -> list["Span"]:
        """The effect may lie in the predicted direction, or against it."""
        half = self.scaled(0.5)
        return [half, Span(1 - half.p, 1 - half.high, 1 - half.low)]

    def allows(self, sign: str, reported: Numeral) -> bool:
        equal = float(reported.low) <= self.high and float(reported.high) >= self.low
        less, greater = self.low <= float(reported), self.high >= float(reported)
        return {"=": equal, "<": less, ">": greater, "≤": less or equal, "≥": greater or equal}[
            sign
        ]


def degrees_of_freedom(report: Report) -> list[tuple[float, ...]]:
    """Each way to read the printed degrees of freedom: `1,224` is one number or two."""
    if report.family == "z":
        return [()]
    text = _SAMPLE_SIZE.sub("", report.df).strip(" ,;")
    splits: list[tuple[str, ...]] = [(text,)]
    if report.family == "F":
        commas = list(re.finditer(r" ?; ?| ?, ", text)) or list(re.finditer(",", text))
        splits = [(text[: comma.start()], text[comma.end() :]) for comma in commas]
    elif report.family == "t" and re.fullmatch(r"1, ?\d+", text):  # Written as if it were an F.
        splits.insert(0 if " " in text else 1, (text[2:].strip(),))
    return [
        tuple(map(float, reading))
        for parts in splits
        if all(map(_NUMBER.fullmatch, parts))
        for reading in product(*map(_df_readings, parts))
    ]


def _df_readings(text: str) -> list[Numeral]:
    """Nobody prints fewer than ten degrees of freedom to three decimals, as often as thousands."""
    return readings(text)[:1] if text.find(",") == 1 else readings(text)


def spans(report: Report, dfs: list[tuple[float, ...]]) -> Iterator[Span]:
    """Two-tailed p-values, for each reading of the statistic and its degrees of freedom."""
    for df, statistic in product(dfs, statistics(report)):
        size, half = abs(float(statistic)), float(statistic.step) / 2
        low, high = (_p(report.family, max(size + side, 0), df) for side in (half, -half))
        # Authors bound a negative statistic now by its value, now by its size.
        unsigned = report.sign != "=" and statistic.value < 0
        yield Span(
            _p(report.family, size, df),
            0 if unsigned or report.sign in ">≥" else low,
            1 if unsigned or report.sign in "<≤" else high,
        )


def statistics(report: Report) -> list[Numeral]:
    """The p-value shows whether this author's comma is a decimal one."""
    found = readings(report.value)
    return found[-1:] if "," in report.p else found[:1] if "." in report.p else found


def _p(family: Family, size: float, df: tuple[float, ...]) -> float:
    match family:
        case "z":
            return float(2 * special.ndtr(-size))
        case "t":
            return float(2 * special.stdtr(df[0], -size))
        case "r":
            return _p("t", size * math.sqrt(df[0] / (1 - size**2)), df) if size < 1 else 0
        case "F":
            return float(special.fdtrc(df[0], df[1], size))
    return float(special.chdtrc(df[0], size))
