"""The commands that run gates."""

from __future__ import annotations

import gc

from chelate.cli.exports import add_options, write_exports
from chelate.cli.terminal import Progress, print_json, print_table
from chelate.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from typing import Any

    from chelate.cli.commands import Commands


def register(commands: Commands) -> None:
    many: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    parser = first = commands.add("pipeline", pipeline)
    parser.add_argument(
        "--mode",
        choices=("a", "b", "c"),
        default="a",
        help="a: everything; b: ingest only; c: gates only",
    )
    parser.add_argument("--inputs", metavar="PATH", **many, help="take only these files or folders")
    parser.add_argument("--selected", metavar="SKILL", **many, help="run only these, or step:NAME")
    parser.add_argument("--intent", metavar="TEXT", default="", help="what the run is for")
    parser.add_argument("--keep-going", action="store_true", help="finish a stage after a FAIL")
    parser.add_argument("--dry-run", action="store_true", help="show what would run, and why")

    parser = second = commands.add("check", check, root=False)
    parser.add_argument("paths", metavar="PATH", nargs="+", help="files or folders")

    parser = commands.add("run", run)
    parser.add_argument("skill", metavar="SKILL", help="as `chelate list` names it")
    parser.add_argument(
        "--input", metavar="PATH", action="append", default=[], help="may be repeated"
    )
    parser.add_argument(
        "--set",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="an option of the skill; the value is read as TOML, or else as a string",
    )
    for each in (first, second, parser):
        each.add_argument("--force", action="store_true", help="take nothing from the cache")
        add_options(each)


def pipeline(arguments: Namespace) -> int:
    """Run the steps, pass everything through the gates, and promote or lock."""
    names = ("root", "mode", "inputs", "selected", "intent", "keep_going", "dry_run", "force")
    answer = ask("pipeline", {name: getattr(arguments, name) for name in names})
    if not arguments.dry_run:
        return show(answer, arguments)
    if arguments.json:
        print_json(answer)
    else:
        rows = answer["plan"]
        print_table(
            [
                (r["stage"], r["skill"], "cached" if r["cached"] else f"runs: {r['why']}")
                for r in rows
            ]
        )
    return 0


def check(arguments: Namespace) -> int:
    """Pass any files through every gate that applies, and run none of their code."""
    return show(ask("check", {"paths": arguments.paths, "force": arguments.force}), arguments)


def run(arguments: Namespace) -> int:
    """Run one skill, inside a workspace or not. It never promotes."""
    parameters = {name: getattr(arguments, name) for name in ("skill", "root", "force")}
    parameters |= {"inputs": arguments.input, "options": settings(arguments.set)}
    return show(ask("run", parameters), arguments)


def ask(operation: str, parameters: dict[str, Any]) -> Any:
    """Call the service, with live progress."""
    from chelate.service.client import Connection

    gc.disable()  # A large report is slower to collect than to read, and the command soon ends.
    with Connection() as service, Progress() as progress:
        if not service.is_running():
            progress.show("Starting the service. Later commands reuse it.")
        return service.call(operation, parameters, progress)


def show(report: dict[str, Any], arguments: Namespace) -> int:
    from chelate.cli.report import print_report

    if hasattr(arguments, "html"):  # First, so that a failure is the only JSON document.
        write_exports(report, arguments)
    (print_json if arguments.json else print_report)(report)
    return int(report["exit_status"])


def settings(pairs: list[str]) -> dict[str, Any]:
    """`units.T=s` sets a key of a table."""
    import tomllib

    options: dict[str, Any] = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not (equals and key.strip()):
            raise UsageError(f"--set needs KEY=VALUE, not {pair!r}.")
        try:
            (value,) = tomllib.loads(f"value = {text}").values()
            # TOML would drop the rest of `1 # x`, and of a lavaan model's first line.
            value = text if "#" in text and not isinstance(value, str | list | dict) else value
        except ValueError:
            value = text
        *tables, last = key.strip().split(".")
        table = options
        for name in tables:
            table = table.setdefault(name, {})
            if not isinstance(table, dict):
                raise UsageError(f"--set gives {name} both a value and keys.")
        table[last] = value
    return options
