"""One reader for manuscripts: prose, math, citations, code and comments, each with its place."""

from chelate.errors import Unverifiable
from chelate.gates.finding import Place
from chelate.readers.documents.latex import read_latex
from chelate.readers.documents.markdown import read_markdown
from chelate.readers.documents.model import READABLE, Document, Kind, Mention, Passage
from chelate.readers.documents.notebook import read_notebook
from chelate.readers.documents.plain import read_plain
from chelate.readers.documents.reading import Reading
from chelate.readers.documents.reference_list import mark_references
from chelate.readers.documents.word import read_word
from chelate.readers.includes import LATEX_SUFFIXES, MARKDOWN_SUFFIXES
from chelate.readers.source import Input

__all__ = ["READABLE", "Document", "Kind", "Mention", "Passage", "read_document"]

_READERS = {
    **dict.fromkeys(LATEX_SUFFIXES, read_latex),
    **dict.fromkeys(MARKDOWN_SUFFIXES, read_markdown),
    ".ipynb": read_notebook,
    ".docx": read_word,
}


def read_document(source: Input) -> Document:
    """Read a file and those that it includes. One of no known format is read as plain text.

    Raises `CorruptInput` for a broken file, and `Unverifiable` for one past a limit.
    """
    if source.suffix == ".pdf":
        hint = "Let fulltext-extractor convert it first."
        raise Unverifiable("this PDF's text was not extracted", Place(source.path), hint=hint)
    reading = Reading(source)
    try:
        _READERS.get(source.suffix, read_plain)(reading, source)
    except RecursionError:
        raise reading.past_limit("its markup is nested too deeply") from None
    reading.end_paragraph()
    mark_references(reading.document)
    return reading.document
