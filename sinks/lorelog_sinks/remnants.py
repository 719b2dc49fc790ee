"""What recall keeps beside the memory itself, and has to give up when memory is removed."""

from collections.abc import Collection

from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.installation import Installation
from lorelog_sinks.postgres.statements import load_statements
from lorelog_sinks.profile_cache import ProfileCache

SQL = load_statements(__file__)


async def drop_cached(
    settings: Settings, installation: Installation, tenant: int, uids: Collection[int] | None
) -> bool:
    """Call after the commit; without `uids` for a whole tenant. False if Redis did not answer.

    What then remains is sealed, is never served again, and expires within seven days.
    """
    if not settings.redis_url:
        return True
    async with ProfileCache(settings, installation) as cache:
        return await cache.drop(tenant, uids)


async def drop_trace_queries(db: Connection, tenant: int, uids: Collection[int]) -> None:
    """Call in the transaction that removes memory, which a request may have repeated."""
    await db.execute(SQL["drop_trace_queries"], tenant, list(uids))
