"""Tenants."""

from collections.abc import Iterable
from zoneinfo import ZoneInfo, available_timezones

from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import Tenant
from lorelog_schemas.rules import currency_code
from lorelog_sinks.postgres.database import Connection, Row
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)


async def create_tenant(db: Connection, name: str, timezone: str = "UTC", currency: str | None = None) -> Tenant:
    # The slash divides tenant from person in the keys of changes.
    if not (0 < len(name) <= 128 and name.isprintable() and name == name.strip()) or "/" in name:
        raise Rejected("A tenant's name has 1 to 128 printable characters, without `/` or spaces around it.")
    zones = {zone.lower(): zone for zone in available_timezones() - {"localtime"}}
    if timezone.lower() not in zones:
        raise Rejected(f"The time zone `{timezone}` is unknown. Use an IANA name, such as Asia/Shanghai.")
    row = await db.fetchrow(SQL["create"], name, zones[timezone.lower()], currency_code(currency) if currency else None)
    if row is None:
        raise Rejected(f"The tenant `{name}` exists already.")
    return to_tenant(row)


async def find_tenants(db: Connection, names: Iterable[str]) -> dict[str, Tenant]:
    return {row["name"]: to_tenant(row) for row in await db.fetch(SQL["find"], list(names))}


async def require_tenant(db: Connection, name: str) -> Tenant:
    if tenant := (await find_tenants(db, [name])).get(name):
        return tenant
    raise Rejected(f"The tenant `{name}` does not exist. Create it with `lorelog tenant create`.")


async def all_tenants(db: Connection) -> list[Tenant]:
    return [to_tenant(row) for row in await db.fetch(SQL["all"])]


def to_tenant(row: Row) -> Tenant:
    return Tenant(row["id"], row["name"], ZoneInfo(row["timezone"]), row["currency"])
