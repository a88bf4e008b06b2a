"""`chelate`. Each module in `_GROUPS` has `register(commands)`, and imports its own needs late."""

from __future__ import annotations

import os
import sys
from importlib import import_module

import chelate
from chelate.cli.commands import Commands
from chelate.cli.terminal import paint, print_json
from chelate.errors import ChelateError, ExitStatus, error_of

_GROUPS = (
    "runs",
    "project",
    "decisions",
    "proof",
    "garbage",
    "skills",
    "agents",
    "workbench",
    "service",
    "sweeps",
    "completion",
)


def commands(wanted: str = "") -> Commands:
    """The whole table, or as much of it as it takes to reach one command."""
    table = Commands(chelate.__doc__ or "", chelate.__version__)
    for group in _GROUPS:
        import_module(f"chelate.cli.{group}").register(table)
        if wanted in table.parsers:
            break
    return table


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    for stream in (sys.stdout, sys.stderr):
        getattr(stream, "reconfigure", lambda **_: None)(errors="backslashreplace")
    try:
        arguments = commands(*argv[:1]).parse(argv)
        status = int(arguments.handler(arguments) or 0)
        sys.stdout.flush()
    except ChelateError as problem:
        return _fail(str(problem), problem.exit_status, argv)
    except KeyboardInterrupt:
        return _fail("Interrupted.", ExitStatus.INTERRUPTED, argv)
    except BrokenPipeError:  # The reader has had enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ExitStatus.ENGINE
    except OSError as problem:
        return _fail(str(problem), error_of(problem).exit_status, argv)
    return status


def _fail(message: str, status: int, argv: list[str]) -> int:
    print(f"{paint('error', 'chelate:', sys.stderr)} {message}", file=sys.stderr)
    if "--json" in argv:
        print_json({"error": message, "exit_status": status})
    return status
