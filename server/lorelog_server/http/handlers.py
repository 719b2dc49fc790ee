"""Serves a `Route`: credential first, then the request, then the operation."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from litestar import Request
from litestar.handlers import HTTPRouteHandler
from litestar.response.base import ASGIResponse
from litestar.types import ASGIApp, Receive, Scope, Send

from lorelog_schemas.api.wire import encode
from lorelog_schemas.errors import Rejected
from lorelog_schemas.jsontext import parse_json
from lorelog_server.access.caller import Caller
from lorelog_server.access.credentials import authenticate, count_request
from lorelog_server.errors import TooLarge
from lorelog_server.http.problems import to_problem
from lorelog_server.http.query import query_fields
from lorelog_server.http.route import Route, Streamed
from lorelog_server.requests import to_request
from lorelog_server.services import Services

Http = Request[Any, Any, Any]
_PRIVATE = {"cache-control": "no-store", "x-content-type-options": "nosniff"}


def services_of(scope: Scope) -> Services:
    services: Services = scope["litestar_app"].state.services
    return services


def handler_for(route: Route) -> HTTPRouteHandler:
    async def handle(request: Http) -> ASGIApp:
        services = services_of(request.scope)
        return await respond(route, services, await _caller(route, services, request), request)

    return HTTPRouteHandler(route.path, http_method=route.method, status_code=200, opt={"route": route})(handle)


async def respond(route: Route, services: Services, caller: Caller, http: Http) -> ASGIApp:
    arguments = await _arguments(route, http)
    result = await route.operation(services, caller, *arguments)
    if isinstance(result, Streamed):
        return _streaming(result, route.produces)
    return ASGIResponse(body=encode(result), media_type=route.produces, headers=_PRIVATE)


async def read_body(http: Http, limit: int) -> bytes:
    too_large = TooLarge(f"The body of this call may have at most {limit:,} bytes.")
    if int(http.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    while True:
        message = await http.receive()
        if message["type"] != "http.request":
            raise Rejected("the connection closed before the body had arrived")
        body += message["body"]
        if len(body) > limit:
            raise too_large
        if not message["more_body"]:
            return bytes(body)


async def _caller(route: Route, services: Services, http: Http) -> Caller:
    authorization = http.headers.get("authorization")
    if route.query_credential is None or authorization or not (ticket := http.query_params.get("ticket")):
        return await authenticate(services, authorization)
    caller = await route.query_credential(services, ticket)
    count_request(services, caller.credential, caller.user_id)
    return caller


async def _arguments(route: Route, http: Http) -> tuple[Any, ...]:
    fields = query_fields(http.scope["query_string"], route.request_type)
    if route.takes_json:
        return (to_request(await _json_fields(route, http, fields), route.request_type),)
    fields |= {name: value for header, name in route.headers.items() if (value := http.headers.get(header))}
    request = to_request(fields, route.request_type, from_text=True)
    if route.takes_bytes:
        return request, await read_body(http, route.max_body)
    if http.headers.get("content-length", "0") != "0" or "transfer-encoding" in http.headers:
        raise Rejected("this call takes its parameters in the query, and no body")
    return (request,)


async def _json_fields(route: Route, http: Http, query: dict[str, Any]) -> Any:
    """`user_id` may be in the query, as it is for a GET."""
    if misplaced := query.keys() - {"user_id"}:
        raise Rejected(f"`{min(misplaced)}` belongs in the JSON body")
    body = await read_body(http, route.max_body)
    fields = parse_json(body) if body else {}
    if not isinstance(fields, dict):
        return fields
    if query.keys() & fields.keys() and query["user_id"] != fields["user_id"]:
        raise Rejected("`user_id` differs between the query and the body")
    return fields | query


def _streaming(result: Streamed, media_type: str) -> ASGIApp:
    headers = {"content-type": media_type, **_PRIVATE, **result.headers}

    async def stream(_: Scope, receive: Receive, send: Send) -> None:
        encoded = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
        await send({"type": "http.response.start", "status": 200, "headers": encoded})
        tasks = asyncio.create_task(_send_all(result.chunks, send)), asyncio.create_task(_disconnect(receive))
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        if not tasks[0].cancelled() and isinstance(error := tasks[0].exception(), Exception):
            # The status has left. Returning without the last chunk breaks the connection, which tells the client.
            to_problem(error)

    return stream


async def _send_all(chunks: AsyncGenerator[bytes, None], send: Send) -> None:
    async with aclosing(chunks):
        async for chunk in chunks:
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
    await send({"type": "http.response.body", "body": b"", "more_body": False})


async def _disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
