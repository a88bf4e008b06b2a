"""Checks that reactions balance and that stated molar masses are right."""
