"""Finds a typed reference list, in any format, by its heading."""

import re
from collections import defaultdict
from dataclasses import replace

from chelate.gates.finding import Place
from chelate.readers.documents.model import Document, Passage

_NUMBER = r"(?:[\dIVX]{1,4}[.)]?\s*|[一二三四五六七八九十]+、\s*)?"
REFERENCES_HEADING = re.compile(
    rf"{_NUMBER}[\[【]?(?:references?(?: list| cited| and notes)?|bibliography|works cited"
    r"|literature cited|cited literature|literatur(?:verzeichnis)?|références|referencias"
    r"|(?:主要)?参 ?考 ?文 ?献|參考文獻)[\]】]?[:：.]?",
    re.IGNORECASE,
)
# What follows the list in a document whose headings are not marked as such.
AFTER_REFERENCES = re.compile(
    rf"{_NUMBER}(?:(?:Appendi(?:x|ces)|APPENDI(?:X|CES)|Supplement(?:a[lr]y?)?|SUPPLEMENTARY"
    r"|Supporting Information|Acknowledge?ments?|ACKNOWLEDGE?MENTS?|Footnotes)\b"
    r"|(?:Table|Figure|Fig\.) S?\d|(?:Materials and |Online )?Methods$|附 ?录|致 ?谢"
    r"|Extended Data|Author [Cc]ontributions|A\.?\s+[A-Z][^.,;:\d]{2,60}$)"
)
_RESULT = re.compile(r"(?<![^\s($])[pP]\$? ?\$?[=<>] ?0?[.,]\d+(?! ?[:\d])")
_DATED = re.compile(
    r"(?<![\d.])(?:1[5-9]|20)\d\d(?!\d)|\b10\.\d{4,9}/|https?:|arxiv|in press|n\.d\.|forthcoming",
    re.IGNORECASE,
)


def mark_references(document: Document) -> None:
    """Turn the prose under a References heading into `reference` passages.

    Gates skip references, so a paragraph with no date or address, or with a p-value, stays prose.
    """
    passages, listing = document.passages, False
    for index, passage in enumerate(passages):
        if passage.kind not in ("heading", "prose"):
            continue
        if REFERENCES_HEADING.fullmatch(passage.text):
            listing = True
            passages[index] = replace(passage, kind="heading")
        elif passage.kind == "heading" or (listing and AFTER_REFERENCES.match(passage.text)):
            listing = False
        elif listing and _DATED.search(passage.text) and not _RESULT.search(passage.text):
            passages[index] = replace(passage, kind="reference")
    links = defaultdict(list)
    for link in document.links:
        links[link.place].append(link.name)
    for index, passage in enumerate(passages):
        if passage.kind == "reference":
            passages[index] = _with_addresses(passage, links)


def _with_addresses(reference: Passage, links: dict[Place, list[str]]) -> Passage:
    """A reference's DOI is often only the target of a link."""
    addresses = [address for _, place in reference.marks for address in links.pop(place, [])]
    unseen = [a for a in dict.fromkeys(addresses) if a.split("doi.org/")[-1] not in reference.text]
    return replace(reference, text=" ".join([reference.text, *unseen]))
