"""One endpoint's connections. The guard sees the very address that each socket is about to connect to."""

import asyncio
import socket
from functools import partial
from typing import Any

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from lorelog_schemas.errors import Rejected, Unavailable
from lorelog_sinks.webhooks.formats import Message, Reply
from lorelog_sinks.webhooks.guard import Guard
from lorelog_sinks.webhooks.settings import WebhookSettings

_HEADERS = {"content-type": "application/json", "user-agent": "Lorelog", "accept-encoding": "identity"}
_MOST_REDIRECTS = 3
_MOST_BYTES = 16_384  # of an answer


class _Refused(OSError):
    """An OSError, so that the name's other addresses are tried."""


class Poster:
    def __init__(self, options: WebhookSettings, guard: Guard) -> None:
        self._options = options
        self._guard = guard
        self._sessions: dict[str, aiohttp.ClientSession] = {}

    async def post(self, url: str, message: Message) -> Reply:
        """Raises `Unavailable`, in words that are fit for the tenant's log, if there is no answer."""
        try:
            async with asyncio.timeout(self._options.webhook_timeout):
                return await self._follow(self._guard.check_url(url), message)
        except Rejected as error:
            raise Unavailable(f"refused: {error}") from None
        except TimeoutError:
            raise Unavailable("no answer in time") from None
        except aiohttp.ClientSSLError:
            raise Unavailable("TLS failed, or the certificate is not trusted") from None
        except aiohttp.ClientConnectorDNSError:
            raise Unavailable("the host name is not known") from None
        except aiohttp.ClientConnectorError as error:
            refused = isinstance(error.os_error, _Refused)
            raise Unavailable(f"refused: {error.os_error}" if refused else "could not connect") from None
        except (aiohttp.ClientError, HttpProcessingError, OSError, ValueError):
            raise Unavailable("the connection broke, or the answer is not HTTP") from None

    async def aclose(self) -> None:
        for session in self._sessions.values():
            await session.close()

    async def _follow(self, url: URL, message: Message) -> Reply:
        redirects = _MOST_REDIRECTS if self._options.webhook_follow_redirects else 0
        while True:
            session = self._session(url.scheme)
            async with session.post(url, data=message.body, headers=message.headers, allow_redirects=False) as answer:
                # The other redirects ask for a GET, which would lose the message and look like a success.
                if not (redirects and answer.status in (307, 308) and "location" in answer.headers):
                    return Reply(answer.status, answer.headers.get("retry-after"), await _beginning(answer))
                url, redirects = self._guard.check_url(str(url.join(URL(answer.headers["location"])))), redirects - 1

    def _session(self, scheme: str) -> aiohttp.ClientSession:
        if scheme not in self._sessions:
            connector = aiohttp.TCPConnector(socket_factory=partial(self._socket, scheme == "https"))
            self._sessions[scheme] = aiohttp.ClientSession(
                connector=connector, headers=_HEADERS, cookie_jar=aiohttp.DummyCookieJar(), auto_decompress=False
            )
        return self._sessions[scheme]

    def _socket(self, secure: bool, info: tuple[Any, ...]) -> socket.socket:
        family, kind, protocol, _, (address, *_) = info
        try:
            self._guard.check_address(address, secure=secure)
        except Rejected as error:
            raise _Refused(str(error)) from None
        return socket.socket(family, kind, protocol)


async def _beginning(answer: aiohttp.ClientResponse) -> bytes:
    try:
        return await answer.content.readexactly(_MOST_BYTES)
    except asyncio.IncompleteReadError as shorter:
        return shorter.partial
