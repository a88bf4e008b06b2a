"""Turns lab sensors' files into tidy tables, fits and a draft report."""
