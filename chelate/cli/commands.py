"""The table of commands. argparse loads in a tenth of the time that typer or cyclopts take."""

from __future__ import annotations

import argparse

from chelate.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

    Handler = Callable[[argparse.Namespace], int | None]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


class Commands:
    def __init__(self, description: str, version: str) -> None:
        self.parser = _Parser(prog="chelate", description=description, allow_abbrev=False)
        self.parser.add_argument("--version", action="version", version=f"chelate {version}")
        self._commands = self.parser.add_subparsers(metavar="COMMAND", title="commands")
        self.parsers = self._commands.choices

    def add(
        self, name: str, handler: Handler, *, root: bool = True, json: bool = True
    ) -> argparse.ArgumentParser:
        """The handler's docstring is the command's help, and it returns the exit status."""
        text = handler.__doc__ or ""
        summary = text.partition("\n")[0]
        parser = self._commands.add_parser(name, help=summary, description=text, allow_abbrev=False)
        parser.set_defaults(handler=handler)
        if root:
            parser.add_argument(
                "--root", metavar="DIR", help="the workspace (default: the nearest)"
            )
        if json:
            parser.add_argument("--json", action="store_true", help="print one JSON document")
        return parser

    def parse(self, argv: list[str]) -> argparse.Namespace:
        for word in argv:
            if word.encode(errors="ignore").decode() != word:
                raise UsageError(f"{word!r} is not UTF-8. Retype it, or rename the file.")
        asks_for_help = argv[:1] in ([], ["help"])
        arguments = self.parser.parse_args([*argv[1:], "--help"] if asks_for_help else argv)
        if not hasattr(arguments, "handler"):
            self.parser.error("name a command")
        return arguments
