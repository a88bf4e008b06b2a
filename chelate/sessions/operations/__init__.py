"""Everything that can be done to a session. MCP, the Python client and the page are views of it."""

from chelate.sessions.operations import (
    cells,
    files,
    following,
    kernels,
    notebooks,
    pipeline,
    running,
    variables,
)
from chelate.sessions.operations.operation import OPERATIONS, Operation, Reply

__all__ = [
    "OPERATIONS",
    "Operation",
    "Reply",
    "cells",
    "files",
    "following",
    "kernels",
    "notebooks",
    "pipeline",
    "running",
    "variables",
]
