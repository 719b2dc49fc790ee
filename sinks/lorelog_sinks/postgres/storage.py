"""How much room the tables take."""

from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)


async def table_sizes(db: Connection) -> dict[str, int]:
    """Bytes, with indexes and partitions. pgvector's tables count as `vectors`."""
    return {table: size for table, size in await db.fetch(SQL["sizes"])}
