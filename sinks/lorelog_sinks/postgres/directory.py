"""What an ingest worker remembers between batches. It holds for one revision, and is then replaced whole."""

from collections.abc import Collection
from datetime import UTC, date, datetime

from lorelog_schemas.events import Tenant
from lorelog_schemas.hashing import Hasher
from lorelog_schemas.records import Record
from lorelog_sinks.postgres.database import Connection, Database
from lorelog_sinks.postgres.people import Name, Person
from lorelog_sinks.postgres.statements import load_statements
from lorelog_sinks.postgres.tenants import find_tenants

SQL = load_statements(__file__)
Owner = tuple[str, str]  # tenant_id and user_id; an empty user_id is the whole tenant
MOST_PEOPLE = 100_000


class Directory:
    def __init__(self, database: Database, hasher: Hasher, revision: int | None = None) -> None:
        self._database = database
        self._hasher = hasher
        self.revision = revision
        self.tenants: dict[str, Tenant] = {}
        self.tables: dict[tuple[int, int], str] = {}  # by year and month
        self.people: dict[Name, Person] = {}  # Whoever is here has had their tombstone looked up.
        self.erasures: dict[Owner, datetime] = {}

    async def learn_tenants(self, names: set[str]) -> None:
        """A tenant that is absent is asked for again each time: it may have just been created."""
        if unknown := names - self.tenants.keys():
            async with self._database.writer() as db:
                self.tenants |= await find_tenants(db, unknown)

    async def learn_months(self, months: set[tuple[int, int]]) -> None:
        """Makes missing partitions, outside the batch's transaction so that their locks are brief."""
        for year, month in sorted(months - self.tables.keys()):
            async with self._database.writer() as db:
                self.tables[year, month] = await db.fetchval(SQL["ensure_month"], date(year, month, 1))

    async def learn_erasures(self, db: Connection, owners: Collection[Owner]) -> None:
        """Looks up these owners, and their tenants."""
        if not owners:
            return
        hashed = {self._hasher.owner(*owner): owner for owner in {*owners, *((tenant, "") for tenant, _ in owners)}}
        self.erasures |= {hashed[owner]: at for owner, at in await db.fetch(SQL["tombstones"], list(hashed))}

    def was_erased(self, tenant_id: str, user_id: str) -> bool:
        return (tenant_id, user_id) in self.erasures or (tenant_id, "") in self.erasures

    def is_erased(self, tenant_id: str, user_id: str, dated: datetime | None, record: Record) -> bool:
        """Whether an erasure of the user or the tenant came after the event's time, or after its publication."""
        for owner in (tenant_id, user_id), (tenant_id, ""):
            if (at := self.erasures.get(owner)) is None:
                continue
            # Many producers give whole seconds, and a new event just after the erasure must not look older.
            if dated is not None and dated.replace(tzinfo=dated.tzinfo or UTC) < at.replace(microsecond=0):
                return True
            if (record.timestamp or 0) < at.timestamp() * 1000:
                return True
        return False

    def trim(self) -> None:
        if len(self.people) + len(self.erasures) > MOST_PEOPLE:
            self.people.clear()
            self.erasures.clear()
