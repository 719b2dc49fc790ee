"""External ids, their UIDs, and the persons that links make of them."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import msgspec

from lorelog_schemas.errors import Unavailable
from lorelog_sinks.postgres.database import Connection, Row
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
Name = tuple[int, str]  # tenant, external id


class Person(msgspec.Struct, eq=False, gc=False):
    """A handle always means the same ids, because a link or unlink makes new handles."""

    tenant: int
    handle: str
    uids: dict[str, int]  # by external id


class Stale(Unavailable):
    """What was read before the locks were taken no longer holds. Roll back, and read again."""


async def find_people(db: Connection, names: Collection[Name]) -> dict[Name, Person]:
    """The persons of those ids that are known, under each of their ids."""
    return _group(await db.fetch(SQL["find"], *zip(*names, strict=True))) if names else {}


async def find_person(db: Connection, tenant: int, user_id: str) -> Person | None:
    return (await find_people(db, [(tenant, user_id)])).get((tenant, user_id))


async def create_people(db: Connection, names: Collection[Name]) -> dict[Name, Person]:
    """Like `find_people`, but gives each unknown id a UID."""
    if names:
        await db.execute(SQL["create"], *zip(*names, strict=True))
    return await find_people(db, names)


async def advance(
    db: Connection, people: Iterable[Person], numbers: Mapping[int, int], actions: Mapping[int, int] | None = None
) -> tuple[dict[int, int], dict[int, int]]:
    """Locks the persons until the transaction ends, and reserves `numbers[uid]` sequence numbers and versions.

    `actions` is each UID's change in stored rows. Returns the sequence numbers and versions as they were, by UID.
    """
    count, stored = Counter(numbers), Counter(actions)
    steps = []
    for person in people:
        uids = person.uids.values()
        changes = sum(map(count.__getitem__, uids))
        steps += [(person.tenant, uid, person.handle, count[uid], stored[uid], changes) for uid in uids]
    steps.sort()  # Workers that lock in one order cannot deadlock.
    rows = await db.fetch(SQL["advance"], *zip(*steps, strict=True))
    if len(rows) != len(steps):
        raise Stale("A person was linked, unlinked or erased meanwhile.")
    return {row[0]: row[1] for row in rows}, {row[0]: row[2] for row in rows}


def _group(rows: list[Row]) -> dict[Name, Person]:
    by_handle: dict[str, Person] = {}
    by_name = {}
    for tenant, external_id, uid, handle in rows:
        person = by_name[tenant, external_id] = by_handle.setdefault(handle, Person(tenant, handle, {}))
        person.uids[external_id] = uid
    return by_name
