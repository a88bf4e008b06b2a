"""Serves the page. It runs code, so it is on loopback, needs a token, and knows one origin."""

import logging
import secrets
import socket
from functools import partial
from pathlib import Path

import uvicorn
from anyio import to_thread
from pydantic import ValidationError
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from chelate.agent.client import Client
from chelate.errors import ChelateError, EngineError
from chelate.workbench.libraries import library_routes
from chelate.workbench.operations import operations_of

# Vue compiles the page's own templates, which needs `unsafe-eval`. No inline script runs.
_POLICY = (
    "default-src 'none'; script-src 'self' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; "
    "connect-src 'self'; font-src 'self'; img-src data:; media-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Referrer-Policy": "no-referrer",
    "X-DNS-Prefetch-Control": "off",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Workbench:
    def __init__(self, client: Client, listener: socket.socket) -> None:
        self._listener = listener
        self._port = listener.getsockname()[1]
        self._operations = operations_of(client)
        self._token = secrets.token_urlsafe(32)
        self._tickets: set[str] = set()
        routes = [
            Route("/enter", self._enter, methods=["POST"]),
            Route("/api/{name}", self._perform, methods=["POST"]),
            *library_routes(),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ]
        guard = Middleware(BaseHTTPMiddleware, self._guard)
        self.app = Starlette(routes=routes, middleware=[guard])

    def address(self, *, once: bool = False) -> str:
        """Other users can read a browser's command line, so the address for that works `once`."""
        key = secrets.token_urlsafe(32) if once else self._token
        if once:
            self._tickets.add(key)
        return f"http://127.0.0.1:{self._port}/#token={key}"

    def serve(self) -> None:
        # Stopping cuts the page's waiting requests short, which uvicorn would report as errors.
        config = uvicorn.Config(self.app, log_level="critical", timeout_graceful_shutdown=1)
        uvicorn.Server(config).run([self._listener])

    async def _guard(self, request: Request, proceed: RequestResponseEndpoint) -> Response:
        host = request.headers.get("host", "")
        # Any port, since a tunnel may arrive on another one.
        is_local = host.partition(":")[0] in ("127.0.0.1", "localhost")
        if not is_local or request.headers.get("origin") not in (None, f"http://{host}"):
            return _answer({"error": "The workbench answers only its own page."}, 403)
        response = await proceed(request)
        response.headers.update(_HEADERS)
        return response

    async def _enter(self, request: Request) -> Response:
        key = _key_of(request)
        if key not in self._tickets and not self._admits(key):
            return _unauthorised()
        self._tickets.discard(key)
        return _answer(self._token)

    async def _perform(self, request: Request) -> Response:
        if not self._admits(_key_of(request)):
            return _unauthorised()
        operation = self._operations.get(name := request.path_params["name"])
        if operation is None:
            return _answer({"error": f"There is no operation named {name[:80]}."}, 404)
        try:
            call = partial(operation, **await request.json())
        except (ValueError, TypeError):
            return _answer({"error": "The body must be a JSON object."}, 400)
        try:
            return _answer(await to_thread.run_sync(call, abandon_on_cancel=True))
        except EngineError as problem:
            return _answer({"error": str(problem)}, 503)
        except (ChelateError, ValidationError, OSError) as problem:
            return _answer({"error": str(problem)}, 400)
        except Exception as fault:
            logging.getLogger(__name__).exception("%s failed", name)
            return _answer({"error": f"{type(fault).__name__}: {fault}"}, 500)

    def _admits(self, key: str) -> bool:
        return secrets.compare_digest(key.encode(), self._token.encode())


def _key_of(request: Request) -> str:
    """Not from a cookie, which a browser would also send to every other port of this host."""
    return request.headers.get("authorization", "").removeprefix("Bearer ")


def _unauthorised() -> Response:
    return _answer({"error": "Open the address that `chelate workbench` printed."}, 401)


def _answer(content: object, status: int = 200) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), status, media_type="application/json")
