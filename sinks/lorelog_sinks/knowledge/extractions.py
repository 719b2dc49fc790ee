"""The messages that wait for the model, and the record of what it found."""

from typing import NamedTuple

import msgspec

from lorelog_schemas.events import Tenant
from lorelog_schemas.jsontext import encode_json
from lorelog_schemas.knowledge.extraction import Finding
from lorelog_schemas.knowledge.settings import ExtractionSettings
from lorelog_sinks.knowledge.threads import decode_belief
from lorelog_sinks.knowledge.work import Crew, Job, spans_within, take_turn
from lorelog_sinks.postgres.database import Connection, Database
from lorelog_sinks.postgres.queues import by_index
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
_USERS, _ROWS = 500, 5000  # in one step
_SPARE_SECONDS = 60


class Message(NamedTuple):
    tenant: int
    uid: int
    seq: int
    scope: str
    text: str | None


class Failure(msgspec.Struct):
    tenant_id: str
    user_id: str
    event_id: str
    attempts: int
    problem: str


class Counts(NamedTuple):
    waiting: int
    failed: int


async def queue_messages(database: Database, tenant: Tenant, after: int) -> int | None:
    """Queues new messages of the users above the UID `after`. Returns where to go on, or None at the end."""
    async with database.transaction() as db:
        if not await take_turn(db, Job.EXTRACT, tenant):
            return None
        marks = await db.fetch(SQL["due"], tenant.id, after, _USERS)
        if not marks:
            return None
        spans = spans_within(marks, _ROWS)
        crew = await Crew.gather(
            db, tenant, [span.uid for span in spans if span.upto > span.after or span.actions >= 0]
        )
        if present := [span for span in spans if span.uid in crew.people]:
            uids, afters, uptos, actions = zip(*present, strict=True)
            messages = await db.fetch(SQL["messages"], tenant.id, uids, afters, uptos)
            await crew.lock()
            if messages:
                await db.execute(SQL["queue"], tenant.id, *zip(*messages, strict=True))
            await db.execute(SQL["save_marks"], tenant.id, uids, uptos, actions)
    return next((span.uid - 1 for span in spans if span.actions < 0), spans[-1].uid)


async def lease(db: Connection, options: ExtractionSettings, after: int) -> list[Message]:
    """Of the next tenant after `after` that has any. No other worker gets these until the endpoint's time is up."""
    seconds = options.extraction_timeout + _SPARE_SECONDS
    async with by_index(db):
        rows = await db.fetch(SQL["lease"], options.extraction_batch_size, seconds, after)
    return sorted(Message(*row) for row in rows)


async def known_categories(db: Connection, message: Message) -> list[str]:
    """Those that the message's person has in its scope, so that the model can name a change as they did."""
    openings = (decode_belief(row[0]).opening for row in await db.fetch(SQL["categories"], *message[:2], message.scope))
    return [opening.content.name for opening in openings if opening and opening.content]


async def release(db: Connection, message: Message) -> None:
    await db.execute(SQL["release"], *message[:3])


async def record(db: Connection, message: Message, model: str | None, findings: list[Finding]) -> None:
    """Final: no replay or rebuild asks about this message again."""
    await db.execute(SQL["record"], *message[:3], model, encode_json(findings).decode() if findings else None)


async def fail(db: Connection, message: Message, problem: str, attempts: int, pause: float, least: float = 0) -> None:
    """The message is tried again after `pause`, doubled for each earlier failure, until it has had its `attempts`."""
    await db.execute(SQL["fail"], *message[:3], problem, attempts, pause, least)


async def count_extractions(db: Connection, tenant: int | None = None) -> Counts:
    [row] = await db.fetch(SQL["counts"], tenant)
    return Counts(*row)


async def list_failures(db: Connection, tenant: int | None, limit: int) -> list[Failure]:
    return [Failure(*row) for row in await db.fetch(SQL["failures"], tenant, limit)]


async def retry_failures(db: Connection, tenant: int | None) -> int:
    return int(await db.fetchval(SQL["retry"], tenant))
