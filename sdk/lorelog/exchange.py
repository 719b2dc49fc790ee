"""A call as a generator of the requests that it needs, so that blocking and async clients share all logic."""

import random
from collections.abc import Generator, Mapping
from typing import Any, NamedTuple, TypeVar

import httpx
import msgspec

from lorelog.encoding import to_json, to_query
from lorelog.errors import CallError, ServerError, from_driver, from_response, place
from lorelog_schemas.api.wire import decoder

T = TypeVar("T")

MAX_WAIT = 30  # seconds; a longer Retry-After is the caller's to wait out
_FIRST_WAIT = 0.2
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_PASSING = (502, 503, 504)
JSON = {"content-type": "application/json"}


class Attempt(NamedTuple):
    """A request, to be sent after `delay` seconds."""

    method: str
    path: str
    query: tuple[tuple[str, str], ...] = ()
    body: bytes | None = None
    headers: Mapping[str, str] = {}
    timeout: float | None = None  # in place of the client's
    streamed: bool = False
    delay: float = 0


Answer = httpx.Response | httpx.RequestError
Steps = Generator[Attempt, Answer, T]


class Caller:
    """What the calls know of their client."""

    user_id: str | None
    retries: int

    def _user(self, user_id: str | None) -> str | None:
        return self.user_id if user_id is None else user_id

    def _get(self, path: str, result: type[T], /, **fields: Any) -> Steps[T]:
        return self._exchange(Attempt("GET", path, to_query(fields)), result, repeatable=True)

    def _ask(self, path: str, result: type[T], /, **fields: Any) -> Steps[T]:
        """A POST that does no harm if it is carried out twice."""
        return self._exchange(Attempt("POST", path, (), to_json(fields), JSON), result, repeatable=True)

    def _change(self, path: str, result: type[T], /, **fields: Any) -> Steps[T]:
        """A POST that is sent again only if it certainly was not carried out."""
        return self._exchange(Attempt("POST", path, (), to_json(fields), JSON), result, repeatable=False)

    def _delete(self, path: str, result: type[T], /, **fields: Any) -> Steps[T]:
        return self._exchange(Attempt("DELETE", path, to_query(fields)), result, repeatable=False)

    def _exchange(self, attempt: Attempt, result: type[T], *, repeatable: bool) -> Steps[T]:
        response = yield from persist(attempt, self.retries, repeatable=repeatable)
        kind: Any = result
        try:
            value: T = decoder(kind).decode(response.content)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise ServerError(f"{place(response.url)} did not answer as Lorelog does: {error}", 200) from None
        return value


def persist(attempt: Attempt, retries: int, *, repeatable: bool) -> Steps[httpx.Response]:
    """Sends the very same request until it succeeds, or until trying again is useless or unsafe."""
    failures = 0
    while True:
        answer = yield attempt
        if isinstance(answer, httpx.Response):
            if answer.is_success:
                return answer
            error: CallError = from_response(answer)
            again = answer.status_code == 429 or (repeatable and answer.status_code in _PASSING)
        else:
            error = from_driver(answer)
            error.__cause__ = answer
            again = repeatable or isinstance(answer, _NEVER_SENT)
        if not again or failures >= retries or (error.retry_after or 0) > MAX_WAIT:
            raise error
        attempt = attempt._replace(delay=(error.retry_after or 0) + backoff(failures))
        failures += 1


def backoff(failures: int) -> float:
    """Seconds to wait. They are spread out, so that clients that failed together do not return together."""
    return min(_FIRST_WAIT * 2.0 ** min(failures, 10), MAX_WAIT) * random.uniform(0.5, 1)
