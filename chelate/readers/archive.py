"""The ZIP of XML parts that Office files and Capstone's are."""

import lzma
import zlib
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

DAMAGE = (
    *(BadZipFile, zlib.error, lzma.LZMAError, EOFError, ParseError),
    OSError,  # An offset before the start of the file.
    RuntimeError,  # A flag for a password, or for an unknown compression.
    LookupError,  # A part is missing, or declares an unknown encoding.
    ValueError,  # A part's name is not text.
)
"""What `zipfile` and `ElementTree` raise on a damaged one."""
