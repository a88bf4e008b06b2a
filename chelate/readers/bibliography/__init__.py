"""BibTeX and biblatex files, and the identifiers and names that references carry."""

from chelate.readers.bibliography.model import Bibliography, Entry, Field, Problem
from chelate.readers.bibliography.syntax import parse_bibliography
from chelate.readers.source import Input
from chelate.readers.text import read_text

__all__ = ["Bibliography", "Entry", "Field", "Problem", "parse_bibliography", "read_bibliography"]


def read_bibliography(source: Input) -> Bibliography:
    """Every entry of a file, in order. A broken entry is kept as far as it could be read."""
    return parse_bibliography(read_text(source.file, source.path), source.path)
