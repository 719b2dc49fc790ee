"""The blocking and the async way to send what a call asks for, and the descriptor that gives each call both."""

import asyncio
import copy
import inspect
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator, Mapping
from contextlib import aclosing, asynccontextmanager, closing, contextmanager
from functools import wraps
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

import httpx

from lorelog.encoding import to_query
from lorelog.errors import from_driver
from lorelog.exchange import Answer, Attempt, Caller, Steps, persist
from lorelog_schemas.errors import Halt, Rejected
from lorelog_schemas.settings import Section, Settings

P = ParamSpec("P")
T = TypeVar("T")
H = TypeVar("H", httpx.Client, httpx.AsyncClient)

_CONNECT_SECONDS = 5


class ClientSettings(Section, frozen=True, kw_only=True):
    api_key: str = ""
    # For `lorelog mcp` and Hermes Agent, which have no code to say it in:
    user_id: str | None = None
    scope: str | None = None


class _Connection(Caller, Generic[H]):
    _driver: type[H]

    def __init__(
        self,
        url: str | None = None,
        api_key: str | Callable[[], str | Awaitable[str]] | None = None,
        *,
        user_id: str | None = None,
        timeout: float = 30,
        retries: int = 3,
        http: H | None = None,
    ) -> None:
        """`url` and `api_key` default to LORELOG_API_URL and LORELOG_API_KEY, or else to LORELOG_HOME/env.

        `api_key` is any credential, or a function that is asked for the current one before each request. `user_id` is
        for the calls that name none. `http` is for certificates and proxies of your own, and stays yours to close.
        """
        self.url = _base_url(Settings.load().require("api_url") if url is None else url)
        self._credential = _configured_key() if api_key is None else api_key
        self.user_id = user_id
        self.timeout = timeout
        self.retries = retries
        self._owns_http = http is None
        self._http: H = http or self._driver()

    def for_user(self, user_id: str) -> Self:
        """A client on the same connections whose calls are about this user."""
        if user_id is None or user_id == "":  # With an admin's key, no user would mean the whole tenant.
            raise Rejected("`user_id` is missing")
        bound = copy.copy(self)
        bound.user_id, bound._owns_http = user_id, False
        return bound

    def _secret(self) -> str | Awaitable[str]:
        return self._credential() if callable(self._credential) else self._credential

    def _request(self, attempt: Attempt, secret: object) -> httpx.Request:
        # The driver's own complaint about a header would quote the secret.
        if not (isinstance(secret, str) and (secret := secret.strip()) and secret.isascii() and secret.isprintable()):
            raise Rejected("the credential must be one line of ASCII text")
        seconds = attempt.timeout or self.timeout
        try:
            return self._http.build_request(
                attempt.method,
                self.url + attempt.path,
                params=attempt.query,
                content=attempt.body,
                headers={"authorization": f"Bearer {secret}", **attempt.headers},
                timeout=httpx.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS)),
            )
        except httpx.InvalidURL as error:
            raise Rejected(f"the parameters do not fit in a URL: {error}") from None

    def _opening(
        self, path: str, query: Mapping[str, Any], headers: Mapping[str, str] | None, timeout: float | None
    ) -> Steps[httpx.Response]:
        attempt = Attempt("GET", path, to_query(query), None, headers or {}, timeout, streamed=True)
        return persist(attempt, self.retries, repeatable=True)


class Blocking(_Connection[httpx.Client]):
    _driver = httpx.Client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._owns_http:
            self._http.close()

    @contextmanager
    def stream(
        self,
        path: str,
        query: Mapping[str, Any],
        *,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Iterator[Iterator[bytes]]:
        """The body of a GET as it arrives. `timeout` is the longest silence; a broken stream raises `Unreachable`."""
        with closing(self._run(self._opening(path, query, headers, timeout))) as response:
            yield _pieces(response)

    def _run(self, steps: Steps[T]) -> T:
        try:
            attempt = next(steps)
            while True:
                attempt = steps.send(self._send(attempt))
        except StopIteration as done:
            result: T = done.value
            return result

    def _send(self, attempt: Attempt) -> Answer:
        if attempt.delay:
            time.sleep(attempt.delay)
        try:
            response = self._http.send(self._request(attempt, self._secret()), stream=attempt.streamed)
            if not response.is_success:
                response.read()
        except httpx.RequestError as error:
            return error
        return response


class Awaiting(_Connection[httpx.AsyncClient]):
    _driver = httpx.AsyncClient

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        if self._owns_http:
            await self._http.aclose()

    @asynccontextmanager
    async def stream(
        self,
        path: str,
        query: Mapping[str, Any],
        *,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        """The body of a GET as it arrives. `timeout` is the longest silence; a broken stream raises `Unreachable`."""
        async with aclosing(await self._run(self._opening(path, query, headers, timeout))) as response:
            yield _async_pieces(response)

    async def _run(self, steps: Steps[T]) -> T:
        try:
            attempt = next(steps)
            while True:
                attempt = steps.send(await self._send(attempt))
        except StopIteration as done:
            result: T = done.value
            return result

    async def _send(self, attempt: Attempt) -> Answer:
        if attempt.delay:
            await asyncio.sleep(attempt.delay)
        if inspect.isawaitable(secret := self._secret()):
            secret = await secret
        try:
            response = await self._http.send(self._request(attempt, secret), stream=attempt.streamed)
            if not response.is_success:
                await response.aread()
        except httpx.RequestError as error:
            return error
        return response


class call(Generic[P, T]):
    """Makes a method that returns `Steps` a plain method of `Client`, and a coroutine of `AsyncClient`."""

    def __init__(self, plan: Callable[Concatenate[Any, P], Steps[T]]) -> None:
        @wraps(plan)
        def blocking(client: Blocking, /, *args: P.args, **options: P.kwargs) -> T:
            return client._run(plan(client, *args, **options))

        @wraps(plan)
        async def awaiting(client: Awaiting, /, *args: P.args, **options: P.kwargs) -> T:
            return await client._run(plan(client, *args, **options))

        self._blocking, self._awaiting = blocking, awaiting

    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    @overload
    def __get__(self, client: None, owner: type) -> Callable[..., Any]: ...
    def __get__(self, client: object, owner: type) -> Callable[..., Any]:
        function = self._awaiting if issubclass(owner, Awaiting) else self._blocking
        return function if client is None else MethodType(function, client)


def _pieces(response: httpx.Response) -> Iterator[bytes]:
    try:
        yield from response.iter_bytes()
    except httpx.RequestError as error:
        raise from_driver(error) from error


async def _async_pieces(response: httpx.Response) -> AsyncIterator[bytes]:
    try:
        async for piece in response.aiter_bytes():
            yield piece
    except httpx.RequestError as error:
        raise from_driver(error) from error


def _base_url(text: str) -> str:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.query or url.userinfo:
        raise Rejected("the API's address must look like https://HOST or http://HOST:PORT")
    return text.rstrip("/")


def _configured_key() -> str:
    if not (key := Settings.load().section(ClientSettings).api_key):
        raise Halt("LORELOG_API_KEY is not set. Set it, or pass `api_key`. `lorelog tenant create NAME` prints one.")
    return key
