"""Sending the story through the pipeline, and asking what became of it."""

import asyncio
from contextlib import aclosing

import msgspec

from lorelog import AsyncClient
from lorelog.sender import Sender
from lorelog_cli.demo import story
from lorelog_cli.running import with_database
from lorelog_schemas.api.actions import Action
from lorelog_schemas.api.answers import Total
from lorelog_schemas.api.operations import Letter
from lorelog_schemas.api.search import SearchResult
from lorelog_schemas.changes import Change
from lorelog_schemas.settings import Settings
from lorelog_sinks.kafka.follow import follow
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.keys import create_key
from lorelog_sinks.postgres.tenants import create_tenant
from lorelog_streams.flush import flush


class Result(msgspec.Struct):
    user_id: str
    published: int
    stored: list[Action]
    dead_letters: list[Letter]
    changes: list[Change]
    embedded: int
    searches: dict[str, SearchResult]
    approved: list[Total]
    request: str
    context: str


def play(settings: Settings) -> tuple[Result, str]:
    """Also returns the tenant's admin key."""
    return with_database(_play, settings)


async def _play(settings: Settings, database: Database) -> tuple[Result, str]:
    async with database.transaction() as db:
        tenant = await create_tenant(db, story.TENANT, story.TIMEZONE, story.CURRENCY)
        api_key = (await create_key(db, tenant, "admin")).api_key
    records = [*map(msgspec.json.encode, story.events()), story.BROKEN]
    async with Sender(settings) as sender:
        await sender.send(settings.events_topic, [story.USER.encode()] * len(records), records)
    flushed = await flush(settings, database)
    async with AsyncClient(settings.api_url, api_key, user_id=story.USER) as client:
        stored = (await client.actions()).items[::-1]
        result = Result(
            user_id=story.USER,
            published=len(records),
            stored=stored,
            dead_letters=(await client.dead_letters()).items,
            changes=await _announced(settings, len(stored)),
            embedded=flushed.embedded,
            searches={question: await client.search(question, limit=1) for question in story.QUESTIONS},
            approved=(await client.aggregate(action_type="approval", status="approved")).items,
            request=story.REQUEST,
            context=(await client.recall(story.REQUEST, max_tokens=500)).context,
        )
    return result, api_key


async def _announced(settings: Settings, count: int) -> list[Change]:
    changes: list[Change] = []
    async with asyncio.timeout(60), aclosing(follow(settings, settings.changes_topic, from_beginning=True)) as batches:
        while sum(change.event_id is not None for change in changes) < count:
            changes += [msgspec.json.decode(value, type=Change) for value in await anext(batches)]
    return changes
