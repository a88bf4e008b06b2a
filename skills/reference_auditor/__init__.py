"""Checks that citations resolve, and that references are real and not retracted."""
