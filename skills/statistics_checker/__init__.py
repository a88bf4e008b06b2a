"""Recomputes the statistics that a manuscript reports."""
