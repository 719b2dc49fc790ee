"""Writing new events: their rows, their changes, and the work that they leave for other roles."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import count

from lorelog_schemas.changes import change_key, change_opening
from lorelog_schemas.hints import user_hints
from lorelog_sinks.postgres import outbox
from lorelog_sinks.postgres.copying import copy_lines
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.intake import Author, Candidate, Month
from lorelog_sinks.postgres.people import Person, advance
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)


async def write_rows(
    db: Connection,
    fresh: Sequence[Candidate],
    counts: Mapping[Author, int],
    owners: Mapping[Author, Person],
    tables: Mapping[Month, str],
) -> None:
    """Locks the owners for the rest of the transaction.

    All is written user by user: rows then share index and heap pages, and changes compress better.
    """
    numbers = {author.uid: number for author, number in counts.items()}
    seqs, versions = await advance(db, {p.handle: p for p in owners.values()}.values(), numbers, numbers)
    people, writers = {}, {}
    for author, person in owners.items():
        uid, handle = author.uid, person.handle
        if handle not in people:  # Linked ids count on from one version.
            people[handle] = count(versions[uid] + 1), outbox.Run(change_key(author.tenant_id, handle), [])
        numbering, run = people[handle]
        opening = change_opening(author.tenant_id, author.user_id, handle)
        writers[author] = uid, b"%d" % uid, count(seqs[uid] + 1), numbering, opening, run.lines

    months: defaultdict[Month, defaultdict[int, list[bytes]]] = defaultdict(lambda: defaultdict(list))
    work: list[tuple[str, int, int, int, datetime]] = []
    for c in fresh:
        uid, start, sequence, numbering, opening, changes = writers[c.author]
        seq, version = next(sequence), next(numbering)
        months[c.month][uid].append(b"%b,%d,%d,%b\n" % (start, seq, version, c.cells))
        changes.append(b"%b%d,%b\n" % (opening, version, c.happening))
        if c.searchable:
            work.append(("index", c.author.tenant, uid, seq, c.timestamp))
        if c.knowledge:
            work.append(("derive", c.author.tenant, uid, seq, c.timestamp))
    for month, lines in months.items():
        # Straight into the partition, because COPY is refused under the parent's row-level security.
        await copy_lines(db, tables[month], [b"".join(lines.pop(uid)) for uid in sorted(lines)])
    if work:
        await db.execute(SQL["queue"], *zip(*work, strict=True))
    await outbox.add(db, [run for _, run in people.values()], user_hints({author.user_id for author in owners}))
