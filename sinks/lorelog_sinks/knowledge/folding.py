"""Working off the queue of preferences and facts."""

from operator import itemgetter

from lorelog_schemas.events import Tenant
from lorelog_schemas.knowledge.settings import KnowledgeSettings
from lorelog_sinks.knowledge.sources import Work, claims_of
from lorelog_sinks.knowledge.threads import fold_in, save_threads
from lorelog_sinks.knowledge.work import Crew, Job, take_turn
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.queues import by_index
from lorelog_sinks.postgres.statements import load_statements
from lorelog_sinks.postgres.tenants import to_tenant

SQL = load_statements(__file__)
_BATCH = 1000  # Its persons are locked while it is written.
_BATCH_BYTES = 4 << 20


async def tenants_with_work(database: Database) -> list[Tenant]:
    """The longest wait comes first."""
    async with database.writer() as db, by_index(db):
        return [to_tenant(row) for row in sorted(await db.fetch(SQL["tenants"]), key=itemgetter("queued_at"))]


async def fold_batch(database: Database, tenant: Tenant, rules: KnowledgeSettings, size: int = _BATCH) -> int:
    """Folds the tenant's oldest queued events, and returns their number: 0 if another replica is at it."""
    async with database.transaction() as db:
        if not await take_turn(db, Job.FOLD, tenant):
            return 0
        await db.execute("set local enable_sort = off")  # or, analysed while empty, the whole queue is sorted
        rows = await db.fetch(SQL["oldest"], tenant.id, size)
        await db.execute("set local enable_sort to default")
        if not (work := [Work(*row[1:]) for row in rows]):
            return 0
        crew = await Crew.gather(db, tenant, {item.uid for item in work})
        found, count = await claims_of(db, tenant, work, rules, _BATCH_BYTES)
        threads = await fold_in(db, tenant.id, crew.people, (s for s in found if s.uid in crew.people), rules)
        await crew.lock((thread.new[-1].uid, thread.belief.scope) for thread in threads if thread.changed)
        await save_threads(db, tenant.id, threads, rules)
        places, uids, seqs, _ = zip(*rows[:count], strict=True)
        await db.execute(SQL["done"], places, uids, seqs)
    return count
