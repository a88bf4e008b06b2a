"""References that are typed into a manuscript, and identifiers anywhere else in its text."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from chelate.readers.bibliography.identifiers import (
    find_arxiv_ids,
    find_dois,
    is_arxiv_id,
    parse_doi,
)
from chelate.readers.documents import READABLE, Document, Passage
from chelate.skill import Input, Place, Result

from .reference import Reference

YEAR = re.compile(r"(?<![0-9])(?:1[5-9]|20)[0-9]{2}(?![0-9])")
NUMBER = re.compile(r"\s*[\[［(]?([0-9]{1,4})(?:[\]］)]|\.(?![0-9]))\s*")
_AUTHOR = r"(?:(?:van|von|de[rnl]?|d[aiu]|l[ae]) )*[^\W\da-z][\w'’-]++(?: [^\W\da-z][\w'’-]++)?"
# How a reference opens: a number, "Quill, A.", "Quill AB,", "A. Quill," or a Chinese name.
OPENING = re.compile(
    rf"{NUMBER.pattern}[^\W\d]|{_AUTHOR}(?:, [A-Z](?:\.|[a-z]+[,. ])| [A-Z]{{1,3}}(?:[,.]| \())"
    rf"|(?:[A-Z]\.[ -]?){{1,3}}{_AUTHOR}(?:,| and)|[\u4e00-\u9fff]{{2,3}}[,，.．]"
)
_CALLED_A_DOI = re.compile(r"\bdoi(?:\.org/|[:：] ?)([0-9]\S*)", re.IGNORECASE)
_CONTINUATION = re.compile(r" (?!https?:|doi:)[a-z0-9(._/-]\S{0,100}")
# Longer than this, it is not one reference, even with a great many authors.
_LONGEST = 3000


def typed_references(source: Input, document: Document, result: Result) -> list[Reference]:
    links: dict[Place, list[str]] = defaultdict(list)
    for link in document.links:
        links[link.place].append(link.name)
    listed, bare = [], []
    for passage in document.of("reference", *READABLE):
        whole = passage.kind == "reference" or _is_reference(passage)
        for piece in _pieces(passage) if whole else [passage]:
            text = piece.text if whole else piece.without("code")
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
    dois = [match for _, match in find_dois(text)] if OPENING.match(text) else []
    dated = dois and YEAR.search(text, 0, dois[0].start())
    return bool(dated) and dois[-1].end() >= len(text) - 1 and len(re.findall("[.,，]", text)) > 5


def _pieces(passage: Passage) -> Iterator[Passage]:
    """Its references, where they follow each other line by line with no gap."""
    text, starts = passage.text, [0]
    dated = False
    for before, start in pairwise(offset for offset, _ in passage.marks):
        line = text[before:start].rstrip()
        dated = dated or bool(YEAR.search(line))
        # An initial ends a line with a full stop too.
        ended = re.search(r"(?:(?<!\b[A-Z])[.。]|[0-9)]|/\S+)$", line[-200:])
        start += text[start : start + 1].isspace()
        if dated and ended and OPENING.match(text, start) and not YEAR.match(text, start):
            starts.append(start)
            dated = False
    for start, end in pairwise([*starts, len(text)]):
        yield passage.cut(start, end)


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
    if not reference.dois and not from_pdf and (written := _CALLED_A_DOI.search(piece.text)):
        reference.places["doi"] = piece.place(written.start())
        reference.reject_doi(written[1], result)
    return reference
