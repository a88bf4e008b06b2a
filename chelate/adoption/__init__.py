"""Writes a first `chelate.toml` for a project that exists already. It runs none of its code."""
