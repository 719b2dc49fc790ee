"""What only Weaviate has: states of tenants and shards, and two protocols under TLS."""

import asyncio
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

import pytest
from msgspec.structs import replace

from lorelog_schemas.errors import Unavailable
from lorelog_sinks.vectors.weaviate_link import Link
from tests.vectors.samples import DIMENSIONS, created, found, keys_of, new_name, opened, random_vectors

KEYS, VECTORS = keys_of(1, 3) + keys_of(2, 3), random_vectors(6)


@asynccontextmanager
async def filled(settings):
    """A store with one tenant, and its collection as an operator would reach it."""
    name = new_name()
    async with created(settings, "weaviate", name) as store, operator(settings) as client:
        await store.write(1, KEYS, VECTORS)
        await store.settle(1)
        yield store, client.collections.use(name.capitalize())


@asynccontextmanager
async def operator(settings):
    link = Link(settings)
    try:
        async with link.client() as client:
            pass
        yield client
    finally:
        await link.close()


@asynccontextmanager
async def behind_tls(host, port, context):
    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                writer.write(data)
        writer.close()

    async def relay(reader, writer):
        far_reader, far_writer = await asyncio.open_connection(host, port)
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    async with await asyncio.start_server(relay, "127.0.0.1", ssl=context) as server:
        yield server.sockets[0].getsockname()[1]


async def test_an_inactive_tenant_is_not_taken_for_an_empty_one(store_settings):
    async with filled(store_settings) as (store, collection):
        await collection.tenants.deactivate("1")
        await store.delete_users(1, [2])
        await collection.tenants.deactivate("1")
        assert await store.count(1) == 3
        await collection.tenants.deactivate("1")
        await store.write(1, KEYS[:4], VECTORS[:4])
        await store.settle(1)
        assert await found(store, 1, [1, 2]) == set(KEYS[:4])
        await collection.tenants.deactivate("1")
        await store.delete_tenant(1)
        assert await store.count(1) == 0


async def test_a_read_only_shard_answers_searches_and_fails_every_change(store_settings):
    async with filled(store_settings) as (store, collection):
        await collection.config.update_shards("READONLY", "1")
        for change in store.write(1, KEYS, VECTORS), store.settle(1), store.delete(1, KEYS), store.delete_users(1, [1]):
            with pytest.raises(Unavailable):
                await change
        assert await found(store, 1, [1, 2]) == set(KEYS)
        await collection.config.update_shards("READY", "1")
        await store.delete_users(1, [1])
        assert await found(store, 1, [1, 2]) == set(KEYS[3:])


async def test_both_protocols_trust_a_private_authority_only_when_told_to(store_settings, issued, monkeypatch):
    plain, http2 = urlsplit(store_settings.weaviate_url), issued.server_context()
    http2.set_alpn_protocols(["h2"])
    async with (
        behind_tls(plain.hostname, plain.port, issued.server_context()) as port,
        behind_tls(plain.hostname, store_settings.weaviate_grpc_port, http2) as grpc_port,
    ):
        settings = replace(store_settings, weaviate_url=f"https://127.0.0.1:{port}", weaviate_grpc_port=grpc_port)
        async with opened(settings, "weaviate") as store:
            for call in store.create(DIMENSIONS), store.count(1):
                with pytest.raises(Unavailable, match=r"Weaviate .* failed"):
                    await call
        monkeypatch.setenv("SSL_CERT_FILE", str(issued.authority))
        async with filled(settings) as (store, _):
            assert await found(store, 1, [1, 2]) == set(KEYS)
