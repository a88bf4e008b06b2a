"""Audits a table that a model is trained on."""
