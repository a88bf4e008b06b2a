"""Checks a .bib file for faults and duplicates, and writes a tidy copy."""
