"""Typed citations, "(Quill, 2020)" and "[3]", against a typed list.

Prose can look like a citation, so all that is found here is a warning.
"""

import calendar
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from chelate.readers.bibliography.wording import words
from chelate.readers.documents import READABLE, Document
from chelate.skill import Place, Result
from chelate.skill.brevity import some_of

from .conventions import NUMBER, YEAR
from .reference import Reference

_NAME = r"[A-ZÀ-ÖØ-ÞĀ-Ž][^\W\d_]*+(?>[-'’][^\W\d_]{2,}+)*+"
_AUTHORS = rf"(?P<first>{_NAME})(?:(?:,|,? &|,? and) {_NAME}){{0,5}}(?: et al\.?)?(?:['’]s)?"
_NAMED = re.compile(
    rf"(?<![\w'’-]){_AUTHORS}(?: ?\(|, |(?<=al\.) )(?P<year>{YEAR.pattern})[a-z]?(?=[);,:])"
)
_CHINESE = re.compile(
    rf"[（(；;](?P<first>[\u4e00-\u9fff]{{2,3}}?)等?[，,] ?(?P<year>{YEAR.pattern})(?=[）)；;])"
)
_NUMBERED = re.compile(r"(?<![A-Za-z_])\[([1-9][0-9]{0,3}(?: ?[,，–-] ?[0-9]{1,4}){0,50})\]")
_NOT_AUTHORS = frozenset(
    map(str.lower, [*calendar.month_name[1:], "Spring", "Summer", "Autumn", "Fall", "Winter"])
)


def check_typed_citations(document: Document, typed: Sequence[Reference], result: Result) -> None:
    listed = [reference for reference in typed if reference.text]
    numbers = [int(found[1]) for item in listed if (found := NUMBER.match(item.text))]
    if listed and len(numbers) == len(listed):
        _check_numbers(document, max(numbers), result)
    elif listed:
        _check_names(document, listed, result)


def _matches(document: Document, pattern: re.Pattern[str]) -> Iterator[tuple[re.Match[str], Place]]:
    for passage in document.of(*READABLE):
        for match in pattern.finditer(passage.without("math", "code")):
            yield match, passage.place(match.start())


def _check_numbers(document: Document, last: int, result: Result) -> None:
    for match, place in _matches(document, _NUMBERED):
        if max(map(int, re.findall("[0-9]+", match[1]))) > last:
            message = f"{match[0]} is cited, but the reference list ends at {last}"
            result.warning("cited-not-listed", message, place)


def _check_names(document: Document, listed: Sequence[Reference], result: Result) -> None:
    by_name: dict[tuple[str, str], list[Reference]] = defaultdict(list)
    for reference in listed:
        for year in set(YEAR.findall(reference.text)[:4]):
            for word in set(words(reference.text[:200])):
                by_name[word, year].append(reference)
    cited: set[tuple[str, str]] = set()
    for match, place in [*_matches(document, _NAMED), *_matches(document, _CHINESE)]:
        # "However, Quill (2020)" opens with a word that is no name, so any of them may be it.
        names = words(match["first"])[:1] + words(" ".join(re.findall(_NAME, match[0])))
        if found := {(name, match["year"]) for name in names} & by_name.keys():
            cited |= found
        elif not _NOT_AUTHORS.intersection(names):
            message = (
                f"{match['first']}, {match['year']} is cited, but is not in the reference list"
            )
            result.warning("cited-not-listed", message, place)
    reached = {reference for name in cited for reference in by_name[name]}
    if cited and (idle := [reference for reference in listed if reference not in reached]):
        message = f"listed, but no citation was found: {some_of([item.name for item in idle])}"
        result.warning("unused-entry", message, idle[0].place)
