"""Finds numbers that disagree: with each other, and with the analysis that made them."""
