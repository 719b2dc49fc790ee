"""Errors as RFC 9457 problem documents."""

import logging
from http import HTTPStatus
from typing import Any

from litestar import Request, Response
from litestar.exceptions import HTTPException

from lorelog_schemas.api.wire import Problem, encode
from lorelog_schemas.errors import LorelogError, Rejected
from lorelog_schemas.jsontext import scrub
from lorelog_server.errors import Refusal

MEDIA_TYPE = "application/problem+json"
_MAX_DETAIL = 1000  # A message may quote the name of an unknown field.
_HEADERS = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.TOO_MANY_REQUESTS: {"Retry-After": "1"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "2"},
}
log = logging.getLogger(__name__)


def to_problem(error: Exception) -> Problem:
    """What the caller may know of any error. The rest is logged."""
    if isinstance(error, Rejected):
        status, detail = error.status if isinstance(error, Refusal) else HTTPStatus.BAD_REQUEST, str(error)
    elif isinstance(error, LorelogError):
        log.warning("%s", error)
        status, detail = HTTPStatus.SERVICE_UNAVAILABLE, without_detail(str(error))
    elif isinstance(error, HTTPException) and error.status_code < HTTPStatus.INTERNAL_SERVER_ERROR:
        status, detail = HTTPStatus(error.status_code), error.detail
    else:
        log.error("a request failed unexpectedly", exc_info=error)
        status, detail = HTTPStatus.INTERNAL_SERVER_ERROR, "The request failed. The server's log says where."
    return Problem("about:blank", status.phrase, status.value, scrub(detail[:_MAX_DETAIL]))


def without_detail(outage: str) -> str:
    """What follows the colon is the driver's own account, with addresses and role names."""
    return outage.partition(": ")[0]


def problem_response(_: Request[Any, Any, Any], error: Exception) -> Response[bytes]:
    problem = to_problem(error)
    headers = _HEADERS.get(HTTPStatus(problem.status)) or getattr(error, "headers", None)
    return Response(encode(problem), status_code=problem.status, media_type=MEDIA_TYPE, headers=headers)
