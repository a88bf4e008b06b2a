"""All the text of a PDF, with whether a person looking at the page would see it."""

import ctypes
import math
import re
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import groupby

import pypdfium2 as pdfium
from pypdfium2 import raw

from chelate.gates.finding import Place
from chelate.skill import Result
from chelate.skill.screening.markup import PALEST, SMALLEST_POINTS
from chelate.skill.screening.text import (
    COMMENT,
    INVISIBLE,
    METADATA,
    PAGE,
    TINY,
    WHITE,
    Region,
    Setting,
    Text,
)

_OFF_PAGE = Setting("concealed", "outside the page")
_PIECE = re.compile(r"\w.{0,20}")
_SHEET = 590
"""The height of A5, in points."""
_LARGEST_SIDE = 1e9
_STAMP = 200
"""A scan with no more characters than this has only a library's stamp as text."""


def pdf_texts(document: pdfium.PdfDocument, path: str, result: Result) -> list[Text]:
    """Pages that are only pictures are reported in `result` as unchecked."""
    texts = [Text("\n\n".join(document.get_metadata_dict().values()), Place(path), METADATA)]
    scanned = []
    for index, page in enumerate(document):
        at = Place(path, page=index + 1)
        text = _Page(document, index, page.get_textpage(), at)
        texts += [text, Text("\n\n".join(_annotations(page)), at, COMMENT)]
        if _is_picture(page, len(text.content.strip())):
            scanned.append(at)
        page.close()
    if scanned:
        message = f"{len(scanned)} of {len(document)} pages are pictures with no text to scan"
        result.unchecked("no-text", message, scanned[0], hint="Add a text layer with OCR.")
    return texts


class _Page(Text):
    def __init__(
        self, document: pdfium.PdfDocument, index: int, characters: pdfium.PdfTextPage, at: Place
    ) -> None:
        # The same length, so that offsets stay those of PDFium.
        super().__init__(
            characters.get_text_range(errors="replace").replace("\r\n", " \n"), at, PAGE
        )
        # Rendering is slow, so it is kept for text that is small or white by its own account.
        self._doubtful: list[tuple[int, int]] = []
        for odd, run in groupby(_PIECE.finditer(self.content), partial(self._is_odd, characters)):
            if odd and len(pieces := list(run)) > 1:
                self._doubtful.append((pieces[0].start(), pieces[-1].end()))
        self._document = document
        self._index = index

    def concealed(self) -> Iterator[Region]:
        for start, end in self._doubtful:
            if (setting := self.setting(start, end)) is not PAGE:
                yield start, end, setting

    def setting(self, start: int, end: int) -> Setting:
        index = self._index_of(self._characters, start)
        left, bottom, right, top = box = self._characters.get_charbox(index)
        page_left, page_bottom, page_right, page_top = self._page.get_bbox()
        if right < page_left or left > page_right or top < page_bottom or bottom > page_top:
            return _OFF_PAGE
        if _is_tiny(self._characters, index):
            return TINY
        if self._is_drawn(box):
            return PAGE
        return WHITE if _is_white(self._characters, index) else INVISIBLE

    def _is_odd(self, characters: pdfium.PdfTextPage, piece: re.Match[str]) -> bool:
        index = self._index_of(characters, piece.start())
        return _is_tiny(characters, index) or _is_white(characters, index)

    def _index_of(self, characters: pdfium.PdfTextPage, offset: int) -> int:
        units = len(self.content[:offset].encode("utf-16-le")) // 2
        return max(int(raw.FPDFText_GetCharIndexFromTextIndex(characters, units)), 0)

    def _is_drawn(self, box: tuple[float, float, float, float]) -> bool:
        """Whether the rendered page shows any mark there, whatever the means of hiding it."""
        if not all(1 <= side < _LARGEST_SIDE for side in self._page.get_size()):
            return False
        bitmap = self._bitmap
        to_pixels = bitmap.get_posconv(self._page).to_bitmap
        (x0, x1), (y0, y1) = map(sorted, zip(to_pixels(*box[:2]), to_pixels(*box[2:]), strict=True))
        pixels = memoryview(bitmap.buffer).cast("B")
        left, right = max(x0 - 1, 0), min(x1 + 2, bitmap.width)
        rows = range(max(y0, 0), min(y1 + 1, bitmap.height))
        shades = b"".join(pixels[y * bitmap.stride :][left:right] for y in rows)
        return not shades or max(shades) - min(shades) > (1 - PALEST) * 255

    @cached_property
    def _page(self) -> pdfium.PdfPage:
        return self._document[self._index]

    @cached_property
    def _characters(self) -> pdfium.PdfTextPage:
        return self._page.get_textpage()

    @cached_property
    def _bitmap(self) -> pdfium.PdfBitmap:
        return self._page.render(scale=1000 / max(self._page.get_size()), grayscale=True)


def _is_tiny(characters: pdfium.PdfTextPage, index: int) -> bool:
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(characters, index, matrix)
    size = raw.FPDFText_GetFontSize(characters, index) * math.hypot(matrix.c, matrix.d)
    if abs(size) >= SMALLEST_POINTS:
        return False
    # Bitmap fonts give their size in other units, so the glyph must be small as well.
    left, bottom, right, top = characters.get_charbox(index)
    return bool(max(top - bottom, right - left) < SMALLEST_POINTS)


def _is_white(characters: pdfium.PdfTextPage, index: int) -> bool:
    *colour, alpha = channels = [ctypes.c_uint() for _ in range(4)]
    raw.FPDFText_GetFillColor(characters, index, *channels)
    return bool(alpha.value) and min(channel.value for channel in colour) > PALEST * 255


def _annotations(page: pdfium.PdfPage) -> Iterator[str]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        size = raw.FPDFAnnot_GetStringValue(annotation, b"Contents", None, 0)
        if size > 2:
            buffer = (raw.FPDF_WCHAR * (size // 2))()
            raw.FPDFAnnot_GetStringValue(annotation, b"Contents", buffer, size)
            yield bytes(buffer)[:-2].decode("utf-16-le", "replace")
        raw.FPDFPage_CloseAnnot(annotation)


def _is_picture(page: pdfium.PdfPage, characters: int) -> bool:
    # A drawing smaller than a sheet of paper is a figure. On a sheet it may be outlined text.
    if not characters and max(page.get_size()) >= _SHEET:
        return bool(raw.FPDFPage_CountObjects(page))
    if characters > _STAMP:
        return False
    boxes = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > (0.9 if characters else 0) * math.prod(page.get_size()))
