"""The schema's migrations, and the constants that the first one makes."""

import re
from pathlib import Path
from typing import NamedTuple

from lorelog_schemas.errors import Halt
from lorelog_schemas.hashing import Hasher
from lorelog_sinks.postgres.database import Connection, Database
from lorelog_sinks.postgres.locks import Lock
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
MIGRATIONS = Path(__file__).with_name("migrations")


class Installation(NamedTuple):
    name: str
    hash_key: bytes
    hasher: Hasher


async def load_installation(database: Database) -> Installation:
    """Refuses a schema that is older or newer than this code."""
    async with database.writer() as db:
        if await _outstanding(db):
            raise Halt("The database schema is out of date. Run `lorelog migrate`.")
        [(name, key)] = await db.fetch(SQL["load"])
    return Installation(name, key, Hasher(key))


async def migrate(database: Database) -> list[str]:
    """Applies the outstanding migrations, all or none, and returns their names."""
    roles = {}
    for role, setting in ("writer", "database_url"), ("reader", "database_reader_url"):
        async with database.session(setting) as db:
            roles[role] = await db.fetchval("select current_user")
    async with database.session("database_owner_url") as db, db.transaction():
        await db.execute(f"set local lock_timeout = 0; select pg_advisory_xact_lock({Lock.SCHEMA}, 0)")
        # Functions keep this path, and must not let a caller's temporary table stand in for ours.
        await db.execute("select set_config('search_path', quote_ident(current_schema()) || ', pg_temp', true)")
        await _check_encoding(db)
        await _check_reader(db, roles["reader"], roles["writer"])
        quoted = {role: await db.fetchval("select quote_ident($1)", name) for role, name in roles.items()}
        await db.execute(SQL["create_migrations"])
        if outstanding := await _outstanding(db):
            # A batch locks partitions without their parent, so it could deadlock with a change to all of them.
            await db.execute(f"select pg_advisory_xact_lock({Lock.INGEST}, 0)")
        for path in outstanding:
            script = re.sub(r"(?<!:):(writer|reader)\b", lambda found: quoted[found[1]], path.read_text("utf-8"))
            await db.execute(script, timeout=24 * 3600)
            await db.execute(SQL["record"], path.stem)
    return [path.stem for path in outstanding]


async def stop_ingest(db: Connection) -> None:
    """Until the transaction ends no batch runs, and afterwards each worker drops its caches. Be brief."""
    await db.execute(f"select pg_advisory_xact_lock({Lock.INGEST}, 0)")
    await db.execute(SQL["raise_revision"])


async def _outstanding(db: Connection) -> list[Path]:
    known = {path.stem: path for path in sorted(MIGRATIONS.glob("*.sql"))}
    applied = {name for (name,) in await db.fetch(SQL["applied"])}
    if newer := applied - known.keys():
        raise Halt(f"The database was migrated by a newer Lorelog (to {max(newer)}). Upgrade this one.")
    return [path for name, path in known.items() if name not in applied]


async def _check_encoding(db: Connection) -> None:
    """In any other, one character that it lacks would fail its whole batch for ever."""
    if (encoding := await db.fetchval("show server_encoding")) != "UTF8":
        raise Halt(f"The database's encoding is {encoding}. Create it with `ENCODING 'UTF8'`.")


async def _check_reader(db: Connection, reader: str, writer: str) -> None:
    for other in writer, await db.fetchval("select current_user"):
        [powers] = await db.fetch(SQL["powers"], reader, other)
        if powers["bypasses"] or powers["writes"]:
            raise Halt(
                f"The role `{reader}` of LORELOG_DATABASE_READER_URL would bypass row-level security. It must not be "
                "a superuser, have BYPASSRLS, or be or belong to the writer or the owner."
            )
