"""Opening a PDF, with the same answers to a password, damage and size for every skill."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from pypdfium2 import PdfDocument, PdfiumError
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY

from chelate.errors import CorruptInput, InputError, Unverifiable
from chelate.gates.finding import Place
from chelate.readers.source import Input

MAX_PAGES = 5000


@contextmanager
def open_pdf(source: Input, password: str | None = None) -> Iterator[PdfDocument]:
    """The open document. A page that fails to load inside the block is a `CorruptInput` too."""
    at = Place(source.path)
    try:
        with closing(_opened(source, password)) as pdf:
            if len(pdf) > MAX_PAGES:
                message = f"this PDF has {len(pdf)} pages, and the limit is {MAX_PAGES}"
                raise Unverifiable(message, at, hint="Split it into parts.", rule="limit")
            yield pdf
    except PdfiumError as error:
        raise _explained(error, at, password) from error


def _opened(source: Input, password: str | None) -> PdfDocument:
    """Publishers encrypt with the empty password, and such a file refuses any other."""
    if password:
        with suppress(PdfiumError):
            return PdfDocument(source.file, password=password)
    return PdfDocument(source.file)


def _explained(error: PdfiumError, at: Place, password: str | None) -> InputError:
    if error.err_code == FPDF_ERR_PASSWORD:
        message = "the password does not open this PDF" if password else "this PDF needs a password"
        hint = "Set the `password` option, or save a copy without one."
        return Unverifiable(message, at, hint=hint, rule="password")
    if error.err_code == FPDF_ERR_SECURITY:
        message = "this PDF is encrypted in a way that cannot be opened here"
        return Unverifiable(message, at, hint="Save a copy without encryption.", rule="password")
    return CorruptInput("this is not a readable PDF", at, hint="Export or download it again.")
