"""Markdown as pandoc, Quarto, R Markdown and Jupyter write it."""

from chelate.readers.documents.markdown.blocks import read_blocks, read_markdown

__all__ = ["read_blocks", "read_markdown"]
