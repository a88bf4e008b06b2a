"""The command line. It imports neither Prefect nor a science library, so it starts at once."""
