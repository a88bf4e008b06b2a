"""Runs the project's own pytest suite."""
