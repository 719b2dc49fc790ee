"""The beginnings of event ids that a tenant keeps for its producers."""

import re
from collections.abc import Sequence

from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import Tenant
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
_LIKE_OURS = re.compile(r"(doc_)?[0-9a-f]*|do|doc")  # how the ids of the SDK and of documents can begin


async def reserved_prefixes(db: Connection, tenant: Tenant) -> tuple[str, ...]:
    return tuple(await db.fetchval(SQL["read"], tenant.id) or ())


async def change_prefixes(db: Connection, tenant: Tenant, reserve: Sequence[str], release: Sequence[str]) -> None:
    for prefix in reserve:
        if _LIKE_OURS.fullmatch(prefix):
            raise Rejected(f"Ids that Lorelog makes for users can begin with `{prefix}`. Reserve a longer prefix.")
    await db.execute(SQL["change"], tenant.id, reserve, release)
