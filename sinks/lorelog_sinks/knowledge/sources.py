"""The claims that stored events make, themselves or through what was extracted from them."""

import asyncio
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from lorelog_schemas.events import Tenant
from lorelog_schemas.knowledge.claims import Claim, Family, Position, to_claim
from lorelog_schemas.knowledge.settings import KnowledgeSettings
from lorelog_schemas.knowledge.versions import decode_value
from lorelog_sinks.postgres.database import Connection, Row
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
_SLICE = 2000  # rows between two turns for other tasks


class Work(NamedTuple):
    uid: int
    seq: int
    occurred_at: datetime


class Sourced(NamedTuple):
    uid: int
    seq: int
    claim: Claim


async def waiting_work(db: Connection, tenant: int, uids: Collection[int]) -> list[Work]:
    return [Work(*row) for row in await db.fetch(SQL["waiting"], tenant, uids)]


async def claims_of(
    db: Connection, tenant: Tenant, work: Sequence[Work], rules: KnowledgeSettings, most_bytes: int | None = None
) -> tuple[list[Sourced], int]:
    """Also returns how much of the work, from its start, was read."""
    rows = await db.fetch(SQL["queued"], tenant.id, *zip(*work, strict=True), most_bytes) if work else []
    return await _read(rows, tenant, rules), len(rows)


async def all_claims(
    db: Connection, tenant: Tenant, uids: Collection[int], family: Family, rules: KnowledgeSettings
) -> list[Claim]:
    found = await _read(await db.fetch(SQL["everything"], tenant.id, uids, family), tenant, rules)
    return [claim for _, _, claim in found if claim.content.family == family]


async def _read(rows: list[Row], tenant: Tenant, rules: KnowledgeSettings) -> list[Sourced]:
    found = []
    for count, (uid, seq, at, event_id, action_type, scope, text) in enumerate(rows, 1):
        if text is None:
            continue
        said = decode_value(text)
        parts = said if action_type == "message" else [(action_type, said, None)]
        for number, (kind, metadata, quote) in enumerate(parts):
            claim = to_claim(kind, metadata, scope, Position(at, event_id, number), tenant.zone, rules, quote)
            found.append(Sourced(uid, seq, claim))
        if count % _SLICE == 0:
            await asyncio.sleep(0)
    return found
