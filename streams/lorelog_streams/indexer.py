"""Vectors and keywords for what is pending. The index role, `flush` and `reindex` all do it here."""

import asyncio
from collections.abc import Callable, Sequence
from datetime import datetime

import numpy as np

from lorelog_schemas.entries import Entry, make_entry
from lorelog_schemas.errors import Unavailable
from lorelog_schemas.events import Event
from lorelog_schemas.searchable import embedded_text
from lorelog_schemas.settings import Settings
from lorelog_sinks.encoder import Encoder
from lorelog_sinks.indexes import Indexes, require_generation
from lorelog_sinks.metrics import pipeline as metrics
from lorelog_sinks.postgres import embedding_queue as queue
from lorelog_sinks.postgres.database import Connection, Database
from lorelog_sinks.postgres.generations import Generation, State
from lorelog_sinks.postgres.locks import Lock, try_lock
from lorelog_sinks.vectors.interface import Key, Vectors

_TENANTS_AT_ONCE = 8  # Most of a small tenant's turn is spent waiting for the store.
_BATCHES_A_TURN = 4  # A backlog pays for that wait less often, and still lets others have their turn.
_CHUNK = 500  # texts that are embedded while the store takes the previous ones
_CHARACTERS_A_TURN = 16 << 20  # Very long texts end a turn early, so that memory stays bounded.


class Indexer:
    """Tenants take turns, so that one's backfill cannot starve another. Any number of processes may share the work."""

    def __init__(
        self, settings: Settings, database: Database, indexes: Indexes, progress: Callable[[int], None] = lambda _: None
    ) -> None:
        self._turn_size = settings.index_batch_size * _BATCHES_A_TURN
        self._database = database
        self._indexes = indexes
        self._progress = progress
        self._seats = asyncio.Semaphore(_TENANTS_AT_ONCE)
        self._encoding = asyncio.Lock()

    async def drain(self, state: State = "active") -> int:
        """Returns once all that is pending now can be found. The result counts what this process embedded."""
        async with self._database.writer() as db:
            now = await queue.database_time(db)
        embedded = 0
        while (count := await self.round(state, now)) is not None:
            embedded += count
            if not count:
                await asyncio.sleep(0.1)  # Another process has the turn.
        return embedded

    async def round(self, state: State, queued_by: datetime, full: int | None = None) -> int | None:
        """One turn for each tenant that is due, or None if none is. One tenant's failure does not stop the others."""
        async with self._database.writer() as db:
            tenants = await queue.due_tenants(db, state, queued_by, full)
        if not tenants:
            return None
        results = await asyncio.gather(*(self._turn(state, tenant) for tenant in tenants), return_exceptions=True)
        failures = [result for result in results if isinstance(result, BaseException)]
        if failures:
            raise min(failures, key=lambda failure: isinstance(failure, Unavailable))
        return sum(result for result in results if isinstance(result, int))

    async def _turn(self, state: State, tenant: int) -> int:
        # A session lock and no transaction: a long one would keep PostgreSQL from pruning what ingest updates.
        async with self._seats, self._database.session() as db:
            if not await try_lock(db, Lock.VECTORS, tenant):
                return 0
            generation = await require_generation(db, state)
            work = await queue.oldest_work(db, state, tenant, self._turn_size)
            with metrics.INDEX_SECONDS.time():
                entries, taken = await self._write(db, generation, tenant, work)
            await queue.mark_done(db, generation, tenant, work[:taken], entries)
        metrics.EMBEDDINGS.inc(len(entries))
        return len(entries)

    async def _write(
        self, db: Connection, generation: Generation, tenant: int, work: Sequence[queue.Work]
    ) -> tuple[dict[Key, Entry], int]:
        """Stores the vectors. Returns the keyword entries, and how much of the work they cover."""
        store, encoder = self._indexes.store(generation), await self._indexes.encoder(generation)
        known: dict[str, Vectors] = {}
        entries: dict[Key, Entry] = {}
        writing: asyncio.Task[None] | None = None
        taken = held = 0
        try:
            while taken < len(work) and held < _CHARACTERS_A_TURN:
                events, count = await queue.load_events(db, tenant, work[taken : taken + _CHUNK])
                taken += count
                if not events:
                    continue
                texts = list(map(embedded_text, events.values()))
                held += sum(map(len, texts))
                vectors, entered = await asyncio.gather(
                    self._embed(encoder, texts, known), asyncio.to_thread(_make_entries, events)
                )
                entries |= entered
                if writing:
                    await writing
                await queue.database_time(db)  # Fails if the lock is lost, and so an erasure may have passed us.
                writing = asyncio.create_task(store.write(tenant, list(events), vectors))
                self._progress(len(events))
        finally:
            if writing:
                await writing  # No write may outlive the lock.
        if entries:
            await store.settle(tenant)
        return entries, taken

    async def _embed(self, encoder: Encoder, texts: list[str], known: dict[str, Vectors]) -> Vectors:
        if new := list(dict.fromkeys(text for text in texts if text not in known)):
            async with self._encoding:
                known.update(zip(new, await asyncio.to_thread(encoder.encode, new), strict=True))
        return np.stack([known[text] for text in texts])


def _make_entries(events: dict[Key, Event]) -> dict[Key, Entry]:
    return {key: make_entry(key.seq, event) for key, event in events.items()}
