"""How far a reference and a service's record agree, in title, authors and year."""

import re
import unicodedata
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Literal

from rapidfuzz import fuzz, process

from chelate.readers.bibliography import Entry
from chelate.readers.bibliography.wording import plain, words
from chelate.skill.lookup import Work

from .conventions import IDENTIFIER, NAMES_AUTHOR, YEAR
from .reference import Reference

# `unlike`: they differ, but may be one in two languages. `untold`: one side has no title.
Title = Literal["same", "near", "other", "unlike", "untold"]

_SUBTITLE = re.compile(r"[:：?]|\. | [-–—]+ |[—(\[]")
_NUMERAL = re.compile(r"[0-9]+|[ivx]+")
_GROUP = re.compile(
    r"collaborat|consorti|organi[sz]ation|institut|committee|society|association"
    r"|\b(?:team|group|project)\b|^\{[^{} ]*+ .*\}$",
    re.IGNORECASE,
)
_PARTICLES = frozenset(["van", "von", "der", "den", "de", "del", "la", "le", "the", "et", "al"])
# Little words of the other languages that share English's alphabet.
_FOREIGN = re.compile(
    r"\b(?:der|die|das|und|über|zur|von|des|les|sur|une|du|et|dans|la|el|los|las|del|para|della|di"
    r"|een|het|em|da)\b",
    re.IGNORECASE,
)
_PUNCTUATION = re.compile(rf"[^\w\s'’&/+-]+|{YEAR.pattern}")
_LONGEST_TITLE = 1000


@dataclass(frozen=True)
class Likeness:
    title: Title
    shares_authors: bool | None
    """None if the names cannot be compared."""
    year_gap: int | None
    strangers: list[str] = field(default_factory=list)
    """The reference's authors who are not in the record."""


def likeness(reference: Reference, work: Work) -> Likeness:
    if entry := reference.entry:
        years = [entry.year] if entry.year else []
        title = _title(entry, work)
        shares, strangers = _authors(entry, work)
    else:
        text = IDENTIFIER.sub(" ", reference.text)
        years = [int(year) for year in YEAR.findall(text)]
        title = _title_within(text, work)
        shares, strangers = _authors_within(text, work), []
    gap = min((abs(ours - theirs) for ours in years for theirs in work.years), default=None)
    return Likeness(title, shares, gap, strangers)


def likely_title(reference: Reference) -> str:
    """Its title, if that is long enough to search by. In typed text, the longest clause."""
    clauses = _PUNCTUATION.split(IDENTIFIER.sub(" ", reference.text))
    title = reference.entry.title if reference.entry else max(clauses, key=len).strip()
    return title if len(words(title)) > 1 and _script(title) == "LATIN" else ""


def _squashed(text: str) -> str:
    return "".join(words(text[:_LONGEST_TITLE]))


def _titles(work: Work) -> list[str]:
    """All that the work may be called, with and without a subtitle."""
    titles = [work.title, *work.other_titles, *([plain(work.title)] if "\\" in work.title else [])]
    short = [title[: cut.start()] for title in titles for cut in _SUBTITLE.finditer(title, 0, 300)]
    return [title for title in titles + short if words(title)]


def _title(entry: Entry, work: Work) -> Title:
    title = re.sub(r"^(?:retracted(?: article)?|data from): ", "", entry.title, flags=re.IGNORECASE)
    ours, theirs = words(title[:_LONGEST_TITLE]), words(work.title[:_LONGEST_TITLE])
    if not ours or not theirs:
        return "untold"
    if ours == theirs:
        return "same"
    known = list(map(_squashed, _titles(work)))
    heading = _squashed(_SUBTITLE.split(title, 1)[0])
    if {_squashed(title), _squashed(entry.title)}.intersection(known) or heading == known[0]:
        return "same"
    ratio = max(fuzz.ratio("".join(ours), other) for other in known)
    numerals = [list(filter(_NUMERAL.fullmatch, side)) for side in (ours, theirs)]
    if ratio >= 97 and len(ours) == len(theirs) and numerals[0] == numerals[1]:
        return "same"
    shared = len(set(ours) & set(theirs)) / min(len(set(ours)), len(set(theirs)))
    if ratio >= 75 or shared >= 0.8 or heading in known:
        return "near"
    # A chapter is often given the DOI of its book.
    if _squashed(entry.text("booktitle")) in known or not _one_language(title, work.title):
        return "unlike"
    return "other"


def _title_within(text: str, work: Work) -> Title:
    clauses = _PUNCTUATION.split(text)
    squashed = ["".join(words(clause)) for clause in clauses]
    whole, bounds = "".join(squashed), set(accumulate(map(len, squashed), initial=0))
    # Years divide clauses, so they are not in `whole`.
    titles = list(filter(None, (_squashed(YEAR.sub(" ", title)) for title in _titles(work))))
    # A title without its subtitle is the same one, but not with another subtitle in its place.
    led = YEAR.sub(" ", text).split(":")[:-1]
    colons = set(accumulate(len("".join(words(part))) for part in led))
    for title in titles:
        ends = bounds if title == titles[0] else bounds - colons
        if any(whole.startswith(title, at) and at + len(title) in ends for at in bounds):
            return "same"
    if any(len(title) > 15 and fuzz.partial_ratio(title, whole) >= 80 for title in titles):
        return "near"
    # Physics journals print no titles. One is there if a clause is longer than a name or journal.
    longest = max(clauses, key=len)
    length = sum(word.isalpha() for word in words(longest))
    if not titles or length < 4 or _squashed(longest) in _squashed(work.venue):
        return "untold"
    complete = NAMES_AUTHOR.match(text) and YEAR.search(text)
    return "other" if complete and _one_language(longest, work.title) else "unlike"


def _script(text: str) -> str:
    names = [unicodedata.name(letter, "?").split()[0] for letter in "".join(words(text[:100]))]
    return max(sorted(set(names) - {"DIGIT"}), key=names.count, default="")


def _one_language(ours: str, theirs: str) -> bool:
    foreign = [bool(_FOREIGN.search(title)) for title in (ours, theirs)]
    return _script(ours) == _script(theirs) and foreign[0] == foreign[1]


def _family_names(work: Work) -> set[str]:
    names = [words(author.family) for author in work.authors]
    return {word for name in names for word in (*name, "".join(name)) if word} - _PARTICLES


def _is_among(name: list[str], families: set[str]) -> bool:
    """Allows for the order of a name's parts, and for Müller as Mueller."""
    spelled = [word for word in name if len(word) > 1 or not word.isascii()]
    return not families.isdisjoint(spelled) or any(
        process.extractOne(word, families, scorer=fuzz.ratio, score_cutoff=84)
        for word in spelled
        if len(word) > 4
    )


def _comparable(names: str, work: Work) -> bool:
    people = [author.family for author in work.authors if not author.organization]
    return bool(people) and _script(names) == _script(people[0]) and not _GROUP.search(names)


def _authors(entry: Entry, work: Work) -> tuple[bool | None, list[str]]:
    families, names = _family_names(work), entry.authors[:100]
    strangers = [
        name
        for name in map(plain, names)
        if not _is_among([*words(name), _squashed(name.partition(",")[0])], families)
    ]
    if len(strangers) < len(names):
        return True, [name for name in strangers if _comparable(name, work)]
    personal = names and not _GROUP.search(names[0]) and _comparable(plain(names[0]), work)
    return (False if personal else None), []


def _authors_within(text: str, work: Work) -> bool | None:
    """Whether one of the record's authors is named where the reference names its own."""
    families = _family_names(work)
    if _is_among(words(text[:80]), families):
        return True
    stranger = NAMES_AUTHOR.match(text) and families.isdisjoint(words(text))
    return False if stranger and _comparable(text[:30], work) else None
