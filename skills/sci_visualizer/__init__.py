"""Draws figures for journals from tables, fitted models and animations."""
