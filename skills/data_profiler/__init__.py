"""Profiles tables, and holds them to a schema."""
