"""Tab completion. The script is made once from the table of commands, so a Tab starts nothing."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

    from chelate.cli.commands import Commands


def register(commands: Commands) -> None:
    parser = commands.add("completion", completion, root=False, json=False)
    parser.add_argument("shell", choices=("bash", "zsh"), help="the shell that will load it")
    parser.set_defaults(parser=commands.parser)


def completion(arguments: Namespace) -> None:
    """Print a script that makes Tab complete commands, options, skills and paths."""
    import shtab

    from chelate.plan.discovery import listing

    _offer_values(arguments.parser, [skill["name"] for skill in listing(None)])
    print(shtab.complete(arguments.parser, arguments.shell))


def _offer_values(parser: ArgumentParser, skills: list[str]) -> None:
    import shtab

    paths = {"PATH": shtab.FILE, "FILE": shtab.FILE, "DIR": shtab.DIRECTORY}
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for command in action.choices.values():
                _offer_values(command, skills)
        elif action.metavar == "SKILL":
            action.choices = skills
        elif action.metavar in paths:
            vars(action)["complete"] = paths[str(action.metavar)]
