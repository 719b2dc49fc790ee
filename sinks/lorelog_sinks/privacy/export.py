"""All that is stored of a person, as JSON Lines. Event lines can be sent again, to any tenant."""

from collections.abc import AsyncGenerator, Iterable
from typing import Any

import msgspec

from lorelog_schemas.api.privacy import EXPORT_MARK
from lorelog_schemas.api.wire import Amount, encode
from lorelog_schemas.errors import Unavailable
from lorelog_schemas.events import Tenant
from lorelog_schemas.knowledge.settings import KnowledgeSettings
from lorelog_schemas.settings import Settings
from lorelog_sinks.knowledge.reader import Knowledge
from lorelog_sinks.postgres.database import Connection, Database, Row
from lorelog_sinks.postgres.filters import Arguments, View
from lorelog_sinks.postgres.people import Person
from lorelog_sinks.postgres.plans import plan_walks
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
_LINES_AT_ONCE = 1000


async def export_person(
    settings: Settings, database: Database, tenant: Tenant, person: Person | None, view: View
) -> AsyncGenerator[bytes, None]:
    """It has each event that was stored when it began, unless that is forgotten before its turn."""
    if person:
        async for chunk in _Export(settings, database, tenant, person, view).chunks():
            yield chunk


class _Export:
    """Reads a page at a time, so that a slow receiver holds no transaction open."""

    def __init__(self, settings: Settings, database: Database, tenant: Tenant, person: Person, view: View) -> None:
        self._rules = settings.section(KnowledgeSettings)
        self._database = database
        self._tenant = tenant
        self._person = person
        self._view = view

    async def chunks(self) -> AsyncGenerator[bytes, None]:
        async with self._database.reader(self._tenant.id) as db:
            members = await self._members(db)
        yield _marked("identity", ({"user_id": user_id, "person": self._person.handle} for user_id, _, _ in members))
        for user_id, uid, last in members:
            async for chunk in self._events(user_id, uid, last):
                yield chunk
        async for chunk in self._knowledge():
            yield chunk
        for _, uid, _ in members:
            async for chunk in self._requests(uid):
                yield chunk
        async with self._database.reader(self._tenant.id) as db:
            await self._members(db)

    async def _members(self, db: Connection) -> list[Row]:
        if members := await db.fetch(SQL["members"], self._tenant.id, self._person.handle):
            return members
        raise Unavailable("The person was linked, unlinked or erased during the export. Ask for it again.")

    async def _events(self, user_id: str, uid: int, last: int) -> AsyncGenerator[bytes, None]:
        args = Arguments([self._tenant.id, uid, last, 0])
        statement = SQL["events"].format(visible=self._view.condition(args))
        while rows := await self._fetch(statement, *args):
            args[3] = rows[-1]["seq"]
            yield _lines(_event(user_id, row) for row in rows)

    async def _knowledge(self) -> AsyncGenerator[bytes, None]:
        async with self._database.reader(self._tenant.id, snapshot=True) as db:
            known = Knowledge(db, self._tenant, self._person, self._view, self._rules)
            derived: dict[str, list[Any]] = {
                "preference": await known.preference_history(),
                "fact": await known.fact_history(),
                "habit": await known.habits(),
            }
        for kind, items in derived.items():
            for start in range(0, len(items), _LINES_AT_ONCE):
                yield _marked(kind, map(msgspec.structs.asdict, items[start : start + _LINES_AT_ONCE]))

    async def _requests(self, uid: int) -> AsyncGenerator[bytes, None]:
        after = None, None
        limits = [None if limit is None else list(limit) for limit in (self._view.scopes, self._view.action_types)]
        while rows := await self._fetch(SQL["requests"], self._tenant.id, uid, *after, *limits):
            after = rows[-1]["timestamp"], rows[-1]["trace_id"]
            yield _marked("recall", map(dict, rows))

    async def _fetch(self, statement: str, *arguments: object) -> list[Row]:
        async with self._database.reader(self._tenant.id) as db:
            await plan_walks(db)
            return await db.fetch(statement, *arguments)


def _event(user_id: str, row: Row) -> dict[str, object]:
    fields = {name: value for name, value in row.items() if value is not None and name != "seq"}
    if "amount" in fields:
        fields["amount"] = Amount(fields["amount"])
    if "metadata" in fields:
        fields["metadata"] = msgspec.Raw(fields["metadata"])
    return {"event_id": row["event_id"], "user_id": user_id} | fields


def _marked(kind: str, items: Iterable[dict[str, Any]]) -> bytes:
    return _lines({EXPORT_MARK: kind} | item for item in items)


def _lines(items: Iterable[object]) -> bytes:
    return b"".join(encode(item) + b"\n" for item in items)
