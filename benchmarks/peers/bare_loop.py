"""The store's own limit: events from memory into Lorelog's tables, with no Kafka, checks or notifications."""

import asyncio
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime
from multiprocessing import get_context

import asyncpg
import msgspec

from lorelog_sinks.postgres.copying import copy_lines, encode_cells

CONNECTIONS, BATCH = 2, 10_000
CLAIM = """insert into ledger select key, 0, uid, at, 0, $1, 0, 0
from unnest($2::uuid[], $3::bigint[], $4::timestamptz[]) new (key, uid, at) on conflict do nothing returning key"""
COUNT = """update users set seq = seq + n, version = version + n from unnest($2::bigint[], $3::integer[]) step (id, n)
where tenant = $1 and uid = id returning uid, seq - n"""


class Event(msgspec.Struct, gc=False):
    event_id: str
    user_id: str
    action_type: str
    timestamp: datetime
    target_id: str
    status: str
    amount: int
    metadata: msgspec.Raw
    text: str | None = None


def events_per_second(deployment, messages):
    """Users are split between the connections, so that neither waits for the other."""
    tenant, shares = deployment.value("select id from tenants"), [[] for _ in range(CONNECTIONS)]
    for key, value in messages:
        shares[hash(key) % CONNECTIONS].append(value)
    names = list({key for key, _ in messages})
    deployment.rows("insert into users (tenant, external_id) select $1, unnest($2::text[])", tenant, names)
    deployment.rows(
        "select ensure_month(('2026-11-01'::date + interval '1 month' * n)::date) from generate_series(0, 2) n"
    )
    deployment.rows("checkpoint", superuser=True)
    with ProcessPoolExecutor(CONNECTIONS, get_context("spawn")) as pool:
        jobs = [pool.submit(_timed, deployment.settings.database_url, tenant, share) for share in shares]
        starts, ends = zip(*(job.result() for job in jobs), strict=True)
    return len(messages) / (max(ends) - min(starts))


def _timed(url, tenant, values):
    start = time.monotonic()
    asyncio.run(_write(url, tenant, values))
    return start, time.monotonic()


async def _write(url, tenant, values):
    db, decode = await asyncpg.connect(url), msgspec.json.Decoder(Event).decode
    uids = dict(await db.fetch("select external_id, uid from users"))
    for start in range(0, len(values), BATCH):
        events = {e.event_id: e for e in map(decode, values[start : start + BATCH])}
        async with db.transaction():
            owners, times = [uids[e.user_id] for e in events.values()], [e.timestamp for e in events.values()]
            claimed = await db.fetch(CLAIM, tenant, list(events), owners, times)
            fresh = [events[str(key)] for (key,) in claimed]
            counts = Counter(uids[e.user_id] for e in fresh)
            seqs, months = dict(await db.fetch(COUNT, tenant, list(counts), list(counts.values()))), {}
            for e in fresh:
                uid, at = uids[e.user_id], e.timestamp
                seq = seqs[uid] = seqs[uid] + 1
                months.setdefault((at.year, at.month), []).append(
                    (uid, seq, seq, at, tenant, e.text is not None, e.event_id, e.action_type, e.target_id, e.status,
                     e.amount, None, e.text, None, "general", str(e.metadata, "utf-8"))
                )  # fmt: skip
            for (year, month), rows in months.items():
                await copy_lines(db, f"user_actions_{year}_{month:02}", [b"\n".join(encode_cells(rows)), b"\n"])
    await db.close()
