"""Writing new events: their rows, their changes, and the work that they leave for other roles."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from datetime import datetime
from operator import itemgetter

from lorelog_schemas.changes import Change
from lorelog_schemas.events import KNOWLEDGE_TYPES
from lorelog_schemas.searchable import is_searchable
from lorelog_sinks.postgres.copying import copy_rows
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.intake import Candidate
from lorelog_sinks.postgres.outbox import announce
from lorelog_sinks.postgres.people import Person, advance
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)


async def write_rows(
    db: Connection,
    fresh: Sequence[Candidate],
    owners: Mapping[int, Person],
    tables: Mapping[tuple[int, int], str],
    summarized_types: Container[str],
) -> None:
    """Locks the owners, which are given by UID, for the rest of the transaction."""
    counts = Counter([candidate.uid for candidate in fresh])
    seqs, versions = await advance(db, {owners[uid] for uid in counts}, counts, counts)
    latest = {owners[uid].handle: versions[uid] for uid in counts}  # Linked ids count on from one version.
    months: defaultdict[tuple[int, int], list[tuple[object, ...]]] = defaultdict(list)
    changes = []
    work: list[tuple[str, int, int, int, datetime]] = []
    for candidate in fresh:
        e, uid, tenant = candidate.event, candidate.uid, candidate.tenant
        handle, at, kind = owners[uid].handle, e.timestamp, e.action_type
        seq = seqs[uid] = seqs[uid] + 1
        version = latest[handle] = latest[handle] + 1
        searchable = is_searchable(e, summarized_types)
        metadata = candidate.metadata.decode() if e.metadata else None
        months[at.year, at.month].append(
            (uid, seq, version, at, tenant, searchable, e.event_id, kind, e.target_id, e.status, e.amount,
             e.currency, e.text, e.session_id, e.scope, metadata)
        )  # fmt: skip
        changes.append(Change(e.event_id, e.tenant_id, e.user_id, handle, kind, e.target_id, e.status, at, version))
        if searchable:
            work.append(("index", tenant, uid, seq, at))
        if kind in KNOWLEDGE_TYPES:
            work.append(("derive", tenant, uid, seq, at))
    for month, rows in months.items():
        rows.sort(key=itemgetter(0))  # One user's rows then share index pages as they go in, and heap pages after.
        # Straight into the partition, because COPY is refused under the parent's row-level security.
        await copy_rows(db, tables[month], rows)
    if work:
        await db.execute(SQL["queue"], *zip(*work, strict=True))
    await announce(db, changes)
