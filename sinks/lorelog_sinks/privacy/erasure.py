"""The first step of an erasure: one brief transaction, after which nothing of the person is stored or served.

It leaves a job, which `Eraser` finishes.
"""

from collections.abc import Sequence
from datetime import UTC, datetime

from lorelog_schemas.changes import ERASED, Change
from lorelog_schemas.events import Tenant
from lorelog_schemas.hashing import Hasher
from lorelog_sinks.postgres.database import Connection, Database
from lorelog_sinks.postgres.installation import stop_ingest
from lorelog_sinks.postgres.outbox import announce
from lorelog_sinks.postgres.people import find_person
from lorelog_sinks.postgres.statements import load_statements
from lorelog_sinks.privacy import jobs, journal, links
from lorelog_sinks.privacy.journal import Erased, Subject

SQL = load_statements(__file__)


async def begin_erasure(
    database: Database, hasher: Hasher, tenant: Tenant, user_id: str | None, receipt_id: str
) -> None:
    """Of the person, known or not, with all linked ids; with None, of the whole tenant."""
    async with database.transaction() as db:
        await stop_ingest(db)
        await links.require_alive(db, tenant)
        if user_id is None:
            subjects, uids = [Subject.of(hasher, tenant.name)], list[int]()
        else:
            subjects, uids = await _whole_person(db, hasher, tenant, user_id)
        # Read once ingest has stopped, so that all that was stored had been published before it.
        at = await db.fetchval(SQL["clock"])
        entry = Erased(hasher.owner(tenant.name), subjects, receipt_id, at)
        await journal.record(db, entry)
        await apply_erasure(db, entry, tenant, uids)


async def apply_erasure(db: Connection, entry: Erased, tenant: Tenant | None, uids: Sequence[int]) -> None:
    """Call with ingest stopped. A restored database may lack the users, or even the tenant."""
    owners = [subject.owner for subject in entry.subjects]
    await db.execute(SQL["entomb"], owners, entry.at)
    if entry.whole_tenant:
        await db.execute(SQL["await_none"], entry.tenant)
        await journal.release(db, entry.tenant)
    if tenant is None:
        return
    if entry.whole_tenant:
        await db.execute(SQL["remove_tenant"], tenant.id)  # Its keys go with it.
    else:
        await remove_users(db, tenant.id, tenant.name, uids)
    targets = jobs.Targets(entry.subjects, list(uids))
    await jobs.add_job(db, entry.receipt_id, tenant, "tenant" if entry.whole_tenant else "person", targets, entry.at)


async def remove_users(db: Connection, tenant: int, tenant_name: str, uids: Sequence[int]) -> None:
    """Announces it once for each id. Writers that run behind ingest find nobody to lock, and give up."""
    now = datetime.now(UTC)
    latest: dict[str, int] = {}
    changes = []
    for user_id, handle, version in await db.fetch(SQL["remove_users"], tenant, uids):
        latest[handle] = latest.get(handle, version) + 1
        changes.append(Change(None, tenant_name, user_id, handle, ERASED, None, None, now, latest[handle]))
    if changes:
        await announce(db, changes)


async def _whole_person(
    db: Connection, hasher: Hasher, tenant: Tenant, user_id: str
) -> tuple[list[Subject], list[int]]:
    await links.welcome(db, hasher, tenant)
    named = Subject.of(hasher, tenant.name, user_id)
    person = await find_person(db, tenant.id, user_id)
    uids = person.uids if person else {}
    awaited = await links.awaited_with(db, named, person.handle if person else None)
    subjects = {named, *awaited, *(Subject.of(hasher, tenant.name, name) for name in uids)}
    return sorted(subjects), list(uids.values())
