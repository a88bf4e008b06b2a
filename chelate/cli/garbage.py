"""The command that frees disk space."""

from __future__ import annotations

from chelate.cli.project import locked, workspace_if_any
from chelate.cli.runs import ask
from chelate.cli.terminal import print_json, print_table
from chelate.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

    from chelate.cli.commands import Commands


def register(commands: Commands) -> None:
    parser = commands.add("gc", gc)
    for flag, kind, default, text in (
        ("--cache-mb", float, 2000, "size of each cache, besides the last run's files"),
        ("--keep", int, 10, "archived runs to keep, and products of `check` and `run`"),
        ("--days", float, 14, "days of Prefect's history, and of state outside workspaces"),
    ):
        parser.add_argument(
            flag, metavar="N", type=kind, default=default, help=f"{text} (default: {default})"
        )


def gc(arguments: Namespace) -> None:
    """Bound the caches, the archived runs and Prefect's history. It never touches results/."""
    import os

    from chelate.promotion.garbage import Collected, Collector
    from chelate.service.address import Address

    limits = (arguments.cache_mb, arguments.keep, arguments.days)
    if not all(limit >= 0 for limit in limits) or arguments.days > 36500:
        raise UsageError("No limit can be negative, and --days is at most 36500.")
    done = Collected()
    collector = Collector(*limits, done)
    if workspace := workspace_if_any(arguments):
        with locked(workspace):
            collector.workspace(workspace)
    collector.outside()
    if Address(dict(os.environ)).credentials():  # The embedded server has run before.
        done.flow_runs = ask("forget_history", {"days": arguments.days})
    if arguments.json:
        print_json(done.model_dump())
        return
    removed = done.model_dump(exclude={"freed_bytes"})
    print_table([(name.replace("_", " "), f"{n} removed") for name, n in removed.items()])
    print(f"That freed {done.freed_bytes / 2**20:.1f} MB of files.")
