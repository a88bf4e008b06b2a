"""References that are typed into a manuscript, and identifiers anywhere else in its text."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise, zip_longest

from chelate.readers.bibliography.identifiers import (
    find_arxiv_ids,
    find_dois,
    is_arxiv_id,
    parse_doi,
)
from chelate.readers.bibliography.wording import words
from chelate.readers.documents import READABLE, Document, Passage
from chelate.skill import Input, Place, Result

from .conventions import CITES_INITIALS, IDENTIFIER, NUMBER, OPENS_LINE, YEAR
from .reference import Reference

# An initial ends a line with a full stop too.
_ENDING = re.compile(r"(?:(?<!\b[A-Z])[.。]|[0-9)]|/\S+)$")
_CALLED_A_DOI = re.compile(r"\bdoi(?:\.org/|[:：] ?)([0-9]\S*)", re.IGNORECASE)
_CONTINUATION = re.compile(r" (?!https?:|doi:)[a-z0-9(._/-]\S{0,100}")
# Longer than this, it is not one reference, even with a great many authors.
_LONGEST = 3000


def typed_references(source: Input, document: Document, result: Result) -> list[Reference]:
    links: dict[Place, list[str]] = defaultdict(list)
    for link in document.links:
        links[link.place].append(link.name)
    listed, bare = [], []
    passages = document.of("reference", *READABLE)
    for passage, following in zip_longest(passages, passages[1:]):
        if passage.text.startswith("\\"):  # What BibTeX defines at the head of its list.
            continue
        whole = passage.kind == "reference" or _is_reference(passage)
        pieces = _pieces(passage) if whole else [passage]
        for piece in pieces:
            text = piece.text if whole else piece.without("code")
            if source.converted and following and piece is pieces[-1]:
                text += _overrun(piece, following)
            addresses = [link for _, place in piece.marks for link in links.pop(place, [])]
            found = list(_identifiers(piece, text, addresses, source.converted, result))
            if whole and len(text) <= _LONGEST:
                listed.append(_listed(piece, found, source.converted, result))
            elif whole:
                message = "this list could not be divided into references"
                result.unchecked("unverified-reference", message, piece.place())
            bare += found
    seen = {name for reference in listed for name in (*reference.dois, reference.arxiv)}
    for reference in bare:
        if reference.name not in seen:
            seen.add(reference.name)
            listed.append(reference)
    return listed


def _is_reference(passage: Passage) -> bool:
    """Whether a paragraph outside any list is a reference all the same, as a footnote can be."""
    text = passage.text
    dois = [match for _, match in find_dois(text)] if CITES_INITIALS.match(text) else []
    return bool(dois and YEAR.search(text, 0, dois[0].start()) and dois[0].end() >= len(text) - 1)


def _pieces(passage: Passage) -> list[Passage]:
    """Its references, where they follow each other line by line with no gap."""
    text, starts = passage.text, [0]
    dated = False
    for before, start in pairwise(offset for offset, _ in passage.marks):
        line = text[before:start].rstrip()
        dated = dated or bool(YEAR.search(line))
        start += text[start : start + 1].isspace()
        if dated and _ENDING.search(line[-200:]) and _follows(text, starts[-1], start):
            starts.append(start)
            dated = False
    # A last line such as "Berlin, Germany." opens as a reference does, but has no year.
    later = [at for at, end in pairwise([*starts[1:], len(text)]) if YEAR.search(text, at, end)]
    return [passage.cut(start, end) for start, end in pairwise([0, *later, len(text)])]


def _follows(text: str, previous: int, start: int) -> bool:
    """Whether a reference opens at `start`. A page's number is not the next one in the list."""
    before, number = NUMBER.match(text, previous), NUMBER.match(text, start)
    if before and number:
        return int(number[1]) - int(before[1]) in (0, 1)
    return not number and not before and bool(OPENS_LINE.match(text, start))


def _overrun(piece: Passage, following: Passage) -> str:
    """The next paragraph's first word, if the end of a page or column may have cut it off."""
    word = " " + "".join(following.text.split(maxsplit=1)[:1])
    turned = piece.marks[-1][1].page != following.place().page
    return word if turned or (_CONTINUATION.match(word) and not NUMBER.match(word)) else ""


def _identifiers(
    piece: Passage, text: str, addresses: list[str], from_pdf: bool, result: Result
) -> Iterator[Reference]:
    """A bare reference for each identifier in the text, and in the links that it hides."""
    line_starts = {offset for offset, _ in piece.marks}
    for written in [text, *addresses]:
        shown = written is text
        for doi, match in find_dois(written):
            reference = Reference(doi, piece.place(match.start() * shown))
            reference.take_doi(doi, written, match.start(), reference.place)
            if from_pdf:
                rest = _CONTINUATION.match(written, match.end())
                joined = rest and parse_doi(match[0] + rest[0][1:])
                reference.dois[:0] = [joined] if joined else []
                broken = line_starts.intersection(range(match.start() + 1, match.end()))
                reference.doi_in_doubt |= bool(broken or written[match.end() :].strip())
            yield reference
        for name, match in find_arxiv_ids(written):
            reference = Reference(name, piece.place(match.start() * shown))
            if not from_pdf or is_arxiv_id(name):
                reference.take_arxiv(name, reference.place, result)
            if reference.arxiv:
                yield reference


def _listed(piece: Passage, found: list[Reference], from_pdf: bool, result: Result) -> Reference:
    """A reference of a list, which takes the first identifier of each kind as its own."""
    text = " ".join(piece.text.split())
    reference = Reference(f'"{text[:50]}…"' if len(text) > 50 else f'"{text}"', piece.place(), text)
    for item in reversed(found):
        reference.places |= item.places
        reference.arxiv = item.arxiv or reference.arxiv
        if item.dois:
            reference.dois, reference.doi_in_doubt = item.dois, item.doi_in_doubt
    if found and len(words(IDENTIFIER.sub(" ", text))) < 4:
        reference.text = ""  # There is nothing to compare with the record.
    if not reference.dois and not from_pdf and (written := _CALLED_A_DOI.search(piece.text)):
        reference.places["doi"] = piece.place(written.start())
        reference.reject_doi(written[1], result)
    return reference
