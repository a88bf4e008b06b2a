"""Finds instructions aimed at a model, secrets and dangerous calls."""
