"""Works as BibTeX entries. Text from a service stays text: none of it runs as TeX."""

import re
from collections import Counter
from collections.abc import Iterable
from urllib.parse import quote

from chelate.readers.bibliography.wording import plain, words
from chelate.skill.lookup import Author, Work

# The entry's type, and the field that takes the venue.
_TYPES = {
    "journal-article": ("article", "journal"),
    "proceedings-article": ("inproceedings", "booktitle"),
    "book-chapter": ("incollection", "booktitle"),
    "book": ("book", "series"),
    "monograph": ("book", "series"),
    "edited-book": ("book", "series"),
}
_ESCAPED = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_"}
    | {
        "\\": r"\textbackslash{}",
        "{": r"\textbraceleft{}",
        "}": r"\textbraceright{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
    }
)
_ARTICLES = frozenset({"a", "an", "the", "on", "of", "in"})


def keyed(works: Iterable[Work]) -> dict[str, Work]:
    """Each work under a key of its own, such as `noether1921idealtheorie`."""
    taken: Counter[str] = Counter()
    result = {}
    for work in works:
        name = words(work.authors[0].family) if work.authors else []
        topic = [word for word in words(work.title) if word not in _ARTICLES]
        stem = "".join([*name[:3], *map(str, work.years[:1]), *topic[:1]])
        stem = re.sub("[^a-z0-9]", "", stem) or "work"
        taken[stem] += 1
        result[stem if taken[stem] == 1 else f"{stem}-{taken[stem]}"] = work
    return result


def entry(key: str, work: Work) -> str:
    kind, venue = _TYPES.get(work.type, ("misc", "howpublished"))
    # arXiv's titles are TeX, which its authors wrote.
    title = plain(work.title) if work.source == "arXiv" else work.title
    fields = {
        "author": " and ".join(map(_name, work.authors)),
        "title": " ".join(map(_protected, title.split())),
        venue: _text(work.venue),
        "year": "".join(map(str, work.years[:1])),
        "volume": _text(work.volume),
        "number": _text(work.issue),
        "pages": re.sub("-+", "--", _text(work.pages)),
        "publisher": _text(work.publisher),
        "doi": _verbatim(work.doi),
        "eprint": _verbatim(work.arxiv),
        "archiveprefix": "arXiv" if work.arxiv else "",
        "note": "Retracted" if work.retracted else "",
    }
    body = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
    return f"@{kind}{{{key},\n{body}}}\n"


def _text(text: str) -> str:
    return " ".join(text.split()).translate(_ESCAPED)


def _verbatim(identifier: str | None) -> str:
    return quote(identifier or "", safe="/:;()<>[]+,=*")


def _protected(word: str) -> str:
    """Braces keep a style from lowering the capitals of `DNA` and `mRNA`."""
    capitals = any(part[1:] != part[1:].lower() for part in word.split("-"))
    return f"{{{_text(word)}}}" if capitals else _text(word)


def _name(author: Author) -> str:
    parts = [_text(part) for part in (author.family, author.given) if part]
    if author.organization or any(re.search(r",|\band\b", part, re.IGNORECASE) for part in parts):
        parts = [f"{{{part}}}" for part in parts]
    return ", ".join(parts)
