"""Extracts the text of a PDF in reading order, page by page."""
