"""Whether the rows agree with the ledger and with their users' counts."""

from collections.abc import AsyncIterator

from lorelog_sinks.doctor.findings import Finding, Patient, failed, warning
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.installation import load_installation
from lorelog_sinks.postgres.ledger import find_entries
from lorelog_sinks.postgres.statements import load_statements
from lorelog_sinks.postgres.tenants import all_tenants

SQL = load_statements(__file__)
_LONG = 3600


async def ledger(patient: Patient) -> AsyncIterator[Finding]:
    hasher = (await load_installation(patient.database)).hasher
    async with patient.database.writer() as db:
        for tenant in await all_tenants(db):
            rows = await db.fetch(SQL["event_ids"], tenant.id, patient.sample)
            keys = {hasher.event(tenant.name, event_id) for (event_id,) in rows}
            if missing := len(keys) - len(await find_entries(db, tenant.id, list(keys))):
                yield failed(
                    f"`{tenant.name}`: {missing} of {len(keys)} sampled events have no ledger entry, so a repeat of "
                    "them would be stored twice",
                    "Restore the whole database from one backup (docs/backup.md), and never single tables.",
                )


async def counts(patient: Patient) -> AsyncIterator[Finding]:
    async with patient.database.writer() as db:
        for tenant in await all_tenants(db):
            if wrong := await db.fetch(SQL["miscounted"], tenant.id, patient.sample, timeout=_LONG):
                detail = f"`{tenant.name}`: {len(wrong)} sampled users have a count that differs from their rows"
                yield failed(detail, "Find out who changed `user_actions`. Then run `lorelog doctor --recount`.")


async def erasures(patient: Patient) -> AsyncIterator[Finding]:
    async with patient.database.writer() as db:
        [(count, steps)] = await db.fetch(SQL["overdue_erasures"])
    if count:
        advice = "Start the api and notify roles, and the store that the step names."
        yield warning(f"{count} erasures have waited over ten minutes for: {steps}", advice)


async def recount_users(database: Database) -> int:
    """Safe beside running workers. Returns how many counts were wrong."""
    corrected = 0
    async with database.writer() as db:
        for tenant in await all_tenants(db):
            for (uid,) in await db.fetch(SQL["miscounted"], tenant.id, None, timeout=_LONG):
                async with db.transaction():
                    await db.execute(SQL["lock_user"], tenant.id, uid)  # The count below then sees every batch.
                    await db.execute(SQL["recount"], tenant.id, uid)
                corrected += 1
    return corrected
