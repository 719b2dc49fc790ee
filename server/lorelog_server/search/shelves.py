"""The corpora of recently searched people, kept in step with PostgreSQL and within a budget. None holds any text."""

import asyncio
import time
from collections import OrderedDict
from dataclasses import dataclass, field

from lorelog_schemas.entries import Entry, make_entry
from lorelog_schemas.events import Event
from lorelog_server.search.corpus import Corpus
from lorelog_sinks.postgres import search as stored
from lorelog_sinks.postgres.database import Connection, Database
from lorelog_sinks.postgres.embedding_queue import load_events
from lorelog_sinks.postgres.search import Mark, Standing
from lorelog_sinks.vectors.interface import Key, Vectors

IDLE_SECONDS = 900  # also how long the hashes and vectors of someone erased can stay in this process
_OVERHEAD = 4096  # the Python objects of a shelf
_EVENTS_AT_ONCE = 1000
_LOADS_AT_ONCE = 4  # Each holds a connection, and for a moment twice the memory of its result.


@dataclass(eq=False)
class Shelf:
    tenant: int
    corpus: Corpus
    marks: dict[int, Mark] = field(default_factory=dict)
    vectors: dict[Key, Vectors] = field(default_factory=dict)  # of memories that await the batch
    fingerprint: str = ""  # of the model that made them
    loading: asyncio.Lock = field(default_factory=asyncio.Lock)
    embedding: asyncio.Lock = field(default_factory=asyncio.Lock)
    used_at: float = 0
    counted: int = 0

    @property
    def nbytes(self) -> int:
        vector = next(iter(self.vectors.values()), None)
        return _OVERHEAD + self.corpus.nbytes + (0 if vector is None else len(self.vectors) * (vector.nbytes + 300))


class Shelves:
    def __init__(self, database: Database, budget: int) -> None:
        self._database = database
        self._budget = budget
        self._shelves: OrderedDict[tuple[int, tuple[int, ...]], Shelf] = OrderedDict()
        self._loads = asyncio.Semaphore(_LOADS_AT_ONCE)
        self.nbytes = 0

    async def current(self, tenant: int, uids: tuple[int, ...]) -> tuple[Shelf, Standing]:
        """The shelf's corpus holds every searchable memory of these UIDs that was committed before the call."""
        async with self._database.reader(tenant) as db:
            standing = await stored.read_standing(db, tenant, uids)
        shelf = self._shelves.get((tenant, uids)) or Shelf(tenant, Corpus.empty(uids))
        self._shelves[tenant, uids] = shelf
        self._shelves.move_to_end((tenant, uids))
        shelf.used_at = time.monotonic()
        try:
            if standing.marks != shelf.marks:
                async with shelf.loading, self._loads:
                    standing = await self._catch_up(shelf)
        finally:
            self.recount(shelf)
        return shelf, standing

    def recount(self, shelf: Shelf) -> None:
        """The last one used stays even if it is larger than the budget."""
        if self._shelves.get((shelf.tenant, shelf.corpus.uids)) is shelf:
            self.nbytes -= shelf.counted
            shelf.counted = shelf.nbytes
            self.nbytes += shelf.counted
        while self.nbytes > self._budget and len(self._shelves) > 1:
            self._drop_oldest()

    def drop_idle(self, now: float) -> None:
        while self._shelves and next(iter(self._shelves.values())).used_at < now - IDLE_SECONDS:
            self._drop_oldest()

    def _drop_oldest(self) -> None:
        self.nbytes -= self._shelves.popitem(last=False)[1].counted

    async def _catch_up(self, shelf: Shelf) -> Standing:
        tenant, corpus, marks = shelf.tenant, shelf.corpus, shelf.marks
        pages = []
        async with self._database.reader(tenant, snapshot=True) as db:
            standing = await stored.read_standing(db, tenant, corpus.uids)
            if not await _only_grew(db, tenant, marks, standing.marks):
                corpus, marks, shelf.vectors = Corpus.empty(corpus.uids), {}, {}
            for uid, mark in standing.marks.items():
                if mark != marks.get(uid):
                    after = marks[uid].seq if uid in marks else 0
                    entries = await _read_entries(db, tenant, uid, after, uid in standing.unembedded)
                    pages += [(uid, entry) for entry in entries]
        shelf.corpus = await asyncio.to_thread(corpus.extended, pages) if pages else corpus
        shelf.marks = standing.marks
        return standing


async def _only_grew(db: Connection, tenant: int, then: dict[int, Mark], now: dict[int, Mark]) -> bool:
    for uid, mark in then.items():
        if uid not in now or not (mark == now[uid] or await stored.only_grew(db, tenant, uid, mark, now[uid])):
            return False
    return True


async def _read_entries(db: Connection, tenant: int, uid: int, after: int, waiting: bool) -> list[Entry]:
    pages = [page async for page in stored.stored_entries(db, tenant, uid, after)]
    work = await stored.without_entry(db, tenant, uid, after) if waiting else []
    taken = 0
    while taken < len(work):
        events, count = await load_events(db, tenant, work[taken : taken + _EVENTS_AT_ONCE])
        taken += count
        if events:
            pages.append(await asyncio.to_thread(_page, events))
    return pages


def _page(events: dict[Key, Event]) -> Entry:
    entries = [make_entry(key.seq, event) for key, event in events.items()]
    return Entry(*map(b"".join, zip(*entries, strict=True)))
