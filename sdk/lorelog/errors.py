"""What a call can raise. Each is a `LorelogError`: `Rejected` if the caller is at fault, `Unavailable` if not."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import msgspec

from lorelog_schemas.api.events import Outcome
from lorelog_schemas.api.wire import Problem, decoder
from lorelog_schemas.errors import LorelogError, Rejected, Unavailable


class CallError(LorelogError):
    """A call that failed. After a write, `events` are those not confirmed, with their ids: write them again."""

    def __init__(self, detail: str, status: int | None = None, retry_after: float | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.status = status
        self.retry_after = retry_after
        self.events: Sequence[dict[str, Any]] = ()


class BadRequest(CallError, Rejected):
    """400, or any 4xx that has no class of its own."""


class Unauthenticated(CallError, Rejected):
    """401: the credential is unknown, revoked or expired."""


class Forbidden(CallError, Rejected):
    """403: the policy refuses this to the credential."""


class NotFound(CallError, Rejected):
    """404."""


class Conflict(CallError, Rejected):
    """409."""


class Gone(CallError, Rejected):
    """410: the cursor is of no more use. Drop what is cached, and start again."""


class TooLarge(CallError, Rejected):
    """413."""


class TooManyRequests(CallError, Unavailable):
    """429: the credential is past its rate."""


class ServerError(CallError, Unavailable):
    """5xx, or an answer that is not Lorelog's."""


class Unreachable(CallError, Unavailable):
    """No whole answer came. The call may have been carried out all the same."""


class NotStored(Rejected):
    """Some events were rejected, in conflict or erased. `outcomes` has one for each event; the others were taken."""

    def __init__(self, detail: str, outcomes: Sequence[Outcome] = ()) -> None:
        super().__init__(detail)
        self.outcomes = outcomes


_BY_STATUS: dict[int, type[CallError]] = {
    401: Unauthenticated,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    410: Gone,
    413: TooLarge,
    429: TooManyRequests,
}


def from_response(response: httpx.Response) -> CallError:
    """The error for a response that has been read."""
    status = response.status_code
    kind = _BY_STATUS.get(status, BadRequest if response.is_client_error else ServerError)
    try:
        detail = decoder(Problem).decode(response.content).detail
    except (msgspec.DecodeError, UnicodeDecodeError):  # A proxy answered.
        detail = f"{place(response.url)} answered {status} {response.reason_phrase}."
    return kind(detail, status, _seconds(response.headers.get("retry-after", "")))


def from_driver(error: httpx.RequestError) -> Unreachable:
    return Unreachable(f"No answer from {place(error.request.url)}: {str(error) or type(error).__name__}")


def place(url: httpx.URL) -> str:
    """Without the query, which names users."""
    return f"{url.scheme}://{url.netloc.decode()}{url.path}"


def _seconds(retry_after: str) -> float | None:
    if retry_after.isdecimal():
        return float(retry_after)
    with suppress(ValueError, TypeError):
        return max(0, (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds())
    return None
