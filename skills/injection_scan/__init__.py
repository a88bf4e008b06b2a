"""Finds instructions aimed at a model."""
