"""Edits chat leftovers and stock filler out of a copy of a document."""
