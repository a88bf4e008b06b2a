"""DOIs, arXiv identifiers, ISBNs and ISSNs, as people write them."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

RESOLVER = re.compile(r"^(?:(?:https?://)?(?:dx\.|www\.)?doi\.org/|doi\s*[:：]\s*)+", re.IGNORECASE)
_PREFIX = r"10\.[0-9]{4,9}(?>\.[0-9]+)*+"
_DOI = re.compile(rf"{_PREFIX}/\S{{1,300}}")
# What follows one without a space: a query, markup, a note's mark or another identifier.
_AFTER_DOI = r"[?|]|</|\]\(|\[(?:[@^]|[0-9]+\])|[,;]10\.[0-9]{4}|[.,;](?:https?:|doi:|PMC?ID)"
# ASCII only, because Chinese text follows a DOI without a space.
_DOI_IN_TEXT = re.compile(
    rf"(?<![0-9.]){_PREFIX}(?:/|%2[Ff])"
    rf"(?:(?!{_AFTER_DOI})[!#-~‐‑–]){{1,300}}"
)
_ESCAPES = re.compile(r"\\(?:url|doi)\b|[\\{}$\u00ad\u200b]")
_SPELLED = {"\\textunderscore": "_", "\\textless": "<", "\\textgreater": ">"}
_SPELLED_OUT = re.compile(r"(\\text(?:underscore|less|greater)) ?")
_HYPHENS = str.maketrans("‐‑–", "---")
_BRACKETS = {")": "(", "]": "[", ">": "<"}

_ARXIV = r"[0-9]{4}\.[0-9]{3,6}|[a-z-]{2,10}(?:\.[a-z]{2})?/[0-9]{6,8}"
_ARXIV_IN_TEXT = re.compile(
    rf"(?:arxiv(?:\.org/(?:abs|pdf|html)/|[\s:：]{{1,3}})|\babs/(?=[0-9]{{4}}\.))"
    rf"((?:{_ARXIV})(?:v[0-9]+)?)(?![0-9])",
    re.IGNORECASE,
)
_VALID_ARXIV = re.compile(
    r"""(?: (?:0[7-9]|1[0-4]) (?:0[1-9]|1[0-2]) \.[0-9]{4}
          | (?:1[5-9]|[2-9][0-9]) (?:0[1-9]|1[0-2]) \.[0-9]{5}
          | [a-z-]+/ (?:9[1-9]|0[0-7]) (?:0[1-9]|1[0-2]) [0-9]{3}
        ) (?:v[1-9][0-9]?)?""",
    re.VERBOSE,
)
_STANDARD_NUMBER = re.compile(r"[0-9](?>[-‐‑–]{0,2}[0-9]){6,12}+(?:[-‐‑–]{0,2}[A-Za-z]\b)?")


def parse_doi(tex: str) -> str | None:
    """The DOI that a `doi` field holds, in lower case, or None if it holds none."""
    spelled = _SPELLED_OUT.sub(lambda match: _SPELLED[match[1]], tex)
    text = unquote(_ESCAPES.sub("", spelled)).translate(_HYPHENS).strip().lower()
    # Whatever precedes the DOI is a label, or the address of a resolver, proxy or publisher.
    found = _DOI.search(text)
    if not found or found.end() < len(text) or text[: found.start()][-1:].isdigit():
        return None
    return _trimmed(found[0])


def find_dois(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each DOI in running text, in lower case and without the sentence's punctuation."""
    for match in _DOI_IN_TEXT.finditer(text):
        if doi := parse_doi(match[0]):
            yield doi, match


def _trimmed(doi: str) -> str | None:
    end = len(doi)
    surplus = {close: doi.count(close) - doi.count(open_) for close, open_ in _BRACKETS.items()}
    while (last := doi[end - 1]) in ".,;:'`*" or surplus.get(last, 0) > 0:
        surplus[last] = surplus.get(last, 0) - 1
        end -= 1
    return doi[:end] if _DOI.fullmatch(doi, 0, end) else None


def find_arxiv_ids(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Whatever the text calls an arXiv identifier, valid or not, without a subject class."""
    for match in _ARXIV_IN_TEXT.finditer(text):
        yield re.sub(r"\.[a-z]{2}/", "/", match[1].lower()), match


def is_arxiv_id(text: str) -> bool:
    """Whether it has the form, month and number of digits that arXiv gave out in its year."""
    return _VALID_ARXIV.fullmatch(text) is not None


def wrong_standard_numbers(text: str) -> list[str]:
    """The ISBNs and ISSNs in a field whose length or check digit is wrong."""
    return [number for number in _STANDARD_NUMBER.findall(text) if not _checks_out(number)]


def _checks_out(number: str) -> bool:
    marks = re.findall("[0-9A-Z]", number.upper())
    if not re.fullmatch("[0-9]+X?", "".join(marks)):
        return False
    digits = [10 if mark == "X" else int(mark) for mark in marks]
    if len(digits) == 13:
        return (sum(digits[::2]) + 3 * sum(digits[1::2])) % 10 == 0
    weighted = sum(weight * digit for weight, digit in enumerate(reversed(digits), 1))
    return len(digits) in (8, 10) and weighted % 11 == 0
