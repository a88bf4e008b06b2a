"""The skill: which pages to read, and what to say of those that cannot be read."""

import re
from contextlib import closing
from pathlib import PurePosixPath

from pydantic import field_validator
from pypdfium2 import PdfPage
from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

from chelate.readers.pdf import open_pdf
from chelate.skill import Job, Place, Result, SkillOptions, Unverifiable
from chelate.skill.brevity import fold_alike

from .layout import page_text
from .words import UNREADABLE, words_of

MAX_PAGE_CHARACTERS = 200_000
_RANGE = re.compile(r"([1-9]\d{0,8})(?:\s*([-–])\s*([1-9]\d{0,8})?)?")
_STAMP_CHARACTERS = 200
_SCAN_SHARE = 0.7
_GARBLED_SHARE = 0.2
_OCR = "If it is a scan, add a text layer with an OCR program such as ocrmypdf."


class Options(SkillOptions):
    pages: str | int | list[int] | None = None
    """The pages to read, counted from 1: `3`, `"1-4,7"`, `"5-"` or a list. All by default."""
    password: str | int | None = None
    """The password that opens the PDF."""

    @field_validator("pages")
    @classmethod
    def _well_formed(cls, pages: str | int | list[int] | None) -> str | int | list[int] | None:
        _ranges(pages)
        return pages


def _ranges(pages: str | int | list[int] | None) -> list[tuple[int, int | None]]:
    """Each range's first and last page. None stands for the document's last."""
    ranges: list[tuple[int, int | None]] = []
    for written in ("1-" if pages is None else str(pages).strip("[]")).split(","):
        found = _RANGE.fullmatch(written.strip())
        if not found or (found[3] and int(found[3]) < int(found[1])):
            raise ValueError(f"{written!r} is not a page or a range of pages, as in 1-4,7")
        last = found[3] if found[2] else found[1]
        ranges.append((int(found[1]), int(last) if last else None))
    return ranges


def run(job: Job[Options]) -> Result:
    result, source, password = Result(), job.input, job.options.password
    ranges = _ranges(job.options.pages)
    with open_pdf(source, None if password is None else str(password)) as pdf:
        # Pages outside the ranges stay, empty, so that the others keep their numbers.
        texts = [""] * len(pdf)
        for number in range(1, len(pdf) + 1):
            if any(first <= number <= (last or number) for first, last in ranges):
                job.progress(f"page {number} of {len(pdf)}")
                with closing(pdf[number - 1]) as page, result.reading(source.path):
                    texts[number - 1] = _read(page, Place(source.path, page=number), result)
    if (furthest := max(last or first for first, last in ranges)) > len(texts):
        message = f"page {furthest} was asked for, but the last page is {len(texts)}"
        result.unchecked("page-range", message, Place(source.path), hint="Correct `pages`.")
    name = f"{PurePosixPath(source.path).stem}.txt"
    (job.output / name).write_text("\f".join(texts), encoding="utf-8", newline="\n")
    result.conversions[source.path] = name
    result.data[source.path] = {"pages": len(texts), "characters": [len(text) for text in texts]}
    fold_alike(result)
    return result


def _read(page: PdfPage, at: Place, result: Result) -> str:
    with closing(page.get_textpage()) as characters:
        if characters.count_chars() > MAX_PAGE_CHARACTERS:
            message = f"page {at.page} has more than {MAX_PAGE_CHARACTERS} characters"
            raise Unverifiable(message, at, rule="limit")
        directions = words_of(characters)
    if not all(word.is_placed for words in directions for word in words):
        message = f"page {at.page} is damaged: some of its text has no position"
        raise Unverifiable(message, at, hint="Export the PDF again.", rule="unreadable-text")
    text = "\n\n".join(map(page_text, directions))
    if not text:
        result.unchecked("no-text", f"page {at.page} has no text", at, hint=_OCR)
    elif len(text) < _STAMP_CHARACTERS and _is_mostly_picture(page):
        message = f"page {at.page} is a picture with almost no text"
        result.unchecked("no-text", message, at, hint=_OCR)
    elif text.count(UNREADABLE) > _GARBLED_SHARE * len(text):
        message = f"the fonts on page {at.page} do not say which characters they draw"
        result.unchecked("unreadable-text", message, at, hint="Export the PDF again, or use OCR.")
    else:
        result.checked(at.path)
    return text and f"{text}\n"


def _is_mostly_picture(page: PdfPage) -> bool:
    width, height = page.get_size()
    bounds = (image.get_bounds() for image in page.get_objects([FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(area > _SCAN_SHARE * width * height)
