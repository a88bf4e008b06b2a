"""One run from its plan to its report. The flows call this; it knows nothing of Prefect."""
