"""What every vector store promises, on the real servers."""

import asyncio
import itertools
import subprocess
import sys

import numpy as np
import pytest

from lorelog_schemas.errors import Halt, Rejected, Unavailable
from lorelog_schemas.settings import Settings
from lorelog_sinks.vectors import open_store
from lorelog_sinks.vectors.interface import Key
from tests.vectors.samples import DIMENSIONS, created, found, keys_of, new_name, opened, random_vectors

UID = 2**62 + 12345
TENANTS = itertools.count(1, 2)


@pytest.fixture(scope="module", params=["weaviate", "pgvector"])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
async def store(store_settings, kind):
    async with created(store_settings, kind) as store:
        yield store


@pytest.fixture
def tenant():
    """Unused so far, as is the next number."""
    return next(TENANTS)


async def put(store, tenant, keys, seed=0):
    vectors = random_vectors(len(keys), seed)
    await store.write(tenant, keys, vectors)
    await store.settle(tenant)
    return vectors


async def test_indexes_are_listed_until_they_are_dropped(store, store_settings, kind):
    async with created(store_settings, kind, name := new_name()):
        assert name in await store.index_names()
    assert name not in await store.index_names()


async def test_hits_come_nearest_first_with_their_cosines(store, tenant):
    keys = keys_of(UID, 300)
    vectors = await put(store, tenant, keys)
    cosines = vectors @ vectors[7]
    nearest = np.argsort(-cosines)[:25]
    hits = await store.search(tenant, [UID], vectors[7], 25)
    assert hits[0].key == keys[7]
    assert [hit.cosine for hit in hits] == pytest.approx(cosines[nearest], abs=0.002)
    assert [hit.cosine for hit in hits] == pytest.approx([cosines[hit.key.seq - 1] for hit in hits], abs=0.002)


async def test_a_search_among_keys_applies_them_before_the_limit(store, tenant):
    keys = keys_of(UID, 1000) + keys_of(UID + 1, 1000)
    vectors = await put(store, tenant, keys)
    allowed = [*keys[1:1000:2], *keys[1000::2], keys[1], *keys_of(5, 2000)]
    cosines = np.sort(np.concatenate([vectors[1:1000:2], vectors[1000::2]]) @ vectors[0])[::-1]
    hits = await store.search_among(tenant, allowed, vectors[0], 10)
    assert {hit.key for hit in hits} <= set(allowed)
    assert [hit.cosine for hit in hits] == pytest.approx(cosines[:10], abs=0.002)
    assert await store.search_among(tenant, [], vectors[0], 10) == []
    assert await store.search_among(tenant + 1, allowed, vectors[0], 10) == []


async def test_uids_are_exact_and_keys_survive_whole(store, tenant):
    uids = [1, 11, 256, 2**53, 2**53 + 1, 2**63 - 2, 2**63 - 1]
    keys = {uid: {Key(uid, 0), Key(uid, 1), Key(uid, 2**63 - 1)} for uid in uids}
    await put(store, tenant, list(set().union(*keys.values())))
    for uid in uids:
        assert await found(store, tenant, [uid]) == keys[uid]
    assert await found(store, tenant, [1, 2**53, 999]) == keys[1] | keys[2**53]
    assert await found(store, tenant, []) == set()
    assert await found(store, tenant, uids, limit=0) == set()
    assert len(await found(store, tenant, uids, limit=10**6)) == 21


async def test_tenants_with_the_same_uid_stay_apart(store, tenant):
    await asyncio.gather(put(store, tenant, keys_of(UID, 3)), put(store, tenant + 1, keys_of(UID, 5, start=3)))
    assert await found(store, tenant, [UID]) == set(keys_of(UID, 3))
    await store.delete(tenant, [Key(UID, 3)])
    await store.delete_users(tenant, [UID])
    await store.delete_tenant(tenant)
    assert await found(store, tenant + 1, [UID]) == set(keys_of(UID, 5, start=3))


async def test_an_unknown_tenant_is_empty(store, tenant):
    await store.write(tenant, [], random_vectors(0))
    await store.settle(tenant)
    await store.delete(tenant, keys_of(UID, 2))
    await store.delete_users(tenant, [UID])
    await store.delete_tenant(tenant)
    assert await found(store, tenant, [UID]) == set()
    assert await store.count(tenant) == 0


async def test_the_last_write_of_a_key_wins(store, tenant):
    key = Key(UID, 1)
    await put(store, tenant, [key])
    vectors = await put(store, tenant, [key, key], seed=1)
    [hit] = await store.search(tenant, [UID], vectors[1], 10)
    assert hit.cosine == pytest.approx(1, abs=0.002)
    assert await store.count(tenant) == 1


async def test_first_writes_may_race(store, tenant):
    await asyncio.gather(*(put(store, tenant, keys_of(uid, 5)) for uid in range(1, 7)))
    assert len(await found(store, tenant, range(1, 7))) == 30


async def test_deletes_remove_only_what_they_name(store, tenant):
    await put(store, tenant, keys_of(UID, 700) + keys_of(UID + 1, 2))
    await store.delete(tenant, [])
    await store.delete_users(tenant, [])
    await store.delete(tenant, [*keys_of(UID, 698), Key(5, 5)])
    assert await found(store, tenant, [UID, UID + 1]) == set(keys_of(UID, 2, start=699) + keys_of(UID + 1, 2))


async def test_a_deleted_tenant_starts_empty(store, tenant):
    await put(store, tenant, keys_of(UID, 5))
    await store.delete_tenant(tenant)
    assert await store.count(tenant) == 0
    await put(store, tenant, [Key(UID, 9)])
    assert await found(store, tenant, [UID]) == {Key(UID, 9)}


async def test_a_small_user_is_found_beside_a_large_one_who_can_be_erased(store, tenant):
    small = keys_of(UID + 1, 20)
    await put(store, tenant, keys_of(UID, 10_100) + small)
    assert await found(store, tenant, [UID + 1], limit=50) == set(small)
    await store.delete_users(tenant, [UID])
    assert await store.count(tenant) == 20
    assert await found(store, tenant, [UID, UID + 1]) == set(small)


@pytest.mark.parametrize("factor", [np.nan, np.inf, 0, 3])
async def test_only_unit_vectors_are_accepted(store, tenant, factor):
    vectors = random_vectors(2)
    vectors[1] *= factor
    with pytest.raises(Rejected):
        await store.write(tenant, keys_of(UID, 2), vectors)
    with pytest.raises(Rejected):
        await store.search(tenant, [UID], vectors[1], 1)
    assert await store.count(tenant) == 0


async def test_a_refused_vector_fails_the_write(store, tenant):
    await put(store, tenant, keys_of(UID, 2))
    with pytest.raises(Unavailable, match="refused"):
        await store.write(tenant, [Key(UID, 3)], np.array([[0.6, 0.8]], np.float32))


async def test_creating_is_repeatable_but_keeps_the_dimensions(store_settings, kind):
    name = new_name()
    async with opened(store_settings, kind, name) as one, opened(store_settings, kind, name) as other:
        await asyncio.gather(one.create(DIMENSIONS), other.create(DIMENSIONS))
        await one.write(1, keys_of(UID, 2), random_vectors(2))
        await other.create(DIMENSIONS)
        assert await other.count(1) == 2
        with pytest.raises(Halt, match="dimensions"):
            await other.create(DIMENSIONS + 1)
        await one.drop()
        await other.drop()


async def test_a_lost_index_is_not_mistaken_for_an_empty_one(store_settings, kind):
    async with created(store_settings, kind) as store:
        await store.write(1, keys_of(UID, 2), random_vectors(2))
        await store.drop()
        for call in (
            lambda: found(store, 1, [UID]),
            lambda: store.count(1),
            lambda: store.write(1, keys_of(UID, 2), random_vectors(2)),
            lambda: store.settle(1),
            lambda: store.delete(1, keys_of(UID, 1)),
            lambda: store.delete_users(1, [UID]),
            lambda: store.delete_tenant(1),
        ):
            with pytest.raises(Unavailable, match="lorelog reindex"):
                await call()


@pytest.mark.parametrize("name", ["", "Upper", "a b", 'a"b', "1a", "a" * 49])
def test_names_are_plain_identifiers(store_settings, name):
    with pytest.raises(Halt, match="cannot name"):
        open_store(store_settings, "pgvector", name)


def test_only_the_driver_in_use_is_imported():
    script = (
        "import sys; from lorelog_schemas.settings import Settings; from lorelog_sinks.vectors import open_store;"
        "open_store(Settings(), 'pgvector', 'a'); print('grpc' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


_WITHOUT_CLIENT = """
import asyncio, sys
import numpy as np
from lorelog_schemas.settings import Settings
from lorelog_sinks.vectors import open_store

async def main(name, tenant, dimensions):
    store = open_store(Settings.load(), "weaviate", name)
    await store.delete_users(int(tenant), [2])
    hits = await store.search(int(tenant), [1, 2], np.eye(int(dimensions), dtype="f")[0], 9)
    print(len(hits), "weaviate" in sys.modules)
    await store.settle(int(tenant))
    print(await store.count(int(tenant)), "weaviate" in sys.modules)
    await store.close()

asyncio.run(main(*sys.argv[1:]))
"""


async def test_weaviates_client_is_imported_only_when_it_is_needed(store_settings, tenant):
    async with created(store_settings, "weaviate", name := new_name()) as store:
        await put(store, tenant, [*keys_of(1, 3), *keys_of(2, 2)])
        command = [sys.executable, "-c", _WITHOUT_CLIENT, name, str(tenant), str(DIMENSIONS)]
        done = await asyncio.to_thread(
            subprocess.run, command, env=store_settings.variables, capture_output=True, text=True
        )
    assert (done.stdout.splitlines(), done.stderr) == (["3 False", "3 True"], "")


@pytest.mark.parametrize("url", ["host:8080", "ftp://host", "http://", "http://host:port", "http://host:50051"])
def test_a_bad_weaviate_url_is_named(url):
    with pytest.raises(Halt, match="LORELOG_WEAVIATE_URL must be like"):
        open_store(Settings(weaviate_url=url), "weaviate", "any")
