"""Values that their own definition rules out. One that is merely possible is not "checked"."""

import re
from collections.abc import Container, Iterator

from chelate.readers.numerals import NUMBER, readings

from .outcome import Outcome, Status
from .reports import P_VALUE

_INFINITY = float("inf")
_CORRELATIONS = (-1, 1, "a correlation lies between -1 and 1")
_RANGES = {
    # Elsewhere, "an SD of -2" may be a z-score.
    r"(?:(?<=[(,;])|(?<=[,;] ))(?:SD|SEM?|s\.[de]\.)|standard (?:deviation|error)(?= was)"
    r"|标准[差误]": (0, _INFINITY, "a spread cannot be negative"),
    r"(?:η|eta)(?:_? ?[pG])?\^? ?2(?:_? ?[pG])?|eta[- ]squared": (0, 1, "η² lies between 0 and 1"),
    r"[Rr]\^?2|R-squared": (-_INFINITY, 1, "R² cannot exceed 1"),
    r"(?:Pearson|Spearman)(?:['’]s)? (?:r|ρ|rho)": _CORRELATIONS,
    r"[Tt]he correlation coefficient(?= was -?\d\.\d+(?:[,;)]| \(|\.?\s*$))": _CORRELATIONS,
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
# A bare r is also a radius, a rate and a ratio, so its clause must speak of a correlation.
_BARE_R = re.compile(
    r"(?:(?i:\bcorrelat(?:ed|es?|ion))\b"
    r"(?! (?:length|function|radius|time|energy|hole|distance|dimension|peak|integral|range))"
    r"(?:(?!\b(?:at|distance|radius|separation)\b)[^\d().;=]){0,80}|相关[^\d().;=]{0,12})"
    r"(?:\(|, |(?<=correlation )(?:was|is|of) )"
    rf"(?P<printed>(?:r|ρ|rho) ?(?:\(\d+\) ?)?= ?(?P<value>{NUMBER}))"
    r"(?=\)|\.?\s*$|[,;] ?(?:[pPnN]\b|\d\d ?%))"
)
# A change may be printed with the range of its scale, and "a mean of 3 runs" is no value.
_WITH_ITS_RANGE = re.compile(
    r"\b(?:(?P<median>[Mm]edian|Mdn)|[Mm]ean|M(?= ?=))"
    r"(?:(?: (?!of\b|chang|differ|[di][en]crea|reduc|improve|gain|loss|log|z|dev|err|squ|rank|sum"
    r"|total|cent|standard|effect|bias|shift)[a-z][-a-z]{0,15}){1,3}(?: was| is| of|:|,| =)?"
    rf"| was| is|:| ?=) ?(?P<value>{NUMBER})(?: ?± ?{NUMBER})?(?P<unit> ?[%A-Za-z]{{1,8}})?"
    rf"(?:(?P<bracket> \()|[,;] )(?:SD ?[=,:]? ?{NUMBER}[,;] )?"
    r"(?:range|(?(median)(?:IQR|interquartile range)|(?!)))[,:= ]{1,3}"
    rf"(?P<low>{NUMBER}) ?(?:-|to) ?(?P<high>{NUMBER})(?P<again>(?P=unit))?(?=\)|; |\.?\s*$)"
    r"(?(bracket)\)?)"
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
    """`judged` holds the offsets of the tests' p-values, and of the statistics found wrong."""
    about_a_fit = _ABOUT_A_FIT.search(text)
    for found in _BOUNDED.finditer(text):
        low, high, problem = next(r for i, r in enumerate(_RANGES.values(), 1) if found[i])
        if found.start() in judged or (problem.startswith("R²") and not about_a_fit):
            continue
        if _LOGARITHM.search(text, max(found.start() - 24, 0), found.start()):
            continue
        if not any(low <= float(value) <= high for value in readings(found["value"])):
            yield Outcome("error", found[0], found.start(), "impossible-value", problem)
    for found in _BARE_R.finditer(text):
        at = found.start("printed")
        if at not in judged and all(abs(r.value) > 1 for r in readings(found["value"])):
            yield Outcome("error", found["printed"], at, "impossible-value", _CORRELATIONS[2])
    for p in P_VALUE.finditer(text):
        if _LOGARITHM.search(text, max(p.start() - 24, 0), p.start()):
            continue
        if p.start() not in judged and re.fullmatch(r"0?[.,]000+|-0?\.\d\d+", p["value"] or ""):
            problem = "a p-value is greater than zero"
            yield Outcome("warning", p[0], p.start(), "impossible-p", problem)
    for found in _WITH_ITS_RANGE.finditer(text):
        if _lies_outside(found):
            problem = "the average lies outside its own range"
            # "1 to 5" may be the range of one item, beside the mean of their sum.
            of_an_item = found["low"] in ("0", "1") and re.fullmatch(r"[1-9]|10", found["high"])
            status: Status = "warning" if of_an_item else "error"
            yield Outcome(status, found[0], found.start(), "outside-interval", problem)
    for interval in _INTERVAL.finditer(text):
        if outcome := _check_interval(interval):
            yield outcome


def _lies_outside(found: re.Match[str]) -> bool:
    """However its numbers are read. A range of other signs may be that of the magnitudes."""
    ends = [*readings(found["low"]), *readings(found["high"])]
    low, high = min(end.low for end in ends), max(end.high for end in ends)
    values = readings(found["value"])
    sizes = [abs(value.value) for value in values]
    if found["unit"] and not found["again"] and not low / 10 < sizes[-1] < 10 * high:
        return False  # As in "1.2 million (range 900,000-1,500,000)".
    inside = any(value.high >= low and value.low <= high for value in values)
    return not (inside or any(low <= size <= high or low <= -size <= high for size in sizes))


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
