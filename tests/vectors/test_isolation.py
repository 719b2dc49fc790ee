"""The stores themselves keep tenants apart: a query that forgets its filter gets nothing foreign."""

import asyncpg
import msgspec
import pytest
from weaviate.proto.v1 import search_get_pb2

from lorelog_schemas.errors import Halt, Unavailable
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.vectors import pgvector_store
from lorelog_sinks.vectors.weaviate_link import Link
from lorelog_sinks.vectors.weaviate_store import key_of
from tests.vectors.samples import DIMENSIONS, created, found, keys_of, new_name, opened, random_vectors

OURS, THEIRS = keys_of(7, 3), keys_of(7, 4, start=100)


async def fill(store):
    await store.write(1, OURS, random_vectors(len(OURS)))
    await store.write(11, THEIRS, random_vectors(len(THEIRS)))


async def test_pgvector_without_its_tenant_filters(store_settings, monkeypatch):
    for statement in "search", "count", "delete_users":
        assert "tenant = $1" in pgvector_store.SQL[statement]
        careless = pgvector_store.SQL[statement].replace("tenant = $1", "$1::int is not null")
        monkeypatch.setitem(pgvector_store.SQL, statement, careless)
    async with created(store_settings, "pgvector") as store:
        await fill(store)
        assert await found(store, 1, [7]) == set(OURS)
        assert await store.count(1) == len(OURS)
        await store.delete_users(1, [7])
        assert await found(store, 11, [7]) == set(THEIRS)


async def test_no_role_sees_vectors_without_naming_a_tenant(store_settings):
    name = new_name()
    async with created(store_settings, "pgvector", name) as store, Database(store_settings, "test") as database:
        await fill(store)
        for role in "database_reader_url", "database_url", "database_owner_url":
            async with database.session(role) as db:
                assert await db.fetch(f"select from vectors_{name}") == []
                await db.execute("begin; set local lorelog.tenant = 1; commit")  # which leaves '', not null
                assert await db.fetch(f"select from vectors_{name}") == []
        async with database.session("database_reader_url") as db:
            with pytest.raises(asyncpg.InsufficientPrivilegeError):
                await db.execute(f"delete from vectors_{name}")


async def test_weaviate_without_its_filters(store_settings):
    name, link = new_name(), Link(store_settings)
    async with created(store_settings, "weaviate", name) as store:
        await fill(store)
        request = search_get_pb2.SearchRequest(collection=name.capitalize(), limit=100, metadata={"uuid": True})
        with pytest.raises(Unavailable, match="without tenant"):
            await link.call("Search", request)
        request.tenant = "1"
        reply = await link.call("Search", request)
        assert {key_of(result.metadata.id_as_bytes) for result in reply.results} == set(OURS)
    await link.close()


async def test_weaviate_compresses_and_makes_no_tenant_unasked(store_settings):
    name, link = new_name(), Link(store_settings)
    async with created(store_settings, "weaviate", name) as store, link.client() as client:
        await fill(store)
        await store.settle(1)
        config = await client.collections.use(name.capitalize()).config.get()
        assert not config.multi_tenancy_config.auto_tenant_creation
        assert config.vector_config["default"].vector_index_config.quantizer.bits == 8
    await link.close()


async def test_a_wrong_weaviate_key_is_not_an_empty_result(store_settings):
    async with opened(msgspec.structs.replace(store_settings, weaviate_api_key="mistyped"), "weaviate") as store:
        with pytest.raises(Unavailable, match="LORELOG_WEAVIATE_API_KEY"):
            await found(store, 1, [7])
        with pytest.raises(Unavailable, match="LORELOG_WEAVIATE_API_KEY"):
            await store.create(DIMENSIONS)


async def test_a_database_without_the_extension_is_named(servers, store_settings):
    name = new_name()
    settings = type(store_settings).load(store_settings.variables | servers.create_database(name))
    try:
        superuser = await asyncpg.connect(servers.superuser_url, database=name)
        await superuser.execute("drop extension vector")
        await superuser.close()
        async with opened(settings, "pgvector") as store:
            with pytest.raises(Halt, match="CREATE EXTENSION vector"):
                await store.create(DIMENSIONS)
    finally:
        servers.drop_database(name)
