"""How far each partition has been stored. This, and not the Kafka group, is where ingest resumes."""

from typing import NamedTuple

from lorelog_schemas.errors import Halt
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
CHANNEL = "lorelog_checkpoint"  # hears `topic:partition:next` after each commit


class Source(NamedTuple):
    id: int
    topic_id: bytes


class Checkpoint(NamedTuple):
    next: int
    furthest: int


async def find_source(db: Connection, topic: str) -> Source | None:
    row = await db.fetchrow(SQL["find_source"], topic)
    return Source(*row) if row else None


async def register_source(db: Connection, topic: str, topic_id: bytes) -> int:
    """The topic's number. Offsets cannot show that a topic was created anew, so its id is compared."""
    if (source := await find_source(db, topic)) is None:
        await db.execute(SQL["add_source"], topic, topic_id)
        return await register_source(db, topic, topic_id)
    if source.topic_id != topic_id:
        raise Halt(
            f"The topic `{topic}` was created anew, and what the old one held past the checkpoints is lost. "
            "To read the new one from its start, run `lorelog offsets accept-gap`."
        )
    return source.id


async def replace_source(db: Connection, topic: str, topic_id: bytes) -> int:
    await db.execute(SQL["retire_source"], topic, topic_id)
    return await register_source(db, topic, topic_id)


async def begin_partition(db: Connection, source: int, partition: int, first: int) -> None:
    await db.execute(SQL["begin"], source, partition, first)


async def read_checkpoint(db: Connection, source: int, partition: int) -> int | None:
    offset: int | None = await db.fetchval(SQL["read"], source, partition)
    return offset


async def lock_checkpoint(db: Connection, source: int, partition: int) -> Checkpoint | None:
    row = await db.fetchrow(SQL["lock"], source, partition)
    return Checkpoint(*row) if row else None


async def move_checkpoint(db: Connection, source: int, partition: int, offset: int) -> None:
    await db.execute(SQL["move"], source, partition, offset)


async def topic_checkpoints(db: Connection, topic: str) -> dict[int, int]:
    """By partition. One that no worker has reached is absent."""
    return {partition: offset for partition, offset in await db.fetch(SQL["of_topic"], topic)}


async def reuse_offsets(db: Connection, source: int, partition: int, end: int) -> None:
    """A log that was cut short gives old offsets to new records, which have had no outcome yet."""
    await db.execute(SQL["reuse_offsets"], source, partition, end)
