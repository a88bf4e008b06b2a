"""The MCP server over streamable HTTP. It runs code, so it is on loopback and needs a token."""

import os
import secrets
import socket
import sys

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from chelate.agent.client import Client
from chelate.agent.server import make_server
from chelate.errors import UsageError
from chelate.workspace.atomic import write_atomically
from chelate.workspace.layout import home


def serve_http(client: Client, port: int) -> None:
    # The token is kept, so that a client's configuration outlasts a restart.
    token_file = home() / "mcp-token"
    if not token_file.exists() or not token_file.read_text().strip():
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(token_file, secrets.token_urlsafe(32), mode=0o600)
    listener = listen(port)
    port = listener.getsockname()[1]
    # With no origin allowed, no web page can call it, not even one on this machine.
    guard = TransportSecuritySettings(allowed_hosts=["127.0.0.1:*", "localhost:*"])
    app = make_server(client).streamable_http_app(stateless_http=True, transport_security=guard)
    print(f"Serving MCP at http://127.0.0.1:{port}/mcp", file=sys.stderr)
    print(f"Its bearer token is in {token_file}", file=sys.stderr, flush=True)
    guarded = _requiring(token_file.read_text().strip(), app)
    config = uvicorn.Config(guarded, log_level="warning", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([listener])


def listen(port: int) -> socket.socket:
    """A socket on loopback. Port 0 takes a free one."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as problem:
        cause = os.strerror(problem.errno or 0) if isinstance(problem, OSError) else problem
        raise UsageError(f"Port {port} cannot be used: {cause}. Choose one with --port.") from None
    # asyncio sets this only on sockets of its own making. Without it a reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _requiring(token: str, app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            given = Headers(scope=scope).get("authorization", "")
            if not secrets.compare_digest(given.encode(), f"Bearer {token}".encode()):
                refusal = PlainTextResponse("Send `Authorization: Bearer TOKEN`.", 401)
                return await refusal(scope, receive, send)
        return await app(scope, receive, send)

    return guarded
