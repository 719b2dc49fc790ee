"""Killed, stopped and frozen servers."""

import asyncio
from contextlib import suppress

import pytest

from lorelog_cli.launcher import weaviate as weaviate_server
from lorelog_schemas.errors import Halt, Unavailable
from lorelog_schemas.settings import Settings
from tests.support.servers import frozen, private_servers
from tests.vectors.samples import DIMENSIONS, created, found, keys_of, opened, random_vectors

SERVER = {"weaviate": "weaviate", "pgvector": "postgres"}
HANG_SECONDS = 14  # Only tells a call that ends from one that hangs.


@pytest.fixture(scope="module")
def own():
    with private_servers(SERVER.values()) as servers:
        yield servers


@pytest.fixture
def own_settings(own, tmp_path):
    return Settings.load(own.variables | {"LORELOG_HOME": str(tmp_path)})


async def retried(call):
    async with asyncio.timeout(60):
        while True:
            with suppress(Unavailable):
                return await call()
            await asyncio.sleep(0.1)


async def assert_unavailable(call):
    with pytest.raises(Unavailable):
        await asyncio.wait_for(call, HANG_SECONDS)


async def test_vectors_outlive_kill_9(own, own_settings):
    settled, queued = keys_of(1, 1500), keys_of(2, 1500)
    async with created(own_settings, "weaviate") as store:
        await store.write(1, settled, random_vectors(1500))
        await store.settle(1)
        await store.delete(1, settled[:10])
        own.stop("weaviate", kill=True)
        await asyncio.to_thread(own.start, "weaviate")
        assert await retried(lambda: found(store, 1, [1])) == set(settled[10:])

        await store.write(1, queued, random_vectors(1500, seed=1))
        own.stop("weaviate", kill=True)
        await asyncio.to_thread(own.start, "weaviate")
        await retried(lambda: store.settle(1))
        assert await retried(lambda: found(store, 1, [1, 2])) == set(settled[10:] + queued)


@pytest.mark.parametrize("kind", SERVER)
async def test_an_outage_is_reported_and_then_over(own, own_settings, kind):
    keys, vectors = keys_of(1, 5), random_vectors(5)
    async with created(own_settings, kind, "outage") as store:
        await store.write(1, keys, vectors)
        await store.settle(1)
        assert await found(store, 1, [1]) == set(keys)
        with frozen(own.pid(SERVER[kind])):
            await asyncio.gather(*(assert_unavailable(found(store, 1, [1])) for _ in range(8)))
        assert await retried(lambda: found(store, 1, [1])) == set(keys)

        await asyncio.to_thread(own.stop, SERVER[kind])
        async with opened(own_settings, kind, "outage") as latecomer:
            for each in store, latecomer:
                await assert_unavailable(found(each, 1, [1]))
                await assert_unavailable(each.write(1, keys, vectors))
                await assert_unavailable(each.settle(1))
                await assert_unavailable(each.delete_users(1, [1]))
                await assert_unavailable(each.delete_tenant(1))
                await assert_unavailable(each.create(DIMENSIONS))
            # Searching all through the start shows that a half-started server never passes for an empty one.
            starting = asyncio.create_task(asyncio.to_thread(own.start, SERVER[kind]))
            for each in store, latecomer:
                assert await retried(lambda each=each: found(each, 1, [1])) == set(keys)
            await starting
            await retried(lambda: latecomer.write(2, keys, vectors))


async def test_weaviate_without_async_indexing_is_refused(monkeypatch, tmp_path):
    monkeypatch.setitem(weaviate_server.SETTINGS, "ASYNC_INDEXING", "false")
    with private_servers("weaviate") as servers:
        async with opened(Settings.load(servers.variables | {"LORELOG_HOME": str(tmp_path)}), "weaviate") as store:
            with pytest.raises(Halt, match="ASYNC_INDEXING=true"):
                await store.create(DIMENSIONS)
