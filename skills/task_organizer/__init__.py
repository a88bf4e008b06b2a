"""Sorts a messy folder into the workspace's zones."""
