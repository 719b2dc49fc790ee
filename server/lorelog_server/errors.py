"""Refusals that have an HTTP status of their own. Any other `Rejected` is a 400."""

from http import HTTPStatus

from lorelog_schemas.errors import Rejected


class Refusal(Rejected):
    status: HTTPStatus


class Unauthenticated(Refusal):
    status = HTTPStatus.UNAUTHORIZED


class Forbidden(Refusal):
    status = HTTPStatus.FORBIDDEN


class NotFound(Refusal):
    status = HTTPStatus.NOT_FOUND


class Conflict(Refusal):
    status = HTTPStatus.CONFLICT


class Gone(Refusal):
    status = HTTPStatus.GONE


class TooLarge(Refusal):
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE


class TooManyRequests(Refusal):
    status = HTTPStatus.TOO_MANY_REQUESTS
