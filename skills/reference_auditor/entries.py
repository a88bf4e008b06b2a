"""The reference that a bibliography's entry makes, and the form of its identifiers."""

import re

from chelate.readers.bibliography import Entry
from chelate.readers.bibliography.identifiers import (
    RESOLVER,
    find_arxiv_ids,
    find_dois,
    is_arxiv_id,
    wrong_standard_numbers,
)
from chelate.readers.bibliography.wording import plain
from chelate.skill import Result

from .reference import Reference

# doi.org resolves these abbreviations, but no agency knows a work by them.
_SHORT_DOI = re.compile(r"10/[a-z0-9]{4,10}", re.IGNORECASE)
_FREE_FIELDS = ("journal", "journaltitle", "volume", "howpublished", "number", "url", "note")


def reference_from(entry: Entry, result: Result, *, cited: bool) -> Reference:
    described = [
        "; ".join(map(plain, entry.authors[:3])),
        entry.title,
        entry.text("journal", "journaltitle", "booktitle"),
        entry.text("volume"),
        entry.text("pages"),
        str(entry.year or ""),
    ]
    name = entry.key or f"the entry on line {entry.place.line}"
    reference = Reference(name, entry.place, ", ".join(filter(None, described)), entry, cited)
    _read_doi(entry, reference, result)
    _read_arxiv(entry, reference, result)
    for field in ("isbn", "issn"):
        for number in wrong_standard_numbers(entry.get(field)):
            # Not an error, since publishers have printed such numbers in their books.
            message = f"{name}: the {field.upper()} {number} has a wrong length or check digit"
            result.warning("malformed-identifier", message, entry.place_of(field))
    return reference


def _read_doi(entry: Entry, reference: Reference, result: Result) -> None:
    written = entry.get("doi")
    if doi := entry.doi:
        reference.take_doi(doi, written, written.find(doi[:7]), entry.place_of("doi"))
        return
    if written and not _SHORT_DOI.fullmatch(RESOLVER.sub("", written)):
        reference.reject_doi(written, result)
    for field in ("url", "howpublished"):
        for doi, match in find_dois(entry.get(field)):
            reference.take_doi(doi, match.string, match.start(), entry.place_of(field))
            return


def _read_arxiv(entry: Entry, reference: Reference, result: Result) -> None:
    if eprint := entry.text("eprint"):
        archive = entry.text("eprinttype", "archiveprefix").lower()
        if len(eprint) == 7 and eprint.isdecimal():  # Mendeley's way with old identifiers.
            eprint = f"{entry.text('primaryclass', 'eprintclass')}/{eprint}"
        name = next((name for name, _ in find_arxiv_ids(f"arXiv:{eprint}")), eprint[:80])
        if archive == "arxiv" or (not archive and is_arxiv_id(name)):
            reference.take_arxiv(name, entry.place_of("eprint"), result)
            return
    for field in _FREE_FIELDS:
        # A note may speak of another work, so it counts only if it opens with the identifier.
        for name, match in find_arxiv_ids(entry.get(field)):
            if field != "note" or match.start() < len("Preprint at https://"):
                reference.take_arxiv(name, entry.place_of(field), result)
                return
