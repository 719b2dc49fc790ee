"""The vector store, and whether it holds what PostgreSQL says was indexed."""

from collections.abc import AsyncIterator, Sequence

import numpy as np

from lorelog_schemas.events import Tenant
from lorelog_sinks.doctor.findings import Finding, Patient, failed, ok, warning
from lorelog_sinks.indexes import Indexes, require_generation
from lorelog_sinks.postgres.generations import Generation, all_generations
from lorelog_sinks.postgres.installation import load_installation
from lorelog_sinks.postgres.locks import Lock
from lorelog_sinks.postgres.statements import load_statements
from lorelog_sinks.postgres.tenants import all_tenants
from lorelog_sinks.vectors.interface import Key, VectorStore
from lorelog_sinks.vectors.weaviate_link import Link
from lorelog_sinks.vectors.weaviate_schema import require_async_indexing

SQL = load_statements(__file__)
TESTED_WEAVIATE, LEAST_PGVECTOR = (1, 39), (0, 7)
_KEYS_AT_ONCE = 100
_REINDEX = "Run `lorelog reindex`."


async def server(patient: Patient) -> AsyncIterator[Finding]:
    if patient.settings.vector_store == "pgvector":
        async with patient.database.writer() as db:
            version = await db.fetchval(SQL["pgvector"])
        if version and _numbers(version) >= LEAST_PGVECTOR:
            yield ok(f"pgvector {version}")
        else:
            yield failed("pgvector 0.7 or later is missing", "Install it, and run `CREATE EXTENSION vector`.")
        return
    link = Link(patient.settings)
    try:
        async with link.client() as client:
            version = (await client.get_meta())["version"]
            await require_async_indexing(client)
    finally:
        await link.close()
    yield ok(f"Weaviate {version}")
    if _numbers(version) < TESTED_WEAVIATE:
        yield warning("Lorelog is tested on Weaviate 1.39, and this is older", "Upgrade it.")


async def index(patient: Patient) -> AsyncIterator[Finding]:
    indexes = Indexes(patient.settings, await load_installation(patient.database))
    async with patient.database.writer() as db:
        active = await require_generation(db)
        others = [generation for generation in await all_generations(db) if generation.state != "active"]
        running = await db.fetchval(SQL["is_locked"], Lock.REINDEX)
    if running:
        yield ok("a reindex is running")
        return
    if problem := indexes.mismatch(active):
        yield Finding("failed", problem)
    for generation in others:
        what = "was abandoned, and its queue still grows" if generation.state == "building" else "is no longer used"
        yield warning(f"index {generation.number} in {generation.store} {what}", f"{_REINDEX} It clears up.")


async def drift(patient: Patient) -> AsyncIterator[Finding]:
    """Searches, because a crash can leave an object that is counted and yet never found."""
    async with Indexes(patient.settings, await load_installation(patient.database)) as indexes:
        async with patient.database.writer() as db:
            generation, tenants = await require_generation(db), await all_tenants(db)
        store, searched, sound = indexes.store(generation), 0, True
        await store.count(0)  # A lost index shows even where there is nothing to search for.
        for tenant in tenants:
            count, finding = await _compare(patient, store, generation, tenant)
            searched += count
            if finding:
                sound = False
                yield finding
    if sound:
        yield ok(f"a search finds all {searched} sampled memories")


async def _compare(
    patient: Patient, store: VectorStore, generation: Generation, tenant: Tenant
) -> tuple[int, Finding | None]:
    async with patient.database.writer() as db:
        keys = [Key(*row) for row in await db.fetch(SQL["indexed"], tenant.id, patient.sample)]
        vectors = await store.count(tenant.id)  # Also wakes a shard that has not been used since a restart.
        unfound = await _unfound(store, tenant.id, keys, generation.dimensions)
        # Asked afterwards, so that what was written or forgotten meanwhile is not taken for drift.
        uids, seqs = [key.uid for key in unfound], [key.seq for key in unfound]
        [(missing, memories, erasing)] = await db.fetch(SQL["recheck"], tenant.id, uids, seqs, timeout=3600)
    if missing and not erasing:
        detail = f"`{tenant.name}`: a search misses {missing} of {len(keys)} sampled memories"
        return len(keys), failed(detail, _REINDEX)
    if vectors > memories and not erasing:
        return len(keys), warning(f"`{tenant.name}`: {vectors - memories} vectors have no row", _REINDEX)
    return len(keys), None


async def _unfound(store: VectorStore, tenant: int, keys: Sequence[Key], dimensions: int) -> set[Key]:
    """Any question will do when there is room for every candidate, so no model is loaded."""
    question, unfound = np.full(dimensions, dimensions**-0.5, np.float32), set(keys)
    for start in range(0, len(keys), _KEYS_AT_ONCE):
        some = keys[start : start + _KEYS_AT_ONCE]
        unfound -= {hit.key for hit in await store.search_among(tenant, some, question, len(some))}
    return unfound


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split(".")[:2] if part.isdigit())
