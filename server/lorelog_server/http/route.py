"""How a feature declares that an operation is served over HTTP."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, Literal, get_type_hints

from lorelog_schemas.api.wire import Request
from lorelog_server.access.caller import Caller
from lorelog_server.services import Services

MAX_BODY = 1024 * 1024


@dataclass
class Streamed:
    """A response that is sent while it is made. Authorise before returning it, and not inside `chunks`."""

    chunks: AsyncGenerator[bytes, None]
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Route:
    """`operation(services, caller, request)` is typed, and its docstring is the route's description.

    The request is a POST's JSON body, and otherwise the query. An operation with a fourth parameter, `body: bytes`,
    gets the body as it is and its request from the query.
    """

    method: Literal["GET", "POST", "DELETE"]
    path: str
    operation: Callable[..., Awaitable[Any]]
    _: KW_ONLY
    max_body: int = MAX_BODY
    accepts: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # a raw body's JSON Schema by media type
    produces: str = "application/json"
    headers: Mapping[str, str] = field(default_factory=dict)  # request headers that override a field, by header
    # For browsers that cannot send a header: reads the query's `ticket`, which the request type must have too.
    query_credential: Callable[[Services, str], Awaitable[Caller]] | None = None

    @cached_property
    def request_type(self) -> type[Request]:
        kind: type[Request] = get_type_hints(self.operation)["request"]
        if not issubclass(kind, Request):
            raise TypeError(f"{kind.__name__} must be a Request, so that unknown fields are refused")
        return kind

    @cached_property
    def response_type(self) -> Any:
        return get_type_hints(self.operation)["return"]

    @cached_property
    def takes_bytes(self) -> bool:
        return "body" in get_type_hints(self.operation)

    @property
    def takes_json(self) -> bool:
        return self.method == "POST" and not self.takes_bytes
