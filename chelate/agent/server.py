"""The MCP server: a thin view of the sessions' operations, over stdio."""

import base64
import threading
from contextlib import suppress
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any

import anyio
import mcp_types as types
from anyio import from_thread, to_thread
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

import chelate
from chelate.agent.client import Client
from chelate.cancellation import Cancellation
from chelate.errors import ChelateError
from chelate.sessions.operations import OPERATIONS, Reply
from chelate.sessions.transcript import encodable

_INSTRUCTIONS = """\
You have a live notebook (nb_*), a persistent shell and a file editor in a research workspace.
Load data once, then edit and rerun cells; nb_context says where things stand. When the work is
right, nb_add_step makes the notebook a pipeline step, and pipeline_start runs it through the
gates. Mend what a FAIL names, and never weaken a check to get past it. End with finish."""
_PICTURES = 6
_PICTURE_BYTES = 3_700_000  # As base64, just under the 5 MB that models accept.
Context = ServerRequestContext[Any, Any]


@cache
def tools() -> dict[str, types.Tool]:
    return {
        operation.name: types.Tool(
            name=operation.name,
            description=operation.description,
            input_schema=_plain(operation.parameters.model_json_schema()),
            annotations=types.ToolAnnotations(read_only_hint=operation.read_only),
        )
        for operation in OPERATIONS.values()
        if operation.for_agents
    }


def make_server(client: Client) -> Server[Any]:
    async def list_tools(_: Context, __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(tools().values()))

    async def call_tool(
        context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if call.name not in tools():
            return _refusal(f"There is no tool named {call.name[:80]}.")
        # Over HTTP the protocol has no session id, so the address carries our own.
        session = context.request.query_params.get("session") if context.request else None
        steps, cancellation = count(1), Cancellation()

        def on_event(event: dict[str, Any]) -> None:
            words = (str(event[key]) for key in ("skill", "text") if event.get(key))
            if (message := ": ".join(words)) and not cancellation.requested:
                from_thread.run(context.session.report_progress, next(steps), None, message)

        work = partial(
            client.call, call.name, call.arguments or {}, on_event, cancellation, session
        )
        try:
            return _result(await to_thread.run_sync(work, abandon_on_cancel=True))
        except ChelateError as problem:
            return _refusal(str(problem))
        except anyio.get_cancelled_exc_class():
            cancellation.cancel()
            raise

    def start_service() -> None:
        with suppress(ChelateError):  # The first tool call meets the same problem.
            client.ask("ready", {})

    threading.Thread(target=start_service, daemon=True).start()
    return Server(
        "chelate",
        version=chelate.__version__,
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        get_tool_input_schema=lambda name: tools()[name].input_schema if name in tools() else None,
    )


def serve_stdio(client: Client) -> None:
    server = make_server(client)

    async def serve() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(serve)


def _result(reply: Reply) -> types.CallToolResult:
    content: list[types.ContentBlock] = [types.TextContent(text=reply.as_text())]
    for picture in reply.pictures()[:_PICTURES]:
        file = Path(picture.path)
        with suppress(OSError):  # The cell has been run again since.
            if picture.mime_type.endswith("xml") or file.stat().st_size > _PICTURE_BYTES:
                content.append(types.TextContent(text=f"Not shown, for its size or type: {file}"))
            else:
                data = base64.b64encode(file.read_bytes()).decode()
                content.append(types.ImageContent(data=data, mime_type=picture.mime_type))
    return types.CallToolResult(content=content, structured_content=reply.model_dump(mode="json"))


def _refusal(message: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=encodable(message))], is_error=True)


def _plain(schema: dict[str, Any]) -> dict[str, Any]:
    """Without titles, which cost tokens, and unions, which some models' tool formats refuse."""
    schema = {k: v for k, v in schema.items() if k != "title" and v is not None}
    if choices := schema.pop("anyOf", None):
        schema = _plain(choices[0]) | schema
    if "properties" in schema:
        schema["properties"] = {name: _plain(p) for name, p in schema["properties"].items()}
    return schema
