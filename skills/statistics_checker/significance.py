"""Decides whether a reported test agrees with its own p-value."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal

from chelate.readers.numerals import Numeral, readings
from chelate.readers.prose import UNRENDERED, Sentence

from .methods import Methods, Nearness
from .outcome import Outcome
from .pvalues import Span, degrees_of_freedom, spans, statistics
from .reports import Report

# These letters name other things as often as they name a test.
_AMBIGUOUS_NAME = re.compile(r"[TfRH]|Wald")
_RANK_CORRELATION = re.compile(r"rho|ρ|r_? ?[sS]")
# An exact test on ranks differs from its large-sample form, but not by more than this factor.
_APPROXIMATION = 3


@dataclass(frozen=True)
class Judge:
    methods: Methods
    alpha: float
    one_tailed: bool

    def __call__(self, report: Report, sentence: Sentence) -> Outcome | None:
        """None if this is probably no test at all, as in `at t = 0, p = 1`."""
        blank = Outcome("unchecked", report.text.replace(UNRENDERED, "…"), report.offset)
        if UNRENDERED in report.text:
            problem = "it holds inline code, which has no value until the document is rendered"
            return replace(blank, rule="not-rendered", problem=problem, hint="Check the output.")
        if not report.p_sign:
            return replace(blank, rule="unreadable", problem="its p-value could not be read")
        if not _is_a_test(report):
            return None
        dfs = degrees_of_freedom(report)
        if impossible := _impossibility(report, dfs):
            sure = (
                report.paired and not report.worded and not _AMBIGUOUS_NAME.fullmatch(report.name)
            )
            rule, problem = impossible
            return replace(
                blank, status="error" if sure else "unchecked", rule=rule, problem=problem
            )
        if report.family == "other":
            problem = "only t, F, r, z, χ² and Q tests are recomputed"
            return replace(blank, rule="unsupported-test", problem=problem)
        if not dfs:
            hint = "Report them, as in t(28), F(2, 28) or r(28)."
            problem = "its degrees of freedom are missing or could not be read"
            return replace(blank, rule="no-degrees-of-freedom", problem=problem, hint=hint)
        return self._compare(report, sentence, dfs, blank)

    def _compare(
        self, report: Report, sentence: Sentence, dfs: list[tuple[float, ...]], blank: Outcome
    ) -> Outcome:
        sign, reported = self._claim(report)
        computed = list(spans(report, dfs))
        if span := next((s for s in computed if s.allows(sign, reported)), None):
            return replace(blank, status="consistent", computed=span.p)
        span = computed[0]
        directed = report.family in "trz" or dfs[0][0] == 1
        tails = self._one_tailed(sentence) if directed else Nearness.NOWHERE
        half, against = span.one_tailed()
        if tails >= Nearness.RULE:
            if tail := next((s for s in (half, against) if s.allows(sign, reported)), None):
                return replace(blank, status="consistent", computed=tail.p)
            span = half if tails == Nearness.SENTENCE else span
        problem = f"the {'one-tailed ' if span is half else ''}p-value is {span.p:.3g}"
        if tails == Nearness.DOCUMENT and half.allows(sign, reported):
            problem += ", so this is right only if it is one of the text's one-tailed tests"
            return replace(
                blank, status="warning", rule="one-tailed", problem=problem, computed=half.p
            )
        if doubt := self._doubt(report, sentence, span, dfs[0]):
            return replace(blank, rule="p-in-doubt", problem=f"{problem}, but {doubt}")
        hint = f"Check the statistic, or write {_apa(span.p)}."
        if directed and span is not half and half.allows(sign, reported):
            hint += " If the test was one-tailed, say so."
        flips = self._changes_decision(sign, float(reported), span)
        return replace(
            blank,
            status="error",
            rule="decision-error" if flips else "inconsistent-p",
            problem=problem + (f", which changes the decision at {self.alpha:g}" if flips else ""),
            hint=hint,
            computed=span.p,
        )

    def _claim(self, report: Report) -> tuple[str, Numeral]:
        if report.p_sign == "ns":
            return ">", Numeral(Decimal(str(self.alpha)))
        return report.p_sign, readings(report.p)[-1]

    def _one_tailed(self, sentence: Sentence) -> Nearness:
        one, two = (self.methods.nearest(f"{n}-tailed", sentence).nearness for n in ("one", "two"))
        if two == Nearness.SENTENCE:
            return Nearness.PARAGRAPH if one == two else Nearness.NOWHERE
        if self.methods.nearest("directed", sentence).nearness >= Nearness.PARAGRAPH:
            one = max(one, Nearness.PARAGRAPH)
        return max(one, Nearness.RULE if self.one_tailed else Nearness.NOWHERE)

    def _doubt(
        self, report: Report, sentence: Sentence, span: Span, df: tuple[float, ...]
    ) -> str | None:
        """Why a p-value that differs from the computed one may still be right."""
        if not report.paired:
            return "the p-value nearby may belong to another test"
        if _AMBIGUOUS_NAME.fullmatch(report.name) and not (report.name == "H" and report.df):
            return f"{report.name} may not be the test that it was taken for"
        # Beside an R², z is a fitted parameter, such as the exponent of a power law.
        fitted = "R^2" in report.text
        if report.family == "z" and (report.worded or fitted or not statistics(report)[0].decimals):
            return "this z may not be a test"
        sign, reported = self._claim(report)
        larger = float(reported) > span.p
        close = Span(span.p, span.low / _APPROXIMATION, span.high * _APPROXIMATION)
        # Beyond the tail that the approximation was made for, only the direction is reliable.
        roughly = close.allows(sign, reported) or max(span.p, float(reported)) < 0.01
        if roughly and (report.name == "H" or _RANK_CORRELATION.fullmatch(report.name)):
            return "a test on ranks may have an exact p-value"
        contrast = report.family in "trz" or df[0] == 1
        # Such a statistic has the name of an F, or of a t, but is not distributed as one.
        own = report.family in "Ft"
        within_reach = {
            "multiplicity": larger and (Nearness.DOCUMENT if contrast else Nearness.RULE),
            "sphericity": report.family == "F" and _uncorrected(df) and Nearness.DOCUMENT,
            "resampling": Nearness.RULE,
            "own-distribution": Nearness.PARAGRAPH if own else Nearness.SENTENCE,
            "dependence": report.family == "r" and Nearness.SENTENCE,
            "z-values": report.family == "z" and Nearness.SENTENCE,
            "ranks": roughly and report.family != "F" and Nearness.PARAGRAPH,
            "partial": roughly and report.family == "r" and Nearness.PARAGRAPH,
        }
        for method, reach in within_reach.items():
            mention = self.methods.nearest(method, sentence)
            if reach and mention.nearness >= reach:
                return f'"{mention.words}" ({mention.place}) may account for the difference'
        return None

    def _changes_decision(self, sign: str, reported: float, span: Span) -> bool:
        if span.p <= self.alpha:
            return reported > self.alpha if sign == "=" else sign in ">≥" and reported >= self.alpha
        return sign in "=<≤" and reported <= self.alpha


def _is_a_test(report: Report) -> bool:
    """Without degrees of freedom, `t`, `r` and `z` are also times, radii and heights."""
    if report.df:
        return True
    if report.p_sign == "ns" or report.sign != "=":
        return report.paired and report.p_sign != "="
    p = readings(report.p)[-1]
    fractional = statistics(report)[0].decimals > 0
    if report.family == "z" and not report.paired:
        return fractional and 0 < p.value < 1
    if report.family == "z" and statistics(report)[0].decimals > 1 and p.decimals > 1:
        return True
    return 0 <= p.value <= 1 and (p.decimals > 1 or (fractional and report.p_sign != "="))


def _impossibility(report: Report, dfs: list[tuple[float, ...]]) -> tuple[str, str] | None:
    """The rule that the report breaks, and how."""
    if report.p:
        p = readings(report.p)[-1].value
        if p < 0 or p > 1 or (p == 1 and report.p_sign == ">"):
            return "impossible-p", "a p-value lies between 0 and 1"
        if p == 0 and report.p_sign in "=<≤":
            return "impossible-p", "a p-value is never zero; write p < .001"
    value = statistics(report)[-1].value
    if report.family == "r" and abs(value) > 1:
        problem = "a correlation lies between -1 and 1"
    elif report.family in ("F", "chi2") and value < 0:
        problem = f"{report.name} cannot be negative"
    elif dfs and all(0 in df for df in dfs):
        problem = "a test needs more than zero degrees of freedom"
    else:
        return None
    return "impossible-value", problem


def _uncorrected(df: tuple[float, ...]) -> bool:
    """Whether a correction for sphericity could apply, and is not already in the printed df."""
    return df[0] > 1 and all(part.is_integer() for part in df)


def _apa(p: float) -> str:
    return "p < .001" if p < 0.001 else f"p = {p:.3f}".replace("0.", ".")
