"""Compares the producer's record with the stores. It reads them directly, and shares no logic with ingest."""

from collections import Counter, defaultdict

import numpy as np

from lorelog_sinks.vectors import open_store
from tests.chaos.load import ERASED_MARK
from tests.support.waiting import eventually

ROWS = """select name, event_id, external_id, amount, tenant, uid, user_actions.seq, text is not null as has_text
from user_actions left join users using (tenant, uid) join tenants on tenants.id = tenant"""


def check(deployment, record):
    """Returns what is wrong, as sentences."""
    eventually(lambda: not deployment.value("select count(*) from pending"), 180, 0.5)
    eventually(lambda: not deployment.value(f"select count(*) from ({ROWS}) a where external_id is null"), 180, 0.5)
    rows = deployment.rows(ROWS)
    findings = {
        "calls failed": record.failures,
        **_rows(record, rows),
        **_dead_letters(deployment, record, rows),
        **_notifications(deployment, rows),
        **_vectors(deployment, rows),
    }
    return [f"{len(found)} {what}, such as {next(iter(found))}" for what, found in findings.items() if found]


def _surviving(record):
    events = ((place, e) for place, e in record.positions.items() if isinstance(e, dict))
    return {place: e for place, e in events if (e["tenant_id"], e["user_id"]) not in record.erased}


def _rows(record, rows):
    expected = {(e["tenant_id"], e["event_id"]): e for e in _surviving(record).values()}
    counts = Counter((row["name"], row["event_id"]) for row in rows)
    known = [(row, expected[key], key) for row in rows if (key := (row["name"], row["event_id"])) in expected]
    return {
        "events were lost": expected.keys() - counts.keys(),
        "events were stored twice": [key for key, count in counts.items() if count > 1],
        "rows were never sent, or came back after an erasure": counts.keys() - expected.keys(),
        "rows have the wrong user or amount": [
            key
            for row, e, key in known
            if row["external_id"] != e["user_id"] or row["amount"] not in record.versions[key]
        ],
    }


def _dead_letters(deployment, record, rows):
    """A broken record, and each copy of an id whose amount lost, must be there; nothing else may."""
    won = {(row["name"], row["event_id"]): row["amount"] for row in rows}
    expected = {place for place, item in record.positions.items() if isinstance(item, bytes)}
    for place, e in _surviving(record).items():
        if won.get((e["tenant_id"], e["event_id"]), e["amount"]) != e["amount"]:
            expected.add(place)
    kept = {tuple(row) for row in deployment.rows('select partition, "offset" from dead_letters')}
    named = deployment.rows(
        "select name, external_id from users join tenants on id = tenant where external_id ~ $1", ERASED_MARK
    )
    return {
        "dead letters are missing": expected - kept,
        "dead letters should not be there": kept - expected,
        "erased people are still known": record.erased & {tuple(row) for row in named},
    }


def _notifications(deployment, rows):
    seen, latest, disordered = set(), {}, []
    for change in deployment.changes():
        if (key := (change["tenant_id"], change["event_id"], change["type"])) not in seen:
            seen.add(key)
            if change["type"] == "payment" and change["version"] <= latest.get(change["person"], 0):
                disordered.append(key)
            latest[change["person"]] = change["version"]
    return {
        "events were never announced": {(row["name"], row["event_id"], "payment") for row in rows} - seen,
        "changes came out of order": disordered,
    }


def _vectors(deployment, rows):
    """Searches, because a count would miss vectors that are stored and cannot be found."""
    expected = defaultdict(lambda: defaultdict(set))
    for row in rows:
        if row["has_text"]:
            expected[row["tenant"]][row["uid"]].add(row["seq"])
    [(name, kind, size)] = deployment.rows(
        "select format('lorelog_%s_%s', name, generation), store, dimensions from installation, vector_indexes"
    )
    missing, surplus = [], []

    async def compare():
        store, probe = open_store(deployment.settings, kind, name), np.full(size, size**-0.5, np.float32)
        for tenant, users in expected.items():
            for uid, seqs in users.items():
                found = {hit.key.seq for hit in await store.search(tenant, [uid], probe, 10_000)}
                missing.extend((uid, seq) for seq in seqs - found)
            surplus.extend([tenant] * (await store.count(tenant) - sum(map(len, users.values()))))
        await store.close()

    deployment.call(compare())
    return {"vectors cannot be found": missing, "vectors have no row; their tenant": surplus}
