"""Database roles that may read one tenant through the view `analyst_actions`. All of this needs the owner."""

from collections.abc import Sequence
from typing import NamedTuple

from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import Tenant
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.statements import load_statements
from lorelog_sinks.privacy import journal

SQL = load_statements(__file__)


class Analyst(NamedTuple):
    role: str
    tenant_id: str
    scopes: list[str] | None


async def bind_analyst(db: Connection, role: str, tenant: Tenant, scopes: Sequence[str] | None) -> None:
    """Replaces any earlier binding of the role."""
    if (powerful := await db.fetchval(SQL["powerful"], role)) is None:
        raise Rejected(f"PostgreSQL has no role `{role}`. Have its administrator run CREATE ROLE first.")
    if powerful:
        raise Rejected(
            f"The role `{role}` can already reach Lorelog's tables, so the view would not confine it. "
            "Use a role that has no other rights in this database."
        )
    async with db.transaction():
        await _end_binding(db, role)
        await db.execute(SQL["bind"], role, tenant.id, scopes)
        await db.execute(await db.fetchval(SQL["grant"], role))


async def unbind_analyst(db: Connection, role: str) -> None:
    async with db.transaction():
        bound = await _end_binding(db, role)
        # An erased tenant leaves its analysts without a binding, but with the right to connect.
        revoke = await db.fetchval(SQL["revoke"], role)
        if not bound and revoke is None:
            raise Rejected(f"The role `{role}` is not bound to a tenant.")
        if revoke is not None:
            await db.execute(revoke)


async def all_analysts(db: Connection) -> list[Analyst]:
    return [Analyst(*row) for row in await db.fetch(SQL["all"])]


async def _end_binding(db: Connection, role: str) -> bool:
    """The journal keeps a restore from bringing it back."""
    if bound := bool(await db.fetchval(SQL["unbind"], role)):
        await journal.record(db, journal.Unbound(role))
    return bound
