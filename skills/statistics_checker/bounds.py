"""Values that their own definition rules out. One that is merely possible is not "checked"."""

import re
from collections.abc import Container, Iterator

from chelate.readers.numerals import NUMBER, readings

from .outcome import Outcome
from .reports import P_VALUE

_INFINITY = float("inf")
_RANGES = {
    # Elsewhere, "an SD of -2" may be a z-score.
    r"(?:(?<=[(,;])|(?<=[,;] ))(?:SD|SEM?|s\.[de]\.)|standard (?:deviation|error)(?= was)"
    r"|标准[差误]": (0, _INFINITY, "a spread cannot be negative"),
    r"(?:η|eta)(?:_? ?[pG])?\^? ?2(?:_? ?[pG])?|eta[- ]squared": (0, 1, "η² lies between 0 and 1"),
    r"[Rr]\^?2|R-squared": (-_INFINITY, 1, "R² cannot exceed 1"),
    r"(?:Pearson|Spearman)(?:['’]s)? (?:r|ρ|rho)": (-1, 1, "a correlation lies between -1 and 1"),
    r"Cronbach(?:['’]s)? (?:α|alpha)": (-_INFINITY, 1, "Cronbach's α cannot exceed 1"),
    r"(?:Cohen|Fleiss)(?:['’]s?)? (?:κ|kappa)": (-1, 1, "κ lies between -1 and 1"),
    r"[pP][- ]values?": (0, 1, "a p-value lies between 0 and 1"),
}
_BOUNDED = re.compile(
    rf"(?<![A-Za-z\d_^+/-])(?<![-+/] )(?:{'|'.join(f'({name})' for name in _RANGES)})"
    rf" ?(?:=|of|was|为) ?(?P<value>{NUMBER})(?! ?[%/×*+]|[A-Za-z])"
)
# R² is also a radius squared, so it is bounded only where the sentence speaks of a fit.
_ABOUT_A_FIT = re.compile(
    r"(?i)\b(?:variance|fit|regress|model|adjusted|explain|p ?[<=])|拟合|回归"
)
_LOGARITHM = re.compile(
    r"(?i)\b(?:log(?:arithm)?|ln|lg)[_ ]?\d*(?:-transformed| of(?: the)?)?[ (]*$"
)
_INTERVAL = re.compile(
    rf"(?:\b(?P<ratio>a?(?:OR|HR|RR)|(?:odds|hazard|risk) ratio)[\])]?"
    r"(?: for(?: [-a-z]{1,20}){1,8}?(?=,| was))? ?(?:[=:,]|of|was)? ?"
    rf"(?P<estimate>{NUMBER})[,;]? ?[(\[]?)?"
    rf"(?<!\d)\d\d ?% ?(?:CI|confidence interval(?: [(\[]CI[)\]])?|置信区间)[:=, ]{{0,3}}[(\[]? ?"
    rf"(?P<low>{NUMBER}) ?(?:[,;]|to|-|至) ?(?P<high>{NUMBER})"
)


def check_bounds(text: str, judged: Container[int]) -> Iterator[Outcome]:
    """`judged` holds the offsets of the p-values that were checked with their tests."""
    about_a_fit = _ABOUT_A_FIT.search(text)
    for found in _BOUNDED.finditer(text):
        low, high, problem = next(r for i, r in enumerate(_RANGES.values(), 1) if found[i])
        if found.start() in judged or (problem.startswith("R²") and not about_a_fit):
            continue
        if _LOGARITHM.search(text, max(found.start() - 24, 0), found.start()):
            continue
        if not any(low <= float(value) <= high for value in readings(found["value"])):
            yield Outcome("error", found[0], found.start(), "impossible-value", problem)
    for p in P_VALUE.finditer(text):
        if _LOGARITHM.search(text, max(p.start() - 24, 0), p.start()):
            continue
        if p.start() not in judged and re.fullmatch(r"0?[.,]000+|-0?\.\d\d+", p["value"] or ""):
            problem = "a p-value is greater than zero"
            yield Outcome("warning", p[0], p.start(), "impossible-p", problem)
    for interval in _INTERVAL.finditer(text):
        if outcome := _check_interval(interval):
            yield outcome


def _check_interval(found: re.Match[str]) -> Outcome | None:
    low, high = readings(found["low"])[-1], readings(found["high"])[-1]
    if any(len(readings(found[end])) > 1 for end in ("low", "high")):
        return None
    if low.value > high.value:
        problem = "the interval's lower end is above its upper end"
        return Outcome("warning", found[0], found.start(), "reversed-interval", problem)
    # An interval after a d or a β often belongs to the raw effect; one after a ratio is its own.
    logarithm = _LOGARITHM.search(found.string, max(found.start() - 24, 0), found.start())
    if found["ratio"] and low.value > 0 and not logarithm:
        estimate = readings(found["estimate"])[-1]
        if estimate.high < low.low or estimate.low > high.high:
            problem = "the estimate lies outside its own confidence interval"
            return Outcome("error", found[0], found.start(), "outside-interval", problem)
    return None
