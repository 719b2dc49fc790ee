"""What a search reads. `db` is always the reader."""

from collections.abc import AsyncIterator, Sequence
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lorelog_schemas.api.actions import Action, Filters
from lorelog_schemas.entries import Entry
from lorelog_schemas.events import Tenant
from lorelog_sinks.postgres.actions import COLUMNS, to_action
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.embedding_queue import Work
from lorelog_sinks.postgres.filters import Arguments, Visibility, filter_condition, listed
from lorelog_sinks.postgres.generations import Generation
from lorelog_sinks.postgres.plans import looking_up, plan_walks
from lorelog_sinks.postgres.statements import load_statements
from lorelog_sinks.vectors.interface import Key

SQL = load_statements(__file__)
Seqs = dict[int, NDArray[np.int64]]  # by UID
_PAGE = 20_000


class Mark(NamedTuple):
    """How far a UID's history has come."""

    epoch: int
    seq: int
    actions: int


class Standing(NamedTuple):
    marks: dict[int, Mark]  # by UID; one that was erased is absent
    unembedded: Seqs
    generation: Generation | None


async def read_standing(db: Connection, tenant: int, uids: Sequence[int]) -> Standing:
    """All of one moment: what is not listed as unembedded can be found in that generation."""
    marks, unembedded, generation = {}, {}, None
    for uid, seq, actions, pending, epoch, *active in await db.fetch(SQL["state"], tenant, uids):
        marks[uid] = Mark(epoch, seq, actions)
        generation = None if active[0] is None else Generation(*active)
        if pending:
            unembedded[uid] = _numbers(pending)
    return Standing(marks, unembedded, generation)


async def only_grew(db: Connection, tenant: int, uid: int, then: Mark, now: Mark) -> bool:
    """Each sequence number went to a row or to another change, so the counts show whether any row was deleted."""
    if now.epoch != then.epoch or now.seq < then.seq:
        return False
    changes: int = await db.fetchval(SQL["changes_since"], tenant, uid, then.seq)
    return now.actions - then.actions == now.seq - then.seq - changes


async def stored_entries(db: Connection, tenant: int, uid: int, after: int) -> AsyncIterator[Entry]:
    """Pages of joined entries."""
    count = _PAGE
    while count == _PAGE:
        [(after, count, facts, terms)] = await db.fetch(SQL["entries"], tenant, uid, after, _PAGE)
        if count:
            yield Entry(facts, terms)


async def without_entry(db: Connection, tenant: int, uid: int, after: int) -> list[Work]:
    return [Work(*row) for row in await db.fetch(SQL["without_entry"], tenant, uid, after)]


async def matching(db: Connection, tenant: Tenant, visible: Visibility, filters: Filters) -> Seqs:
    args = Arguments()
    condition = f"searchable and {visible.condition(args)} and {filter_condition(filters, tenant.zone, args)}"
    targets = listed(filters.target_id or [])
    async with looking_up(db, targets) if targets else nullcontext(False) as quiet:
        if quiet:
            condition = f"a.target_id = any({args.add(targets)}::text[]) and ({condition}) is true"
        rows = await db.fetch(SQL["matching"].format(condition=condition), *args)
    return {uid: _numbers(seqs) for uid, seqs in rows}


async def load_rows(db: Connection, tenant: Tenant, visible: Visibility, places: Sequence[Work]) -> dict[Key, Action]:
    """Those that still exist and may be seen. Call it last in its transaction."""
    await plan_walks(db)
    args = Arguments()
    arrays = zip(zip(*places, strict=True), ("bigint", "bigint", "timestamptz"), strict=True)
    unnested = ", ".join(f"{args.add(values)}::{kind}[]" for values, kind in arrays)
    sql = SQL["rows"].format(columns=COLUMNS, places=unnested, condition=visible.condition(args))
    return {Key(row["uid"], row["seq"]): to_action(row, tenant) for row in await db.fetch(sql, *args)}


def _numbers(packed: bytes) -> NDArray[np.int64]:
    return np.frombuffer(packed, ">i8").astype(np.int64)
