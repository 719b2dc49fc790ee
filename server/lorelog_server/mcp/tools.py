"""Carries out a tool with the very operation that serves its HTTP call, so policy and audit are the same."""

from contextlib import AbstractAsyncContextManager
from typing import Any

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from lorelog.adapters.mcp import Context, create_server
from lorelog.tools import Tool
from lorelog_schemas.errors import LorelogError, Rejected
from lorelog_server.features import all_routes
from lorelog_server.http.problems import to_problem
from lorelog_server.http.route import Route
from lorelog_server.mcp.binding import Binding
from lorelog_server.requests import to_request
from lorelog_server.writing import write_events

_NO_USER = (
    "No user is set. Connect with a user's token, or name the user in the MCP client's configuration: "
    "`/mcp?user_id=...`, or the header `Lorelog-User-Id`."
)


class Endpoint:
    """Keeps nothing between requests, so any replica can answer any of them."""

    def __init__(self) -> None:
        self._routes = {route.path: route for route in all_routes() if isinstance(route, Route)}
        self._manager = StreamableHTTPSessionManager(create_server(self._run), json_response=True, stateless=True)

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._manager.run()

    async def serve(self, binding: Binding, scope: Any, receive: Any, send: Any) -> None:
        await self._manager.handle_request({**scope, "lorelog": binding}, receive, send)

    async def _run(self, context: Context, tool: Tool, arguments: object) -> str:
        assert context.request is not None
        try:
            return tool.answer(await self._operate(context.request.scope["lorelog"], tool, arguments))
        except LorelogError as error:
            raise LorelogError(to_problem(error).detail) from None  # An outage's own message names servers.

    async def _operate(self, binding: Binding, tool: Tool, arguments: object) -> object:
        services, caller, user_id, scope = binding
        if user_id is None:
            raise Rejected(_NO_USER)
        fields = tool.request(arguments, user_id, scope)
        if tool.call == "write":
            return await write_events(services, caller, fields["events"], wait=True)
        route = self._routes[f"/v1/{tool.call}"]
        return await route.operation(services, caller, to_request(fields, route.request_type))
