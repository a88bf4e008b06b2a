"""Fits mixed, growth and structural equation models in R, and says when a fit is unsound."""
