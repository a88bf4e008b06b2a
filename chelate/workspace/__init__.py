"""A project's folder: its layout, configuration, files, cache and lock."""
