"""The Model Context Protocol, at /mcp."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

from litestar import post
from litestar.types import ASGIApp, Receive, Scope, Send

from lorelog_server.access.credentials import authenticate
from lorelog_server.background import in_background
from lorelog_server.errors import Forbidden
from lorelog_server.http.handlers import Http, read_body, services_of
from lorelog_server.http.route import MAX_BODY
from lorelog_server.mcp.binding import bind
from lorelog_server.services import Services

if TYPE_CHECKING:
    from lorelog_server.mcp.tools import Endpoint


class OnDemand:
    """Importing the `mcp` package takes about a second, which only an API that is asked for MCP should spend."""

    def __init__(self) -> None:
        self._wanted = asyncio.Event()
        self._endpoint: asyncio.Future[Endpoint] = asyncio.Future()

    async def endpoint(self) -> "Endpoint":
        self._wanted.set()
        return await asyncio.shield(self._endpoint)

    async def run(self) -> None:
        await self._wanted.wait()
        endpoint: Endpoint = (await asyncio.to_thread(import_module, "lorelog_server.mcp.tools")).Endpoint()
        async with endpoint.running():
            self._endpoint.set_result(endpoint)
            await asyncio.Future()


@asynccontextmanager
async def lifespan(services: Services) -> AsyncIterator[None]:
    async with in_background(services.keep(OnDemand()).run()):
        yield


@post("/mcp")
async def mcp(request: Http) -> ASGIApp:
    _check_origin(request)
    services = services_of(request.scope)
    binding = bind(services, await authenticate(services, request.headers.get("authorization")), request.scope)
    unread: list[Any] = [{"type": "http.request", "body": await read_body(request, MAX_BODY), "more_body": False}]
    endpoint = await services.get(OnDemand).endpoint()

    async def respond(scope: Scope, receive: Receive, send: Send) -> None:
        async def receive_again() -> Any:
            return unread.pop() if unread else await receive()

        await endpoint.serve(binding, scope, receive_again, send)

    return respond


def _check_origin(request: Http) -> None:
    """The protocol requires it. Our own host is no exception, because a page that rebinds DNS would pass for it."""
    cors = request.app.cors_config
    if not all(cors and cors.is_origin_allowed(origin) for origin in request.headers.getall("origin", [])):
        raise Forbidden("This `Origin` may not use MCP. The operator can list it in LORELOG_API_CORS_ORIGINS.")


ROUTES = [mcp]
