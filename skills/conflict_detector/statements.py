"""Finds the places where a document gives a named quantity a value."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, takewhile, zip_longest

from chelate.readers.documents import Passage
from chelate.readers.numerals import NUMBER, Numeral, readings
from chelate.readers.prose import Sentence, sentences
from chelate.readers.units import Unit, unit_at
from chelate.skill import Place

from .wording import CHANGE, FILLER, HEDGE, POINTER, PREPOSITIONS, case_markers, content

_VALUE = re.compile(
    r"(?P<link>(?<![<>!=])=|≈|(?<=[a-z]):(?= )"
    r"|\b(?:is|was|were|are|equals|of|be|set to|recruited|enrolled"
    r"|(?:achiev|reach|attain|obtain)(?:e?s|e?d|e)?(?= [\d.]+ ?% ))\b"
    rf"|[为是]|等于) ?(?P<hedge>{HEDGE} ?)?(?P<number>{NUMBER})(?: ?± ?{NUMBER})?"
)
_SYMBOL = re.compile(
    r"(?:^|(?<=[(,:;])|(?<=[A-Za-z]{2} )|(?<=[\u4e00-\u9fff,;:]) ?)([^\W\d]\w?(?:_\w+)?) ?$"
)
_RESTATED_AS_SYMBOL = re.compile(r"\b(is|was|of) [^\W\dN](?:_\w+)? ?$")
_CHINESE_NAME = re.compile(r"([\u4e00-\u9fff]{2,12}?)大?约? ?$")
_REPORTED = re.compile(r" (?:(?:is|was) (?:found|measured|estimated|determined) to |is |was )$")
_PLAIN_WORDS = re.compile(r"(?:[A-Za-z][-A-Za-z\d'’]* ){1,12}$")
_DETERMINERS = frozenset(["a", "an", "the", "our"])
_ENDS_A_NAME = (PREPOSITIONS | FILLER) - {"of", "measured", "value"}
_NOT_NAMES = frozenset(
    "there they each one all most many some none out total factor maximum minimum range "
    "p-value default mean average "
    "set series group step increase decrease result answer difference rest other".split()
)
_COUNTED = re.compile(r" (participants|patients|subjects|respondents|volunteers|students)\b")
_SCORED = re.compile(
    r" ((?:(?:top-\d|test|mean|overall|validation) )?"
    r"(?:accuracy|precision|recall|sensitivity|specificity|efficiency|yield|F1|mAP))\b"
)
# A range, a list, a product or a bound gives no single value.
_GOES_ON = re.compile(
    r"[A-Za-z\\(]| ?(?:[-/:×·*+^=<>]|(?:to|and|or|至|到|和|,) ?-?[\d.]|or (?:more|less|\w+er)\b"
    r"|times\b"
    r"|(?:out )?of\b|(?:more|less|higher|lower|larger|smaller|longer|shorter|million|billion)\b)"
)
_STANDARD_SECTION = re.compile(
    r"(?i)[\d. ]*(?:(?:abstract|summary|introduction|background|materials?|methods?|methodology"
    r"|participants|sample|procedure|design|apparatus|setup|experimental|data|analysis|results?"
    r"|theory|overview|motivation|findings|evaluation|future|work|outlook|concluding|remarks"
    r"|statement of need|acknowledge?ments?|highlights|measurements?|experiments|main"
    r"|discussion|general|conclusions?|limitations|appendix|supplement\w*|information|and|&"
    r"|摘要|引言|材料|方法|结果|讨论|结论|分析|[与和]) ?)+"
)
_SERIES = re.compile(
    r"(?i)\b(?:study|experiment|trial|run|case|sample|cohort|example|problem|exercise|question"
    r"|part|lab|task|model)[ _-]?(?:\d+\w?|[a-z]|[ivx]+)\b|(?:实验|研究|例)[一二三四五六七八九\d]"
)
_LIKE_A_HEADING = re.compile(r"(?![a-z])\w.{0,70}(?<![.,;:!?。])")
_LONGEST_SENTENCE = 600


@dataclass(frozen=True)
class Statement:
    name: str
    label: str
    """The name as it is written."""
    printed: str
    values: list[Numeral]
    unit: Unit | None
    hedged: bool
    place: Place
    context: frozenset[str]
    """The sentence's other words, which may say what the quantity is of, and when."""
    pointers: frozenset[str]
    """The figures, tables and works that the sentence refers to."""
    listed: bool
    """Written as `name: value`, which a file may repeat for each of its records."""
    caption: Place | None
    """Where the caption that holds it starts."""
    lead_in: str
    """The sentence before it in its paragraph, or an earlier one that turns to another case."""
    cases: frozenset[str]
    """The words, earlier in its paragraph, that set one case apart from another."""
    changes: int
    """How many sentences before it tell of a change."""
    series: str
    """The numbered study or example that it belongs to."""
    topic: str
    """Its heading, unless that is one which any paper has."""
    heading: str


def statements_in(passages: Sequence[Passage]) -> Iterator[Statement]:
    series = topic = heading = named = lead_in = ""
    changes = 0
    heads = [_is_heading(*pair) for pair in zip_longest(passages, passages[1:])]
    headings = Counter(passage.text.strip() for passage in compress(passages, heads))
    # With only "Copper" and "Tin" for headings, the first is no title.
    titled = len(headings) == 1 or any(map(_STANDARD_SECTION.fullmatch, headings))
    for passage, is_heading in zip(passages, heads, strict=True):
        if is_heading:
            heading, lead_in = passage.text.strip(), ""
            if numbered := _SERIES.search(heading):
                series = numbered[0].lower()
            elif re.search(r"(?i)general|conclusion|总讨论|结论", heading):
                series = ""
            if numbered or _STANDARD_SECTION.fullmatch(heading):
                # A second "Results" shows that each case has its own.
                topic = named if headings[heading] > 1 and not numbered else ""
            else:
                named = heading
                topic = "" if titled and passage is passages[0] else heading
        elif passage.kind in ("prose", "caption"):
            paragraph = list(sentences(passage))
            if _VALUE.search(passage.text):
                yield from _in_paragraph(paragraph, lead_in, changes, series, topic, heading)
            changes += sum(bool(CHANGE.search(sentence.text)) for sentence in paragraph)
            last = paragraph[-1].text[:_LONGEST_SENTENCE] if paragraph else ""
            lead_in = last if case_markers(last) else ""


def _is_heading(passage: Passage, following: Passage | None) -> bool:
    """Plain text and a PDF's text do not mark theirs, and in Word one is often only bold."""
    if passage.kind != "prose" or following is None or following.kind == "math":
        return passage.kind == "heading"
    return bool(_LIKE_A_HEADING.fullmatch(passage.text.strip())) and not _VALUE.search(passage.text)


def _in_paragraph(
    paragraph: list[Sentence], lead_in: str, changes: int, series: str, topic: str, heading: str
) -> Iterator[Statement]:
    cases = frozenset[str]()
    for sentence in paragraph:
        for clause, label, found, unit, end in _quantities(sentence):
            # Sorted, "the length of the rod" is "the rod length".
            name = " ".join(sorted(content(label))) if len(label) > 2 else label
            yield Statement(
                name=name,
                label=label,
                printed=sentence.text[found.start("number") : end],
                values=readings(found["number"]),
                unit=unit,
                hedged=bool(found["hedge"]) or found["link"] == "≈" or "约" in clause,
                place=sentence.place(found.start("number")),
                context=frozenset(content(clause)) - {*name.split(), *content(label)},
                pointers=frozenset(POINTER.findall(clause)),
                listed=found["link"] == ":",
                caption=sentence.passage.place() if sentence.passage.kind == "caption" else None,
                lead_in=lead_in,
                cases=cases,
                changes=changes,
                series=series,
                topic=topic,
                heading=heading,
            )
        lead_in = sentence.text[:_LONGEST_SENTENCE]
        cases = case_markers(lead_in) or cases
        changes += bool(CHANGE.search(sentence.text))


def _quantities(sentence: Sentence) -> Iterator[tuple[str, str, re.Match[str], Unit | None, int]]:
    """For each: the sentence without it, its name, its number, its unit and where it ends."""
    text = sentence.text
    if len(text) > _LONGEST_SENTENCE or "respectively" in text or "分别" in text:
        return
    for found in _VALUE.finditer(text):
        unit, end = unit_at(text, found.end()) or (None, found.end())
        counted = _COUNTED.match(text, end)
        if _GOES_ON.match(text, end):
            continue
        before, link = text[: found.start()], found["link"]
        if link == "=" and (restated := _RESTATED_AS_SYMBOL.search(before[-24:])):
            before, link = before.removesuffix(restated[0]), restated[1]
        if link in ("recruited", "enrolled") or (counted and before.endswith("total ")):
            label, before = counted and f"number of {counted[1]}", before + link
        elif link.startswith(("achiev", "reach", "attain", "obtain")):
            counted = _SCORED.match(text, end)
            label = counted and counted[1]
        else:
            label = _name(before, link, has_unit=unit is not None)
        if label and (len(label) <= 2 or content(label)):
            end = counted.end() if counted else end
            yield f"{before} {text[end:]}", label, found, unit, end


def _name(before: str, link: str, *, has_unit: bool) -> str | None:
    if link in ("为", "是", "等于"):
        chinese = _CHINESE_NAME.search(before[-16:])
        return chinese[1] if chinese else None
    if link in "=≈" and (symbol := _SYMBOL.search(before[-24:])):
        # A bare letter takes many values in one text. With a unit, or as N, it is a measurement.
        governed = re.search(r"(?i)\b(?:at|for|when|if|to|from|let|until)\W+\w+\W*$", before[-24:])
        return symbol[1] if (has_unit or symbol[1] == "N") and not governed else None
    run = _PLAIN_WORDS.search(_REPORTED.sub(" ", before[-120:]).rstrip() + " ")
    words = run[0].split() if run else []
    name: list[str] = []
    while words and (words[-1].lower() not in _ENDS_A_NAME or words[-2:] == ["of", "the"]):
        name.insert(0, words.pop())
    # A name starts after an article, or else where its clause does.
    named = words[-1].lower() in _DETERMINERS if words else link != "of"
    heads = list(takewhile(lambda word: word != "of", name))
    if named and 0 < len(heads) <= 5 and " ".join(name).lower() not in _NOT_NAMES:
        return " ".join(name)
    return None
