"""Percentages against the counts that are printed with them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import product

from chelate.readers.numerals import Numeral, readings
from chelate.readers.units import unit_at

from .outcome import Outcome

COUNT = r"(?<![\d.^-])(?<!\d,)(?:[1-9]\d{0,2}(?:,\d{3}){1,3}|\d{1,9})(?![.,]?\d)"
PEOPLE = (
    r"(?:participants|patients|subjects|respondents|students|people|individuals|children|adults"
    r"|women|men|volunteers|undergraduates|infants|raters|cases|animals|mice|rats|articles|papers"
    r"|studies|trials|households)\b"
)
_UNITS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS = {word: n for n, word in enumerate(_UNITS.split(), 1)} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), 2)
}
_NUMBER_WORD = f"(?:{'|'.join(_NUMBER_WORDS)})"
# "One of 5 sites (40%)" picks one out, and counts nothing.
_SPELT = (
    r"(?<![-\w])(?<!ty )(?<!hundred )(?<!and )"
    rf"(?ai:(?!one ){_NUMBER_WORD}(?:(?<=ty)[- ]{_NUMBER_WORD})?)\b(?! hundred| thousand)"
)
_PART, _WHOLE = rf"(?<!/)(?P<part>{COUNT}|{_SPELT})", rf"(?P<whole>{COUNT})"
_PERCENT = r"(?<![\d.,])(?P<percent>\d{1,3}(?:[.,]\d{1,6})?) ?(?:%|percent\b|per cent\b)"
_WORDS = r"(?: [A-Za-z][-\w]{0,24})"
_OF = rf"(?:{_WORDS}? (?:out of|of)(?: the| all| these| our)? |(?P<slash> ?/ ?))"
_ENDS = r"(?: ?[)\]]|(?= ?[,;]|\.(?!\d)|$))"
_COUNTER = r" ?[名例个人位篇份只项次]"
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        rf"{_PART}{_OF}{_WHOLE}(?P<between>{_WORDS}{{0,8}}) ?[(\[](?:or |i\.e\.,? )?{_PERCENT}"
        rf"(?:{_ENDS})",
        rf"{_PART}{_OF}{_WHOLE}{_WORDS}{{0,2}}(?:, or| =|=|[,;](?= ?[\d.,]+ ?%[)\]])) ?{_PERCENT}",
        rf"{_PERCENT}(?P<between>{_WORDS}{{0,5}}) ?[(\[](?:[nN] ?= ?)?{_PART}{_OF}{_WHOLE}"
        rf"{_WORDS}?{_ENDS}",
        rf"[(\[]{_PERCENT}[,;] (?:[nN] ?= ?)?{_PART}{_OF}{_WHOLE}[)\]]",
        rf"{_PART}{_WORDS}{{0,2}} \({_PERCENT}\) (?:out )?of (?:the |all )?{_WHOLE}(?= [a-z]|[.,])",
        rf"{_PERCENT} \((?:[nN] ?= ?)?{_PART}\) of (?:the |all |our )?{_WHOLE}{_WORDS}? {PEOPLE}",
        rf"(?:^Of|[Oo]ut of|[Aa]mong|, of)(?: the| these| all)? {_WHOLE}{_WORDS}{{0,5}},"
        rf" (?:only )?{_PART}(?P<between>{_WORDS}{{0,5}}) \({_PERCENT}{_ENDS}",
        rf"{_WHOLE}{_WORDS}? {PEOPLE} \({_PART}{_WORDS}[,;] {_PERCENT}{_ENDS}",
        rf"{_WHOLE}{_COUNTER}[^\d,;]{{0,10}}?(?:中|, 其中)(?:, )?[^\d,;]{{0,6}}{_PART}{_COUNTER}"
        rf"[^\d,;(]{{0,8}}(?:\(占?|, 占){_PERCENT}",
    )
]
_OF_A_SAMPLE = [
    re.compile(pattern)
    for pattern in (
        rf"{_PERCENT} of (?:the |all |our |these )?(?:[nN] ?= ?)?{_WHOLE}{_WORDS}? {PEOPLE}",
        rf"{_PERCENT} of (?:the |all )?{PEOPLE} \(N ?= ?{_WHOLE}\)",
        rf"(?:^Of|Among)(?: the| these| all)? {_WHOLE}{_WORDS}? {PEOPLE}, {_PERCENT}",
    )
]
_WITH_AN_N = re.compile(
    rf"{_PERCENT} of (?:the |all |our )?{_WHOLE}{_WORDS}? {PEOPLE} \(n ?= ?{_PART}\)"
)
_ONE_IN = re.compile(rf"{_PART} in (?!(?:18|19|20)\d\d){_WHOLE} \({_PERCENT}\)")
_AMOUNT = r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?"
_WORKED_OUT = re.compile(
    rf"(?<![-+×*/^(\d] )(?<![-+×*/^]){_PERCENT} of (?P<money>[$€£¥]?)(?P<whole>{_AMOUNT})"
    rf"(?P<unit>(?: [^\W\d]{{1,12}})?) (?:=|is|equals) (?P=money)(?P<part>{_AMOUNT})(?P=unit)"
    r"(?=[,;)] |[.,;)]?\s*$| (?:and|so|but) )"
)
# In "the age of 15% of 200 is 40", the verb has another subject.
_GOVERNED = re.compile(r"\b(?:of|in|for|among|by|at|to|with|plus|minus|less) $")
# "Grade 3/4 (12%)" and "day 3 of 10" are labels, not counts.
_LABEL = re.compile(
    r"(?i)\b(?:grades?|stages?|phases?|types?|class|levels?|days?|weeks?|steps?|figures?|tables?"
    r"|scores?|scored|ratio|ecog|v/v|w/w)(?: of| was)? $"
)
# In "4 of the 10 largest firms (62%)", it may be their share of something.
_RANKED = re.compile(r" (?:largest|biggest|top|leading)\b")
_HEDGE = re.compile(
    r"(?i)(?:\b(?:about|around|approximately|roughly|nearly|almost|over|under|than|least|most"
    r"|up to|top|bottom|weighted|estimated)|[≈<>≤≥约近]) ?$"
)


def check_percentages(text: str) -> Iterator[Outcome]:
    if "%" not in text and "cent" not in text:
        return
    seen: set[int] = set()
    for pattern, check in _CHECKS.items():
        for found in pattern.finditer(text):
            at = found.start("percent")
            labelled = _LABEL.search(text, max(found.start() - 16, 0), found.start())
            if at in seen or labelled or _HEDGE.search(text, max(at - 16, 0), at):
                continue
            seen.add(at)
            if found["whole"].strip("0.") and (outcome := check(found)):
                yield outcome


def _of_counts(found: re.Match[str]) -> Outcome | None:
    part, whole = _count(found["part"]), _count(found["whole"])
    printed, exact = readings(found["percent"])[-1], Decimal(100 * part) / whole
    right = Outcome("consistent", found[0], found.start("percent"), computed=float(exact))
    if printed.stands_for(exact):
        return right
    groups = found.groupdict()
    # A slash also writes two groups' sizes, a mixture, a blood pressure and a season.
    if groups.get("slash"):
        shares = (Decimal(100 * side) / (part + whole) for side in (part, whole))
        season = whole == part + 1 and part > 1900
        if part > whole or season or any(map(printed.stands_for, shares)):
            return None
    problem = f"{part} of {whole} is {exact:.{printed.decimals + 1}f}%"
    wrong = replace(right, status="error", rule="wrong-percentage", problem=problem)
    if _padded(printed, exact) or 0 < exact - printed.value < printed.step:
        wrong = replace(wrong, status="warning", rule="misrounded-percentage")
    elif part > whole or len((groups.get("between") or "").split()) > 3 or _is_measure(found):
        problem += ", though the percentage may be of something else"
        return replace(wrong, status="warning", problem=problem, computed=None)
    return replace(wrong, hint=f"Check the counts, or write {printed.like(exact)}%.")


def _is_measure(found: re.Match[str]) -> bool:
    """In "5 of 10 mL (20%)" it may be a strength, and in "by 2 of 10 points (35%)" a change."""
    unit = unit_at(found.string, found.end("whole"))
    counted = unit is None or set(unit[0].dimensionality) <= {"[time]"}
    ranked = _RANKED.match(found.string, found.end("whole"))
    return not counted or bool(ranked) or found.string.endswith(" by ", 0, found.start())


def _of_a_sample(found: re.Match[str]) -> Outcome | None:
    """GRIM for a percentage: some whole number of people must give it."""
    printed, whole = readings(found["percent"])[-1], _count(found["whole"])
    if whole * printed.step >= 100:
        return None
    part = round(printed.value * whole / 100)
    nearest = Decimal(100 * part) / whole
    right = Outcome("consistent", found[0], found.start("percent"), computed=float(nearest))
    if printed.stands_for(nearest):
        return right
    return replace(
        right,
        status="warning" if _padded(printed, nearest) else "error",
        rule="grim",
        problem=f"no count out of {whole} gives this percentage",
        hint=f"The nearest is {part} of {whole}, {printed.like(nearest)}%.",
    )


def _with_an_n(found: re.Match[str]) -> Outcome | None:
    """An n near the whole may count those who answered."""
    outcome = _of_counts(found)
    answered = _count(found["part"]) > 0.75 * _count(found["whole"])
    doubtful = answered and outcome and outcome.status != "consistent"
    return _of_a_sample(found) if doubtful else outcome


def _one_in(found: re.Match[str]) -> Outcome | None:
    """Prose says "2 in 3" of any share that is nearer to that than to 1 or 3 in 3."""
    part, whole = _count(found["part"]), _count(found["whole"])
    share = readings(found["percent"])[-1].value / 100
    outcome = _of_counts(found)
    if outcome is None or outcome.status == "consistent":
        return outcome
    hedged = _HEDGE.search(found.string, max(found.start() - 16, 0), found.start())
    return None if hedged or part > whole or abs(share * whole - part) < 1 else outcome


def _worked_out(found: re.Match[str]) -> Outcome | None:
    governed = _GOVERNED.search(found.string, max(found.start() - 8, 0), found.start())
    if governed or re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", found["whole"]):  # It may mark thousands.
        return None
    percent = readings(found["percent"])[-1]
    pairs = list(product(readings(found["part"]), readings(found["whole"])))
    shares = [(part, percent.value * whole.value / 100) for part, whole in pairs]
    fitting = [exact for part, exact in shares if abs(exact - part.value) < part.step]
    exact = fitting[0] if fitting else shares[0][1]
    right = Outcome("consistent", found[0], found.start("percent"), computed=float(exact))
    if fitting:
        return right
    problem = f"it comes to {exact.normalize():f}"
    wrong = replace(right, status="error", rule="wrong-percentage", problem=problem)
    if any(percent.stands_for(100 * part.value / whole.value) for part, whole in pairs):
        problem += ", unless the percentage was rounded"
        return replace(wrong, status="warning", problem=problem, computed=None)
    return wrong


_CHECKS = (
    dict.fromkeys(_PATTERNS, _of_counts)
    | {_WITH_AN_N: _with_an_n, _ONE_IN: _one_in, _WORKED_OUT: _worked_out}
    | dict.fromkeys(_OF_A_SAMPLE, _of_a_sample)
)


def _padded(printed: Numeral, exact: Decimal) -> bool:
    """Whether it was rounded and then filled with zeros, as 58.33 to 58.30."""
    shorter = printed.without_trailing_zeros()
    whole_number = Numeral(printed.value.to_integral_value())
    return printed.decimals > 0 and (shorter if shorter.decimals >= 0 else whole_number).stands_for(
        exact
    )


def _count(text: str) -> int:
    if text[0].isalpha():
        return sum(_NUMBER_WORDS[word] for word in re.split("[- ]", text.casefold()))
    return int(text.replace(",", ""))
