"""Follows one object through a video, and measures its motion."""
