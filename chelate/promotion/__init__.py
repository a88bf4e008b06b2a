"""What becomes of a run: its bundle in `results/`, or a locked `process/`."""
