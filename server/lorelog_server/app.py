"""The web application."""

from litestar import Litestar, Response, get
from litestar.config.cors import CORSConfig
from litestar.datastructures import State

from lorelog_schemas.api.wire import encode
from lorelog_schemas.errors import Unavailable
from lorelog_server.features import all_routes
from lorelog_server.http.handlers import handler_for
from lorelog_server.http.openapi import openapi_document
from lorelog_server.http.problems import problem_response
from lorelog_server.http.route import Route
from lorelog_server.services import Services
from lorelog_server.settings import ApiSettings
from lorelog_sinks.health import Health

_MCP_HEADERS = "MCP-Protocol-Version", "Mcp-Method", "Mcp-Name", "Lorelog-User-Id", "Lorelog-Scope"


def create_app(services: Services, health: Health) -> Litestar:
    routes = all_routes()
    document = encode(openapi_document([route for route in routes if isinstance(route, Route)]))

    @get("/openapi.json")
    async def openapi() -> Response[bytes]:
        return Response(document, media_type="application/json")

    @get("/healthz")
    async def alive() -> dict[str, str]:
        return {"status": "ok"}

    @get("/readyz")
    async def ready() -> dict[str, str]:
        if health.problem:
            raise Unavailable(health.problem)
        return {"status": "ready"}

    origins = list(services.settings.section(ApiSettings).api_cors_origins)
    headers = ["Authorization", "Content-Type", "Last-Event-ID", *_MCP_HEADERS]
    cors = CORSConfig(allow_origins=origins, allow_headers=headers, expose_headers=["Retry-After"])
    return Litestar(
        [openapi, alive, ready, *(handler_for(route) if isinstance(route, Route) else route for route in routes)],
        state=State({"services": services}),
        exception_handlers={Exception: problem_response},
        cors_config=cors if origins else None,
        openapi_config=None,
        logging_config=None,
        debug=False,
    )
