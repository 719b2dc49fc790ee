"""Whose memory a request to /mcp is about. That is the credential's or the configuration's to say, never a model's."""

from typing import NamedTuple

from litestar.types import Scope

from lorelog_schemas.api.wire import Request
from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import Id, Label
from lorelog_server.access.caller import Caller
from lorelog_server.http.query import query_fields
from lorelog_server.requests import to_request
from lorelog_server.services import Services

_HEADERS = {b"lorelog-user-id": "user_id", b"lorelog-scope": "scope"}


class Configuration(Request, kw_only=True):
    user_id: Id | None = None
    scope: Label | None = None


class Binding(NamedTuple):
    services: Services
    caller: Caller
    user_id: str | None
    scope: str | None


def bind(services: Services, caller: Caller, scope: Scope) -> Binding:
    fields = query_fields(scope["query_string"], Configuration)
    for header, value in scope["headers"]:
        if name := _HEADERS.get(header):
            text = value.decode(errors="surrogateescape")  # `to_request` refuses what is not UTF-8.
            if fields.setdefault(name, text) != text:
                raise Rejected(f"`{name}` is given twice, with different values")
    configured = to_request(fields, Configuration, from_text=True)
    return Binding(services, caller, configured.user_id or caller.user_id, configured.scope)
