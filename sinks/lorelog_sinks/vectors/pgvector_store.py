"""An index as one PostgreSQL table of half-precision vectors, searched exactly, under row-level security."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import asyncpg
import msgspec

from lorelog_schemas.errors import Halt, Unavailable
from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.database import Connection, Database, PoolSettings
from lorelog_sinks.postgres.statements import load_statements
from lorelog_sinks.vectors import rules
from lorelog_sinks.vectors.interface import Hit, Key, Vectors

SQL = load_statements(__file__)
POOL_SIZE = 4
ROWS_AT_ONCE = 1000
T = TypeVar("T")


class PgvectorStore:
    def __init__(self, settings: Settings, name: str) -> None:
        self._settings = settings
        self._name = name
        self._table = f"vectors_{name}"
        self._sql = {key: text.replace("{table}", self._table) for key, text in SQL.items()}
        size = min(POOL_SIZE, settings.section(PoolSettings).database_pool_size)
        variables = {**settings.variables, "LORELOG_DATABASE_POOL_SIZE": str(size)}
        self._database = Database(msgspec.structs.replace(settings, variables=variables), "vectors")
        self._running: set[asyncio.Task[Any]] = set()

    async def create(self, dimensions: int) -> None:
        if await self._bounded(self._ensure_table(dimensions)) != dimensions:
            raise rules.other_dimensions(self._name, dimensions)

    async def drop(self) -> None:
        await self._bounded(self._drop_table())

    async def index_names(self) -> list[str]:
        async with self._database.writer() as db:
            return [table.removeprefix("vectors_") for (table,) in await db.fetch(SQL["tables"])]

    async def write(self, tenant: int, keys: Sequence[Key], vectors: Vectors) -> None:
        pairs = rules.last_by_key(keys, vectors)
        for start in range(0, len(pairs), ROWS_AT_ONCE):
            await self._bounded(self._insert(tenant, pairs[start : start + ROWS_AT_ONCE]))

    async def settle(self, tenant: int) -> None:
        """Committed rows are durable and visible, so this only checks that the table is still there."""
        await self._as_writer("probe", tenant)

    async def search(self, tenant: int, uids: Sequence[int], vector: Vectors, limit: int) -> list[Hit]:
        return await self._nearest("search", tenant, vector, limit, list(uids))

    async def search_among(self, tenant: int, keys: Sequence[Key], vector: Vectors, limit: int) -> list[Hit]:
        uids, seqs = [key.uid for key in keys], [key.seq for key in keys]
        return await self._nearest("search_among", tenant, vector, limit, uids, seqs)

    async def delete(self, tenant: int, keys: Sequence[Key]) -> None:
        await self._as_writer("delete", tenant, [key.uid for key in keys], [key.seq for key in keys])

    async def delete_users(self, tenant: int, uids: Sequence[int]) -> None:
        while await self._as_writer("delete_users", tenant, list(uids)):
            pass

    async def delete_tenant(self, tenant: int) -> None:
        while await self._as_writer("delete_tenant", tenant):
            pass

    async def count(self, tenant: int) -> int:
        [(count,)] = await self._as_writer("count", tenant)
        return int(count)

    async def close(self) -> None:
        await self._database.__aexit__()

    async def _nearest(self, statement: str, tenant: int, vector: Vectors, limit: int, *among: list[int]) -> list[Hit]:
        if not all(among) or limit < 1:
            return []
        rules.check_vectors(vector)
        rows = await self._bounded(
            self._read(statement, tenant, vector.tolist(), min(limit, rules.MOST_HITS), *among), rules.SEARCH_SECONDS
        )
        return [Hit(Key(uid, seq), min(1.0, -negated_cosine)) for uid, seq, negated_cosine in rows]

    async def _ensure_table(self, dimensions: int) -> int:
        """The dimensions that the table has. Only making it needs the owner."""
        async with self._database.writer() as db:
            if found := await db.fetchval(SQL["dimensions"], self._table):
                return int(found)
        async with self._database.session("database_owner_url") as db, db.transaction():
            await db.execute(SQL["lock_definition"], self._table)
            if found := await db.fetchval(SQL["dimensions"], self._table):
                return int(found)
            if not await db.fetchval(SQL["has_halfvec"]):
                raise Halt("The database lacks pgvector 0.7 or later. As a superuser, run `CREATE EXTENSION vector`.")
            roles = {"writer": self._role("database_url"), "reader": self._role("database_reader_url")}
            await db.execute(self._sql["create"].format(dimensions=int(dimensions), **roles))
        return dimensions

    async def _drop_table(self) -> None:
        async with self._database.session("database_owner_url") as db:
            await db.execute(self._sql["drop"])

    def _role(self, url_setting: str) -> str:
        if not (user := urlsplit(self._settings.require(url_setting)).username):
            raise Halt(f"LORELOG_{url_setting.upper()} must name its user, as in postgresql://user@host/database.")
        return '"' + unquote(user).replace('"', '""') + '"'

    async def _read(self, statement: str, tenant: int, *arguments: object) -> list[asyncpg.Record]:
        async with self._database.reader(tenant) as db:
            return await db.fetch(self._sql[statement], tenant, *arguments)

    async def _as_writer(self, statement: str, tenant: int, *arguments: object) -> list[asyncpg.Record]:
        async def run() -> list[asyncpg.Record]:
            async with self._writer(tenant) as db:
                return await db.fetch(self._sql[statement], tenant, *arguments)

        return await self._bounded(run())

    async def _insert(self, tenant: int, pairs: list[tuple[Key, Vectors]]) -> None:
        async with self._writer(tenant) as db:
            await db.executemany(self._sql["write"], ((tenant, *key, vector.tolist()) for key, vector in pairs))

    @asynccontextmanager
    async def _writer(self, tenant: int) -> AsyncIterator[Connection]:
        async with self._database.transaction() as db:
            await db.execute(SQL["enter_tenant"], tenant)
            yield db

    async def _bounded(self, work: Coroutine[Any, Any, T], seconds: float = rules.CHANGE_SECONDS) -> T:
        """Does not wait for cancelled work to end, since cancelling a query needs a server that answers."""
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        try:
            async with asyncio.timeout(seconds):
                return await asyncio.shield(task)
        except TimeoutError:
            raise Unavailable(f"PostgreSQL did not answer for the vector index within {seconds} s.") from None
        except asyncpg.PostgresError as error:
            raise Unavailable(f"PostgreSQL refused a call on the vector index: {error.args[0]}") from error
        except Halt as error:
            if isinstance(error.__cause__, asyncpg.UndefinedTableError):
                raise rules.lost("PostgreSQL", self._name) from error
            raise
        finally:
            task.cancel()
