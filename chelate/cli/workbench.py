"""The command that serves the workbench."""

from __future__ import annotations

import os
import sys

from chelate.cli.terminal import print_json
from chelate.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

    from chelate.cli.commands import Commands

# The browser keeps a person's language and theme for each port.
_PORT = 8766


def register(commands: Commands) -> None:
    parser = commands.add("workbench", workbench)
    parser.add_argument("--session", metavar="NAME", help="by default, the one last in use")
    parser.add_argument("--port", type=int, help=f"default: {_PORT}, or else any free one")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def workbench(arguments: Namespace) -> None:
    """Open the page on which you watch and steer an agent's notebook, and decide on findings."""
    from contextlib import suppress
    from urllib.parse import quote

    from chelate.agent.client import Client
    from chelate.agent.http import listen
    from chelate.workbench.server import Workbench

    client = Client(arguments.root, by="person")
    client.ask("credentials", {})  # It starts the service, and refuses an agent.
    try:
        listener = listen(_PORT if arguments.port is None else arguments.port)
    except UsageError:
        if arguments.port is not None:
            raise
        listener = listen(0)
    page = Workbench(client, listener)
    session = f"&session={quote(arguments.session)}" if arguments.session else ""
    if arguments.json:
        print_json({"url": page.address() + session})
    else:
        print(f"The workbench is at {page.address()}{session}")
        print("Ctrl-C closes it. Sessions and runs go on.")
    sys.stdout.flush()
    if not arguments.no_browser:
        browse(page.address(once=True) + session)
    with suppress(KeyboardInterrupt):
        page.serve()


def browse(url: str) -> None:
    """Open it, if a person sits at a screen."""
    has_screen = sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if has_screen and sys.stdout.isatty():
        import webbrowser

        webbrowser.open(url)
