"""Checks the identities, worked arithmetic and dimensions of a manuscript's formulas."""
