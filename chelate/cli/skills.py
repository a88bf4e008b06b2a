"""The commands for writing a skill of one's own."""

from __future__ import annotations

from chelate.cli.project import workspace_if_any, workspace_of
from chelate.cli.terminal import paint, print_json, safe
from chelate.errors import ExitStatus, UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

    from chelate.cli.commands import Commands


def register(commands: Commands) -> None:
    parser = commands.add("skill", skill)
    parser.add_argument("action", choices=("new", "test"))
    parser.add_argument("name", metavar="NAME", help="for test, a skill's name or its folder")
    parser.add_argument("--input", metavar="PATH", action="append", default=[], help="a sample")
    parser.add_argument("--set", metavar="KEY=VALUE", action="append", default=[], help="an option")


def skill(arguments: Namespace) -> int:
    """Start a skill of your own, or run the conformance kit over one."""
    return _new(arguments) if arguments.action == "new" else _test(arguments)


def _new(arguments: Namespace) -> int:
    import re

    from chelate.plan.catalog import Catalog
    from chelate.workspace.template import lay_down_skill

    root, name = workspace_of(arguments).root, arguments.name
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name):
        raise UsageError("A skill's name has lower-case letters, digits and hyphens.")
    if name in Catalog(root):
        raise UsageError(f"There is a skill named {name} already.")
    folder = lay_down_skill(root, name)
    if arguments.json:
        print_json({"folder": str(folder)})
    else:
        print(f"Edit {folder / 'gate.py'}, and then run `chelate skill test {name}`.")
    return ExitStatus.OK


def _test(arguments: Namespace) -> int:
    from pathlib import Path

    from chelate.cli.runs import settings
    from chelate.plan.catalog import Catalog
    from chelate.testing import check_conformance

    folder, workspace = Path(arguments.name), workspace_if_any(arguments)
    if not (folder / "manifest.json").is_file():
        folder = Catalog(workspace.root if workspace else None)[arguments.name].folder
    samples = [Path(name).absolute() for name in arguments.input]
    if absent := [sample for sample in samples if not sample.is_file()]:
        raise UsageError(f"{absent[0]} is not a file.")
    problems = check_conformance(folder, samples, settings(arguments.set))
    status = "FAIL" if problems else "PASS"
    if arguments.json:
        print_json({"status": status, "problems": problems})
    else:
        print(*map(safe, problems), f"{paint(status)}  the conformance kit on {folder}", sep="\n")
    return ExitStatus.FAILED if problems else ExitStatus.OK
