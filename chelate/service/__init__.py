"""The resident service: a Prefect server, our worker, and the socket that commands call."""
