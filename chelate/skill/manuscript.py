"""A manuscript for a gate, which must not pass what it could not read."""

from chelate.readers.documents import Document, read_document
from chelate.readers.source import Input
from chelate.skill.result import Result


def read_manuscript(source: Input, result: Result) -> Document:
    """As `read_document`. Each part that it includes and that is absent is reported unchecked."""
    document = read_document(source)
    for part in document.missing_parts:
        message = f"`{part.name}` is included here, but is not in the project"
        hint = "Add the file, or check a folder that holds both."
        result.unchecked("missing-part", message, part.place, hint=hint)
    return document
