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
from lorelog_streams.sharing import FairLock

_FEW = 50  # texts
_FEW_AT_ONCE = 8  # tenants. Most of such a turn is spent waiting for the store.
_MANY_AT_ONCE = 4
_BATCHES_A_TURN = 4  # A backlog pays for that wait less often, and still lets others have their turn.
_CHUNK = 500  # texts that are embedded while the store takes the previous ones
_CHARACTERS_A_TURN = 16 << 20  # Very long texts end a turn early, so that memory stays bounded.


class _Lane:
    """Tenants get a seat in the order in which they ask."""

    def __init__(self, seats: int, turn_size: int) -> None:
        self.seats = asyncio.Semaphore(seats)
        self.turn_size = turn_size


class Indexer:
    """Any number of processes may share the work.

    Tenants take turns in three lanes: for a few texts, for part of a batch, and for more. The lanes get equal shares of
    the encoder, so a few new texts wait for one chunk however many backfills there are, and cannot starve those either.
    """

    def __init__(
        self, settings: Settings, database: Database, indexes: Indexes, progress: Callable[[int], None] = lambda _: None
    ) -> None:
        self._batch = settings.index_batch_size
        self._database = database
        self._indexes = indexes
        self._progress = progress
        self._few = _Lane(_FEW_AT_ONCE, _FEW)
        self._part = _Lane(_MANY_AT_ONCE, self._batch)
        self._backlogs = _Lane(_MANY_AT_ONCE, self._batch * _BATCHES_A_TURN)
        self._encoding = FairLock()

    async def drain(self, state: State = "active") -> int:
        """Returns once all that is pending now can be found. The result counts what this process embedded."""
        async with self._database.writer() as db:
            now = await queue.database_time(db)
        embedded = 0
        while (count := await self._round(state, now)) is not None:
            embedded += count
            if not count:
                await asyncio.sleep(0.1)  # Another process has the turn.
        return embedded

    async def _round(self, state: State, queued_by: datetime) -> int | None:
        """One turn for each tenant that is due, or None if none is. One tenant's failure does not stop the others."""
        async with self._database.writer() as db:
            tenants = await queue.due_tenants(db, state, queued_by, self._batch)
        if not tenants:
            return None
        results = await asyncio.gather(*(self.turn(state, due) for due in tenants), return_exceptions=True)
        failures = [result for result in results if isinstance(result, BaseException)]
        if failures:
            raise min(failures, key=lambda failure: isinstance(failure, Unavailable))
        return sum(result for result in results if isinstance(result, int))

    async def turn(self, state: State, due: queue.Due) -> int:
        """Waits in line, embeds the tenant's oldest work, and returns how much: 0 if another process is at it."""
        tenant, lane = due.tenant, self._lane(due.size)
        # A session lock and no transaction: a long one would keep PostgreSQL from pruning what ingest updates.
        async with lane.seats, self._database.session() as db:
            if not await try_lock(db, Lock.VECTORS, tenant):
                return 0
            generation = await require_generation(db, state)
            work = await queue.oldest_work(db, state, tenant, lane.turn_size)
            with metrics.INDEX_SECONDS.time():
                entries, taken = await self._write(db, lane, generation, tenant, work)
            await queue.mark_done(db, generation, tenant, work[:taken], entries)
        metrics.EMBEDDINGS.inc(len(entries))
        return len(entries)

    def _lane(self, size: int) -> _Lane:
        if size >= self._batch:
            return self._backlogs
        return self._few if size <= _FEW else self._part

    async def _write(
        self, db: Connection, lane: _Lane, generation: Generation, tenant: int, work: Sequence[queue.Work]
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
                    self._embed(lane, encoder, texts, known), asyncio.to_thread(_make_entries, events)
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

    async def _embed(self, lane: _Lane, encoder: Encoder, texts: list[str], known: dict[str, Vectors]) -> Vectors:
        if new := list(dict.fromkeys(text for text in texts if text not in known)):
            async with self._encoding.hold(lane, len(new)):
                known.update(zip(new, await asyncio.to_thread(encoder.encode, new), strict=True))
        return np.stack([known[text] for text in texts])


def _make_entries(events: dict[Key, Event]) -> dict[Key, Entry]:
    return {key: make_entry(key.seq, event) for key, event in events.items()}
