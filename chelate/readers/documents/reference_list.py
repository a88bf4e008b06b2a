"""Finds a typed reference list, in any format, by its heading."""

import re
from dataclasses import replace

from chelate.readers.documents.model import Passage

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
    r"|(?:Table|Figure|Fig\.) S?\d|(?:Materials and |Online )?Methods$|附 ?录|致 ?谢)"
)
_DATED = re.compile(
    r"(?<![\d.])(?:1[5-9]|20)\d\d(?!\d)|\b10\.\d{4,9}/|https?:|arxiv|in press|n\.d\.|forthcoming",
    re.IGNORECASE,
)


def mark_references(passages: list[Passage]) -> None:
    """Turn the prose under a References heading into `reference` passages.

    Gates skip references, so a paragraph with no date or address in it stays prose.
    """
    listing = False
    for index, passage in enumerate(passages):
        if passage.kind not in ("heading", "prose"):
            continue
        if REFERENCES_HEADING.fullmatch(passage.text):
            listing = True
            passages[index] = replace(passage, kind="heading")
        elif passage.kind == "heading" or (listing and AFTER_REFERENCES.match(passage.text)):
            listing = False
        elif listing and _DATED.search(passage.text):
            passages[index] = replace(passage, kind="reference")
