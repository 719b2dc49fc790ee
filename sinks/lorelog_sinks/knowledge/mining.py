"""Keeping each person's habits up to date.

Each action is read once, into a bounded sample of its type and scope, and habits are mined from the samples. So a
step costs the same however long the history is, and a busy scope or type cannot crowd out a quiet one.
"""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable

import msgspec

from lorelog_schemas.api.knowledge import Habit
from lorelog_schemas.events import PERSONAL_TYPES, Tenant
from lorelog_schemas.knowledge.habits import FEWEST_DAYS, SAMPLE, Found, mine, to_time
from lorelog_sinks.knowledge.reader import decode_habits
from lorelog_sinks.knowledge.work import Crew, Job, Span, spans_within, take_turn
from lorelog_sinks.postgres.database import Connection, Database
from lorelog_sinks.postgres.people import Person
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
Samples = dict[tuple[int, str, str], list[int]]  # by UID, scope and action type
Mined = dict[tuple[Person, str], list[Found]]  # by person and scope
_USERS, _ROWS = 100, 30_000  # in one step


async def mine_batch(database: Database, tenant: Tenant, after: int, pause: float) -> int | None:
    """Takes a step for the due users above the UID `after`. Returns where to go on, or None at the end."""
    async with database.transaction() as db:
        if not await take_turn(db, Job.MINE, tenant):
            return None
        due = [uid for (uid,) in await db.fetch(SQL["due"], tenant.id, after, FEWEST_DAYS, pause, _USERS)]
        if not due:
            return None
        crew = await Crew.gather(db, tenant, due)
        spans = spans_within(await db.fetch(SQL["marks"], tenant.id, list(crew.people)), _ROWS)
        behind = {crew.people[span.uid] for span in spans if span.actions < 0}
        ready = {uid for uid, person in crew.people.items() if person not in behind}
        samples, grown = await _sample(db, tenant.id, spans, ready)
        mined = await _mine(tenant, crew, samples, ready)
        await _cite(db, tenant.id, mined)
        await crew.lock(await _changed(db, tenant.id, ready, mined))
        await _save(db, tenant.id, grown, ready, mined)
        marks = [(uid, upto, actions if uid in ready else -1) for uid, _, upto, actions in spans]
        if marks:
            await db.execute(SQL["save_marks"], tenant.id, *zip(*marks, strict=True))
    return after if behind else due[-1]


async def _sample(db: Connection, tenant: int, spans: list[Span], ready: set[int]) -> tuple[Samples, Samples]:
    """All samples of the ready UIDs, and those samples that have grown."""
    columns = [[span[column] for span in spans] for column in range(3)]
    rows = await db.fetch(SQL["new_moments"], tenant, *columns, list(PERSONAL_TYPES), SAMPLE)
    others = [[row[column] for row in rows if row[0] not in ready] for column in range(3)]
    stored = await db.fetch(SQL["samples"], tenant, list(ready), *others)
    samples: Samples = {(uid, scope, kind): moments for uid, scope, kind, moments in stored}
    grown = {(uid, scope, kind): _newest(new, samples.get((uid, scope, kind), ())) for uid, scope, kind, new in rows}
    return samples | grown, grown


async def _mine(tenant: Tenant, crew: Crew, samples: Samples, ready: set[int]) -> Mined:
    scopes: defaultdict[tuple[Person, str], dict[str, list[int]]] = defaultdict(dict)
    for (uid, scope, kind), moments in samples.items():
        if uid in ready:
            own = scopes[crew.people[uid], scope]
            own[kind] = _newest(moments, own[kind]) if kind in own else moments
    mined = {}
    for (person, scope), own in scopes.items():
        if found := mine(scope, own, tenant.zone):
            mined[person, scope] = found
        await asyncio.sleep(0)
    return mined


async def _cite(db: Connection, tenant: int, mined: Mined) -> None:
    cited = [
        (habit, (_literal(person.uids.values()), scope, kind, to_time(moment)))
        for (person, scope), found in mined.items()
        for habit, evidence in found
        for kind, moment in evidence
    ]
    if cited:
        rows = await db.fetch(SQL["event_ids"], tenant, *zip(*(wanted for _, wanted in cited), strict=True))
        for (habit, _), (event_id,) in zip(cited, rows, strict=True):
            if event_id is not None and event_id not in habit.sources:
                habit.sources.append(event_id)


async def _changed(db: Connection, tenant: int, ready: set[int], mined: Mined) -> list[tuple[int, str]]:
    """A new count is a change too: caches and devices keep a profile until its person's version rises."""
    stored = await db.fetch(SQL["habits"], tenant, list(ready))
    old = {(uid, scope): decode_habits(habits) for uid, scope, habits in stored}
    new = {(_keeper(person), scope): _habits(found) for (person, scope), found in mined.items()}
    return [key for key in old | new if old.get(key) != new.get(key)]


async def _save(db: Connection, tenant: int, grown: Samples, ready: set[int], mined: Mined) -> None:
    await db.execute(SQL["drop_habits"], tenant, list(ready))
    samples = [(*key, _literal(moments)) for key, moments in grown.items()]
    habits = [
        (_keeper(person), person.handle, scope, msgspec.msgpack.encode(_habits(found)))
        for (person, scope), found in mined.items()
    ]
    if samples:
        await db.execute(SQL["save_samples"], tenant, *zip(*samples, strict=True))
    if habits:
        await db.execute(SQL["save_habits"], tenant, *zip(*habits, strict=True))


def _habits(found: list[Found]) -> list[Habit]:
    return [habit for habit, _ in found]


def _keeper(person: Person) -> int:
    return min(person.uids.values())


def _newest(some: Iterable[int], others: Iterable[int]) -> list[int]:
    return sorted({*some, *others})[-SAMPLE:]


def _literal(numbers: Collection[int]) -> str:
    """An array of arrays must be rectangular, so these travel as text."""
    return f"{{{','.join(map(str, numbers))}}}"
