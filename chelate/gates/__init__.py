"""Findings, and the rules that turn them into the verdict of a gate and of a run."""
