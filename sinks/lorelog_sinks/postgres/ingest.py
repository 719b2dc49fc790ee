"""The transaction that gives each record of a batch exactly one outcome."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple, Protocol

from lorelog_schemas.errors import Unavailable
from lorelog_schemas.hashing import Hasher
from lorelog_schemas.records import Batch, Record
from lorelog_schemas.settings import Settings
from lorelog_schemas.sources.topics import readers
from lorelog_sinks.postgres import checkpoints, dead_letters, ledger
from lorelog_sinks.postgres.database import Connection, Database
from lorelog_sinks.postgres.directory import Directory
from lorelog_sinks.postgres.intake import Author, Candidate, Intake, Refusal
from lorelog_sinks.postgres.locks import Lock
from lorelog_sinks.postgres.people import Name, Person, Stale, create_people
from lorelog_sinks.postgres.rows import write_rows
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
_SLICE = 500  # records between two chances for the previous batch's transaction to go on
_SMALL = 200  # In a batch this small, looking ids up costs less than a failed attempt.
_PLAN_AFRESH = "set local plan_cache_mode = force_custom_plan"  # A plan kept from when the tables were tiny is slow.
_CONFLICT = "`event_id` was used before, for an event with other content"


class Recent(Protocol):
    """Digests of events that are certainly in the ledger, by key. Losing them costs only speed."""

    def get(self, key: bytes, /) -> bytes | None: ...
    def update(self, digests: dict[bytes, bytes], /) -> None: ...
    def clear(self) -> None: ...


class Prepared(NamedTuple):
    topic: str
    records: Sequence[Record]
    directory: Directory  # what they were checked against
    candidates: list[Candidate]
    refusals: list[Refusal]
    authors: list[Author]


class Written(NamedTuple):
    outcomes: Counter[str]  # stored, duplicate, dead_letter, erased
    refusals: list[Refusal]
    digests: dict[bytes, bytes]
    people: dict[Name, Person]


class Ingest:
    """`prepare` may run beside one `store` or `replay`. After `Unavailable`, call the same thing again."""

    def __init__(self, settings: Settings, database: Database, hasher: Hasher, recent: Recent | None = None) -> None:
        self._database = database
        self._hasher = hasher
        self.readers = readers(settings, hasher)  # by topic
        self._summarized = frozenset(settings.embed_action_types)
        self._recent: Recent = dict[bytes, bytes]() if recent is None else recent
        self._directory = Directory(database, hasher)
        self._look_first = False

    def forget(self, revision: int | None = None) -> None:
        """Drops all that is cached: a rewound or restored database may lack it."""
        self._directory = Directory(self._database, self._hasher, revision)
        self._recent.clear()

    async def prepare(self, topic: str, records: Sequence[Record]) -> Prepared:
        directory, intake = self._directory, Intake(self._hasher, self._summarized)
        for start in range(0, len(records), _SLICE):
            decoded = intake.decode(self.readers[topic], records[start : start + _SLICE])
            await directory.learn_tenants({event.tenant_id for _, event in decoded})
            intake.admit(decoded, directory.tenants)
            await asyncio.sleep(0)
        await directory.learn_months(set(intake.months))
        authors = [author for users in intake.authors.values() for author in users.values()]
        return Prepared(topic, records, directory, intake.candidates, intake.refusals, authors)

    async def store(self, source: int, batch: Batch, prepared: Prepared) -> tuple[int | None, Counter[str]]:
        """Stores the batch only if it starts at the checkpoint. Returns the checkpoint as it then is, and outcomes.

        That one rule covers new assignments, discarded fetches, former owners and commits of unknown outcome.
        """
        while True:
            prepared = await self._current(prepared)
            async with self._attempt():
                async with self._transaction(prepared) as db:
                    checkpoint = await checkpoints.lock_checkpoint(db, source, batch.partition)
                    if checkpoint is None or checkpoint.next != batch.start:
                        return (checkpoint.next if checkpoint else None), Counter()
                    written = await self._write(db, source, batch.partition, prepared)
                    # A rewind must not bring back dead letters that were since replayed, discarded or erased.
                    new = [refusal for refusal in written.refusals if refusal.record.offset >= checkpoint.furthest]
                    await dead_letters.keep(db, self._hasher, source, batch.partition, new)
                    await checkpoints.move_checkpoint(db, source, batch.partition, batch.end)
                self._remember(prepared, written)
                return batch.end, written.outcomes

    async def replay(self, topic: str, source: int, partition: int, ids: Sequence[int]) -> Counter[str]:
        """Gives dead letters of one partition another try, in their original positions."""
        while True:
            async with self._database.writer() as db:
                letters = await dead_letters.load_records(db, ids)
            prepared = await self.prepare(topic, letters)
            async with self._attempt():
                async with self._transaction(prepared) as db:
                    if await dead_letters.lock(db, ids) != len(letters):
                        raise Stale("A dead letter was removed meanwhile.")
                    written = await self._write(db, source, partition, prepared)
                    await dead_letters.keep(db, self._hasher, source, partition, written.refusals)
                    refused = {refusal.record.offset for refusal in written.refusals}
                    await dead_letters.discard(db, [letter.id for letter in letters if letter.offset not in refused])
                self._remember(prepared, written)
                return written.outcomes

    async def _current(self, prepared: Prepared) -> Prepared:
        if prepared.directory is self._directory:
            return prepared
        return await self.prepare(prepared.topic, prepared.records)

    @asynccontextmanager
    async def _attempt(self) -> AsyncIterator[None]:
        """Swallows the failures that the next attempt will not meet."""
        try:
            yield
        except ledger.Taken:
            self._look_first = True
        except Stale:
            self._directory.people.clear()
        except Unavailable:
            self.forget()
            raise

    @asynccontextmanager
    async def _transaction(self, prepared: Prepared) -> AsyncIterator[Connection]:
        async with self._database.transaction() as db:
            # An erasure takes this lock alone and raises the revision, so no tombstone can be missed.
            lock = f"select pg_advisory_xact_lock_shared({Lock.INGEST}, 0)"
            await db.execute(lock if len(prepared.records) < _SMALL else f"{_PLAN_AFRESH}; {lock}")
            if (revision := await db.fetchval(SQL["revision"])) != prepared.directory.revision:
                self.forget(revision)
                raise Stale("The revision has changed.")
            yield db

    async def _write(self, db: Connection, source: int, partition: int, prepared: Prepared) -> Written:
        directory = prepared.directory
        outcomes: Counter[str] = Counter()
        # Erased events go first: they must leave neither a dead letter nor a user behind.
        candidates, refusals, strangers = await _without_erased(db, prepared)
        outcomes["erased"] = len(prepared.records) - len(candidates) - len(refusals)

        fresh, digests = await self._first_of_each_id(db, candidates, refusals, outcomes)
        authors = Counter([candidate.author for candidate in fresh])
        people = await create_people(db, {author.name for author in authors} & strangers)
        people = {name: person for name, person in people.items() if name in strangers}
        if fresh:
            owners = {author: directory.people.get(author.name) or people[author.name] for author in authors}
            for author, person in owners.items():
                author.uid = person.uids[author.user_id]
            # Ids are claimed before persons are locked, by every worker, so no two wait for each other.
            await ledger.claim(db, source, partition, fresh)
            await write_rows(db, fresh, authors, owners, directory.tables)
        outcomes.update(stored=len(fresh), dead_letter=len(refusals))
        return Written(outcomes, refusals, digests, people)

    async def _first_of_each_id(
        self, db: Connection, candidates: list[Candidate], refusals: list[Refusal], outcomes: Counter[str]
    ) -> tuple[list[Candidate], dict[bytes, bytes]]:
        """Those to store, and the digests worth remembering. Counts the others, and adds conflicts to `refusals`."""
        recent = self._recent.get
        unseen = [c for c in candidates if recent(c.key) != c.digest]
        outcomes["duplicate"] = len(candidates) - len(unseen)
        known: dict[bytes, bytes | None] = {}
        if unseen and (self._look_first or len(unseen) < _SMALL):
            known = await ledger.known_digests(db, unseen)
            self._look_first = bool(known)  # Until a batch is clean, or a replay would do everything twice.
        fresh, digests = [], {}
        for candidate in unseen:
            if (key := candidate.key) not in digests and key not in known:
                digests[key] = candidate.digest
                fresh.append(candidate)
            elif ledger.repeats_erased(candidate, digest := digests.get(key) or known[key]):
                outcomes["erased"] += 1
            elif digest == candidate.digest:
                outcomes["duplicate"] += 1
            else:
                refusals.append(Refusal(candidate.record, "conflict", _CONFLICT, candidate.origin()))
        return fresh, digests

    def _remember(self, prepared: Prepared, written: Written) -> None:
        """Only after the commit: an id remembered before it would be lost to a rollback."""
        self._recent.update(written.digests)
        prepared.directory.people |= written.people
        prepared.directory.trim()


async def _without_erased(db: Connection, prepared: Prepared) -> tuple[list[Candidate], list[Refusal], set[Name]]:
    """Also returns the users that the directory does not know."""
    directory, candidates, refusals = prepared.directory, prepared.candidates, prepared.refusals
    strangers = [author for author in prepared.authors if author.name not in directory.people]
    owners = {(author.tenant_id, author.user_id) for author in strangers}
    owners |= {(r.origin.tenant_id, r.origin.user_id or "") for r in refusals if r.origin.tenant_id}
    await directory.learn_erasures(db, owners)
    erased = directory.is_erased
    if once_erased := {a for a in prepared.authors if directory.was_erased(a.tenant_id, a.user_id)}:
        candidates = [
            c
            for c in candidates
            if c.author not in once_erased or not erased(c.author.tenant_id, c.author.user_id, c.timestamp, c.record)
        ]
    refusals = [
        r
        for r in refusals
        if not erased(r.origin.tenant_id or "", r.origin.user_id or "", r.origin.timestamp, r.record)
    ]
    return candidates, refusals, {author.name for author in strangers}
