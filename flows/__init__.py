"""Prefect flows and their hooks. They only orchestrate: all code runs in child processes."""
