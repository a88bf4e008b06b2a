"""Prefect tasks: a skill, a step, a cell, a command, an edit."""
