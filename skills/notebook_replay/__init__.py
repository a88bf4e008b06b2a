"""Checks that a notebook's saved outputs come out again."""
