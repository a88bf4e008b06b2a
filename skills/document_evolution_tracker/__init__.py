"""Follows a document through its versions."""
