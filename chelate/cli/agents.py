"""The commands for agents' sessions."""

from __future__ import annotations

import os

from chelate.cli.terminal import print_json, print_table
from chelate.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

    from chelate.cli.commands import Commands


def register(commands: Commands) -> None:
    parser = commands.add("mcp", mcp, json=False)
    parser.add_argument("--session", metavar="NAME", help="open this session, or go back to it")
    parser.add_argument("--http", action="store_true", help="serve on loopback, with a token")
    parser.add_argument("--port", type=int, default=8765, help="for --http (default: 8765)")
    parser = commands.add("sessions", sessions)
    parser.add_argument("--close", metavar="NAME", help="end this session's kernel and shell")


def mcp(arguments: Namespace) -> None:
    """Serve a notebook, a shell, an editor and the gates to an agent, over MCP on stdio."""
    from chelate.agent.client import Client
    from chelate.agent.http import serve_http
    from chelate.agent.server import serve_stdio

    if arguments.http:
        serve_http(Client(arguments.root, arguments.session or "http"), arguments.port)
    else:
        serve_stdio(Client(arguments.root, arguments.session))


def sessions(arguments: Namespace) -> None:
    """List the agents' sessions with their kernels' memory, or close one."""
    from chelate.service.client import Connection
    from chelate.workspace.layout import typed_path

    root = arguments.root and str(typed_path(arguments.root))
    with Connection() as connection:
        if not connection.is_running():
            if arguments.close:
                raise UsageError("There are no sessions: the service is not running.")
            found = []
        elif arguments.close:
            found = [connection.call("session_close", {"session": arguments.close, "root": root})]
        else:
            found = [s for s in connection.call("session_list") if root in (None, s["root"])]
    if arguments.json:
        print_json({"closed" if arguments.close else "sessions": found})
    elif arguments.close:
        print(f"Closed {arguments.close}.")
    elif not found:
        print("There are no sessions.")
    else:
        rows = [
            (
                s["name"],
                s["kernel_state"],
                f"{s['memory_bytes'] / 1e6:.0f} MB",
                f"{s['idle_seconds'] // 60} min",
                os.path.join(s["root"], s["notebook"]),
            )
            for s in found
        ]
        print_table([("SESSION", "KERNEL", "MEMORY", "IDLE", "NOTEBOOK"), *rows])
