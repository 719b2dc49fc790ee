"""Connections to Weaviate, with bounded calls and translated errors.

The client manages schemas. Objects and searches go through its gRPC stubs on a channel of our own, because its
methods retry for a minute, log the objects that fail, and take longer to unpack a result than Weaviate to find it.
"""

import asyncio
import os
import ssl
import threading
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import grpc  # type: ignore[import-untyped, unused-ignore]
import httpx

from lorelog_schemas.errors import Halt, Unavailable
from lorelog_schemas.settings import Settings
from lorelog_sinks.vectors.rules import CHANGE_SECONDS
from lorelog_sinks.vectors.weaviate_messages import weaviate_pb2_grpc

if TYPE_CHECKING:
    from weaviate import WeaviateAsyncClient

_CONNECT_SECONDS = 5
_CHANNEL_OPTIONS = (
    # By default a channel waits up to two minutes before it tries a server again.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.min_reconnect_backoff_ms", _CONNECT_SECONDS * 1000),  # in fact the time-out of one attempt
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    # Notices a host that vanished without closing the connection.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.enable_http_proxy", 0),  # as the client does
)
_importing = threading.Lock()  # Two overlapping `catch_warnings` would silence warnings for good.


class Link:
    def __init__(self, settings: Settings) -> None:
        self._url, self._grpc_port = settings.require("weaviate_url"), settings.weaviate_grpc_port
        self._host, self._secure = _place(self._url, self._grpc_port)
        self._key = settings.weaviate_api_key
        self._headers = (("authorization", f"Bearer {self._key}"),) if self._key else ()
        self._channel: Any = None
        self._stub: Any = None
        self._client: WeaviateAsyncClient | None = None
        self._connecting = asyncio.Lock()

    async def call(self, method: str, request: Any, seconds: float = CHANGE_SECONDS) -> Any:
        """One gRPC call, without retries."""
        if self._stub is None:
            self._open_channel()
        try:
            return await getattr(self._stub, method)(request, metadata=self._headers, timeout=seconds)
        except grpc.aio.AioRpcError as error:
            raise failure(error.details() or error.code().name) from error

    @asynccontextmanager
    async def client(self) -> AsyncIterator["WeaviateAsyncClient"]:
        if self._client is None:
            await asyncio.to_thread(_import_client)
        from weaviate.exceptions import WeaviateBaseError

        try:
            async with asyncio.timeout(CHANGE_SECONDS):
                yield await self._connected_client()
        except (WeaviateBaseError, httpx.HTTPError, OSError) as error:
            raise failure(str(error) or type(error).__name__) from error

    async def close(self) -> None:
        channel, client = self._channel, self._client
        self._channel = self._stub = self._client = None
        if channel is not None:
            await channel.close()
        if client is not None:
            await client.close()

    def _open_channel(self) -> None:
        os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # as the client does
        target = f"[{self._host}]:{self._grpc_port}" if ":" in self._host else f"{self._host}:{self._grpc_port}"
        if self._secure:
            roots = "".join(map(ssl.DER_cert_to_PEM_cert, _trusted().get_ca_certs(binary_form=True))).encode()
            self._channel = grpc.aio.secure_channel(target, grpc.ssl_channel_credentials(roots), _CHANNEL_OPTIONS)
        else:
            self._channel = grpc.aio.insecure_channel(target, _CHANNEL_OPTIONS)
        self._stub = weaviate_pb2_grpc.WeaviateStub(self._channel)  # type: ignore[no-untyped-call, unused-ignore]

    async def _connected_client(self) -> "WeaviateAsyncClient":
        from weaviate import WeaviateAsyncClient
        from weaviate.classes.init import AdditionalConfig, Auth, Timeout
        from weaviate.connect import ConnectionParams

        if self._client is None:
            self._client = WeaviateAsyncClient(
                ConnectionParams.from_url(self._url, self._grpc_port),
                auth_client_secret=Auth.api_key(self._key) if self._key else None,
                additional_config=AdditionalConfig(timeout=Timeout(query=CHANGE_SECONDS, insert=CHANGE_SECONDS)),
                skip_init_checks=True,  # They ask the package index for the client's newest version.
            )
            if self._secure:  # Its own way to read SSL_CERT_FILE would also obey proxy variables.
                connection: Any = self._client._connection
                connection._make_client = lambda _: httpx.AsyncClient(
                    headers=connection._headers, verify=_trusted(), trust_env=False
                )
        async with asyncio.timeout(_CONNECT_SECONDS), self._connecting:
            await self._client.connect()
        return self._client


def _place(url: str, grpc_port: int) -> tuple[str, bool]:
    """The host, and whether it takes TLS."""
    with suppress(ValueError, KeyError):
        parts = urlsplit(url)
        usual = {"http": 80, "https": 443}[parts.scheme]
        if parts.hostname and (parts.port or usual) != grpc_port:
            return parts.hostname, parts.scheme == "https"
    raise Halt("LORELOG_WEAVIATE_URL must be like http://host:8080, on another port than LORELOG_WEAVIATE_GRPC_PORT.")


def _import_client() -> None:
    """It takes half a second, which searches and deletions are spared, and which must not stop the event loop."""
    # It imports authlib, which forces its deprecation warnings on every command's output.
    with _importing, warnings.catch_warnings(record=True):
        import_module("weaviate")


def _trusted() -> ssl.SSLContext:
    """The client and gRPC each bring public authorities of their own, and ignore the system's and SSL_CERT_FILE."""
    context = httpx.create_ssl_context(trust_env=False)
    context.load_default_certs()
    return context


def failure(detail: str) -> Unavailable:
    return Unavailable(f"Weaviate (LORELOG_WEAVIATE_URL, LORELOG_WEAVIATE_API_KEY) failed: {detail[:600]}")
