"""All that `lorelog migrate` makes: the schema, the topics and the vector index."""

import asyncio

import msgspec

from lorelog_schemas.settings import Settings
from lorelog_sinks.indexes import Indexes
from lorelog_sinks.kafka.topics import create_topics
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.generations import find_generation
from lorelog_sinks.postgres.installation import load_installation, migrate
from lorelog_streams.reindex import reindex


class SetUp(msgspec.Struct):
    migrations: list[str]
    topics: list[str]
    model: str
    vector_store: str
    notice: str | None


async def set_up(settings: Settings, database: Database) -> SetUp:
    """Safe to repeat. Lists only what it made."""
    migrations, topics = await asyncio.gather(migrate(database), create_topics(settings))
    async with Indexes(settings, await load_installation(database)) as indexes:
        async with database.writer() as db:
            generation = await find_generation(db)
        if generation is None:
            generation, _ = await reindex(settings, database, indexes)
        return SetUp(migrations, topics, generation.model, generation.store, indexes.mismatch(generation))
