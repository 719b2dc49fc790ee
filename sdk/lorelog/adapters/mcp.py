"""The MCP server. The API serves it at /mcp, and `lorelog mcp` on standard input and output."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

from lorelog.client import Client
from lorelog.tools import INSTRUCTIONS, TOOLS, Tool, bound, failure
from lorelog_schemas.errors import LorelogError

try:
    from mcp import MCPError, types
    from mcp.server.context import ServerRequestContext
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server
except ImportError as error:
    raise ImportError("MCP needs the `mcp` extra: pip install 'lorelog[mcp]'") from error

Context = ServerRequestContext[Any, Any]


def create_server(run: Callable[[Context, Tool, object], Awaitable[str]]) -> Server[Any]:
    """`run` carries out a tool with the model's arguments. The model sees the message of a `LorelogError`."""
    described = [_describe(tool) for tool in TOOLS.values()]

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=described)

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        if (tool := TOOLS.get(params.name)) is None:
            raise MCPError(types.INVALID_PARAMS, f"There is no such tool. There are: {', '.join(TOOLS)}.")
        try:
            answer = await run(context, tool, params.arguments or {})
        except LorelogError as error:
            return types.CallToolResult(content=[types.TextContent(text=failure(error))], is_error=True)
        return types.CallToolResult(content=[types.TextContent(text=answer)], structured_content=json.loads(answer))

    server: Server[Any] = Server(
        "lorelog",
        version=version("lorelog"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        get_tool_input_schema=lambda _: None,  # No argument is mirrored in a header; this saves a listing each call.
    )
    server.middleware.clear()  # The default is tracing.
    return server


def serve_stdio(client: Client, user_id: str | None = None, scope: str | None = None) -> None:
    """Serves one user's memory until standard input ends."""
    client = bound(client, user_id)
    server = create_server(lambda _, tool, arguments: asyncio.to_thread(tool.run, client, arguments, scope))

    async def serve() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    asyncio.run(serve())


def _describe(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=tool.read_only, destructive_hint=tool.call == "forget", open_world_hint=False
    )
    return types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema, annotations=hints)
