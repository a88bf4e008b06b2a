"""Finds reported tests in a sentence: the statistic, its degrees of freedom and its p-value."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from chelate.readers.numerals import NUMBER
from chelate.readers.prose import UNRENDERED, Sentence

Family = Literal["t", "F", "r", "z", "chi2", "other"]

_NAMES: dict[Family, str] = {
    "chi2": r"(?:[χΧXx]|(?i:chi)|G) ?(?:_[A-Za-z]{1,8} ?)?\^? ?2|(?i:chi|x)[- ]?(?:squared?|sq)"
    r"|卡方|χ|Wald|[QH]",
    "r": r"rho|[rRρ]",
    "t": r"[tT]",
    "F": r"[Ff]",
    "z": r"[zZ]",
    "other": r"tau|[UWVDτ]",
}
_WORD_START = r"(?<![A-Za-z0-9_\\^])"
_QUALIFIER = (
    r"_ ?[A-Za-z]{1,12}|[-_ ]?(?i:within|between|total|change|diff|welch|obs|statistic|stat|value)"
    r"|'?s|(?<=Q)-?[wbWBEMT]|(?<=r)pb?|(?<=[Ft])_?[12](?= ?\()|值|′|'"
)
_SIGN = r"<=|>=|=<|= ?[<>]|[=<>≤≥≈]"
_EQUALS = r"(?:(?:is|was) )?equal to|equall?ed|equals|of|was|is|为|等于|:"
_BOUND = r"(?:(?:is|was|of) )?(?:(?:less|smaller|greater|larger) than|below|above|[<>≤≥])|[小大]于"
_VALUE = rf"{NUMBER}|{UNRENDERED}"
_DF_TEXT = rf"(?:[\d.,; ={UNRENDERED}]|[Nn]|d\.?f\.?){{1,40}}"
_STATISTIC = re.compile(
    rf"{_WORD_START}(?P<name>{'|'.join(f'(?P<{k}>{v})' for k, v in _NAMES.items())})"
    rf"(?P<qualifier>{_QUALIFIER})?"
    rf"(?: ?_? ?[(\[](?P<df>{_DF_TEXT})[)\]]"
    rf"|(?:_ ?)?(?P<subscript>\d[\d.,]{{0,12}}(?: [\d.]{{1,9}})?))?"
    rf"(?:\^2(?<=χ_\d\^2)|\^2(?<=χ_\d\d\^2))? ?"
    # After degrees of freedom, whatever words lead to a number may give the statistic.
    rf"(?:(?P<sign>{_SIGN})|(?P<worded>(?:value |statistic )?(?:{_EQUALS}))"
    rf"|(?(df)(?P<loose>(?:[a-z]{{1,20}} ){{0,6}})|(?!))) ?(?P<value>{_VALUE})"
)
# P is also a pressure, a power and a period.
_MEASURED = r"(?:[hkMG]?Pa|[mk]?bar|atm|Torr|psi|mmHg|[μmkMG]W|days|yr|ms)\b(?! ?[=<>(])"
P_VALUE = re.compile(
    rf"{_WORD_START}(?:[pP](?P<label>[-_ ]?(?i:values?|val)|值|'?s|_ ?[A-Za-z][-A-Za-z]{{0,15}}"
    r"|(?i:adj|corr|bonf|holm|fdr|fwe|tukey|perm)[a-z]{0,9}| ?\([-\w ]{3,20}\))?"
    rf" ?(?P<sign>{_SIGN}|(?:{_BOUND}|{_EQUALS})(?= ?0?[.,]\d)|(?<=[e值]) ?(?:{_EQUALS}))"
    rf"(?! ?{NUMBER} ?{_MEASURED})"
    rf" ?(?P<value>{_VALUE})?(?P<percent> ?%)?"
    r"|(?P<ns>(?:[pP] ?= ?)?(?:ns|NS|n\. ?s\.?|N\.S\.?))(?![A-Za-z]))"
    r"(?<![=<>] )(?<![=<>])"
)
_UNREADABLE_P = re.compile(rf"{_WORD_START}[pP] ?(?:{_SIGN})|, ?$")
_STATED_DF = re.compile(
    rf"{_WORD_START}(?i:d\.? ?f\.?|dof|自由度)s?(?:_?[12]? ?[=:为] ?| (?=\d))"
    rf"(?P<df>[\d.{UNRENDERED}]{{1,9}}(?:(?:, ?| and |/)[\d.]{{1,9}}(?![\d%]))?)"
    r"|(?<=[ (])(?:on )?(?P<counted>\d{1,9}(?: and \d{1,9})?)"
    r" ?(?i:d\.?f\.?|degrees? of freedom)(?![A-Za-z]| ?=)"
)
_STATED_N = re.compile(rf"{_WORD_START}[Nn] ?= ?(\d{{1,3}}(?:,\d{{3}})+|\d{{1,9}})")
# How a sentence opens when it only gives the p-value of the test in the one before it.
_CARRYING_ON = (
    r"(?:(?:The|Its) (?:(?:corresponding|associated|resulting|exact|two-tailed|two-sided) )*"
    r"|This (?:gives|gave|yields|yielded|corresponds to) (?:a )?"
    r"|(?:This|That|The) (?:(?:difference|effect|result|correlation|interaction|test) )?"
    r"(?:was|is) (?:not )?(?:statistically |highly )?significant(?:, | \(| at ))?"
)
_ONLY_A_P_VALUE = re.compile(
    rf"{_CARRYING_ON}(?:{P_VALUE.pattern})\)?(?:\s*$|\.(?!\S)|, (?:so|which) )"
)
# What may stand between a statistic and its own p-value: effect sizes, intervals and tails.
_ASIDE = re.compile(
    rf"\. +{_CARRYING_ON}$"
    rf"|(?:[^\s,;=()]{{1,12}} ){{0,2}}[^\s,;=()]{{1,16}} ?(?:{_SIGN}) ?(?:{_VALUE})"
    r"(?: ?[%a-z]{1,5}(?=[,;)]))?|\[@[^\]]{1,80}\]"
    r"|\d\d ?% ?(?:CI|置信区间)[^\d,;]{0,12}[-\d.,; ]{1,30}(?:to [-\d.]+)?|\[[-\d.,; ]{1,40}\]"
    r"|(?i:(?:one|two|[12])[- ](?:tailed|sided)|(?:and|with)(?: a | the )?|uncorrected|exact)"
    r"|(?:which )?(?:was|is) (?:not )?(?:statistically |highly )?significant|[单双][侧尾]"
)
_PUNCTUATION = " ,;:()[]\t"
_REACH = 200
_SIGNS = {"<=": "≤", "=<": "≤", ">=": "≥", "=>": ">", "= <": "<", "= >": ">"}
_BOUNDS = {"<": "less|smaller|below|小于|<", ">": "greater|larger|above|大于|>", "≤": "≤", "≥": "≥"}


@dataclass(frozen=True)
class Report:
    """One test as it is printed. Numbers stay text, since a comma can be read in two ways."""

    text: str
    offset: int
    family: Family
    name: str
    df: str
    sign: str
    value: str
    p_sign: str = ""
    """`=`, `<`, `>`, `≤`, `≥` or `ns`; empty if a p-value follows but cannot be read."""
    p: str = ""
    p_offset: int = -1
    paired: bool = True
    """False if the p-value may belong to something else."""
    worded: bool = False
    """True for "a z of 2.20", where the letter is less surely a test's than in `z = 2.20`."""


def with_their_p_values(paragraph: list[Sentence]) -> list[Sentence]:
    """The sentences, but one that only gives a lone test's p-value is joined to that test's."""
    joined = paragraph[:1]
    for sentence in paragraph[1:]:
        last = joined[-1]
        if _ONLY_A_P_VALUE.match(sentence.text) and _awaits_a_p_value(last.text):
            joined[-1] = replace(last, text=last.text + sentence.text)
        else:
            joined.append(sentence)
    return joined


def _awaits_a_p_value(text: str) -> bool:
    tests = sum(map(_stands_alone, _STATISTIC.finditer(text)))
    return tests == 1 and not P_VALUE.search(text)


def reports_in(text: str) -> Iterator[Report]:
    # In "the score at t2 was 3.4" and "an F1 of 0.8", the digit is a part of a name.
    statistics = [
        s for s in _STATISTIC.finditer(text) if s["sign"] or not s["subscript"] or "_" in s[0]
    ]
    # A statistic without degrees of freedom may be another's effect size, as in "z = 2, r = .3".
    stops = [s.start() for s in statistics if _stands_alone(s)] + [len(text)]
    taken = stop = 0
    for statistic in statistics:
        if statistic.start() < taken:
            continue
        while stops[stop] < statistic.end() and stop < len(stops) - 1:
            stop += 1
        limit = min(stops[stop], statistic.end() + _REACH)
        if found := _report(text, statistic, max(taken, statistic.start() - 40), limit):
            report, taken = found
            yield report


def _stands_alone(statistic: re.Match[str]) -> bool:
    return bool(statistic["df"] or statistic["z"] or statistic["t"] or statistic["F"])


def _report(
    text: str, statistic: re.Match[str], floor: int, limit: int
) -> tuple[Report, int] | None:
    """The report that `statistic` begins, and where it ends."""
    p, paired = _p_value_of(text, statistic, floor, limit)
    whole = statistic["df"] and statistic["sign"]
    if p is None and not (whole and _UNREADABLE_P.search(text, statistic.end(), limit)):
        return None
    family = next(family for family in _NAMES if statistic[family])
    start = min(statistic.start(), p.start()) if p else statistic.start()
    end = max(statistic.end(), p.end()) if p else statistic.end()
    df = statistic["df"] or statistic["subscript"] or _stated_df(text, family, start, end, limit)
    if not (paired or statistic["df"] or (statistic["z"] and statistic["sign"])):
        return None
    p_sign, p_value = ("", "") if p is None else _comparison(p)
    report = Report(
        text=text[start:end],
        offset=statistic.start(),
        family=family,
        name=statistic["name"] + (statistic["qualifier"] or ""),
        df=df,
        sign=_sign(statistic["sign"] or statistic["loose"] or "="),
        value=statistic["value"],
        p_sign=p_sign,
        p=p_value,
        p_offset=p.start() if p else -1,
        paired=paired and not statistic["loose"],
        worded=not statistic["sign"] and not statistic["qualifier"],
    )
    return report, end


def _p_value_of(
    text: str, statistic: re.Match[str], floor: int, limit: int
) -> tuple[re.Match[str] | None, bool]:
    """The statistic's p-value, and whether it is surely its own."""
    after = P_VALUE.search(text, statistic.end(), limit + 30)
    after = after if after and after.start() < limit else None
    gap = text[statistic.end() : after.start()] if after else ""
    for before in P_VALUE.finditer(text, floor, statistic.start()):
        if text[before.end() : statistic.start()].strip() in (",", ";"):
            opens = text[max(before.start() - 2, 0) : before.start()].strip()[-1:] in "([;"
            if after is None or (opens and re.search(r"[;)]", gap)):
                return before, opens
    gap = _STATED_DF.sub("", gap)
    rest = _ASIDE.sub("", gap)
    # In "t(9) = 2.1; b = 3, p = .2", the semicolon starts another result.
    another = re.search(r";[^;]*=[^;]*,", gap)
    return after, after is not None and not (rest.strip(_PUNCTUATION) or another)


def _stated_df(text: str, family: Family, start: int, end: int, limit: int) -> str:
    """Degrees of freedom that are written out, as R prints them, or that follow from an n."""
    reach = min(limit, end + 30)
    adjoining = [
        (stated["df"] or stated["counted"]).rstrip(".").replace(" and ", ", ")
        for stated in _STATED_DF.finditer(text, max(start - 14, 0), reach)
        if not text[end : stated.start()].strip(" ,;")
        and text[stated.end() : start].strip() in ("", ",")
    ]
    if adjoining:
        return ", ".join(adjoining[-2 if family == "F" else -1 :])
    n = _STATED_N.search(text, start, reach) if family == "r" else None
    if n and not text[end : n.start()].strip(" ,"):
        return str(max(int(n[1].replace(",", "")) - 2, 0))
    return ""


def _comparison(p: re.Match[str]) -> tuple[str, str]:
    if p["ns"]:
        return "ns", ""
    if p["value"] is None:
        return "", ""
    as_percent = p["percent"] and re.fullmatch(r"[\d.,]+", p["value"])
    return _sign(p["sign"]), p["value"] + ("e-2" if as_percent else "")


def _sign(printed: str) -> str:
    bounds = (sign for sign, words in _BOUNDS.items() if re.search(words, printed))
    return _SIGNS.get(printed) or next(bounds, "=")
