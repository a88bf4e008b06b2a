"""Chelate runs a research project, checks it, and promotes only what passed."""

__version__ = "0.1.0"
