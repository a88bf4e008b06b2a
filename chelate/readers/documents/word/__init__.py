"""Word documents. A place's `line` is the number of the paragraph, those in tables included."""

from chelate.readers.documents.word.body import read_word

__all__ = ["read_word"]
