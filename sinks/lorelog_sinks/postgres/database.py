"""Connections, and the translation of the driver's errors."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import asyncpg

from lorelog_schemas.errors import Halt, Rejected, Unavailable
from lorelog_schemas.settings import Count, Section, Settings
from lorelog_sinks.postgres.locks import Lock
from lorelog_sinks.postgres.statements import load_statements

if TYPE_CHECKING:
    Connection: TypeAlias = asyncpg.Connection[asyncpg.Record] | asyncpg.pool.PoolConnectionProxy[asyncpg.Record]
else:
    Connection = asyncpg.Connection
Row: TypeAlias = asyncpg.Record

SQL = load_statements(__file__)
log = logging.getLogger(__name__)

_DRIVER_ERRORS = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError)
# Connection, read-only standby, deadlock, resources, lock time-out, shutdown or cancel, I/O.
_PASSING_STATES = ("08", "25006", "25P03", "40", "53", "55P03", "57", "58")
_CONNECT_SECONDS = 5


class PoolSettings(Section, frozen=True):
    database_pool_size: Count = 16  # for each of the writer and the reader, in each process


class Database:
    """Pools that connect on first use. Whatever may pass by itself is raised as `Unavailable`."""

    def __init__(
        self, settings: Settings, name: str, on_connect: Callable[[Connection], Awaitable[None]] | None = None
    ) -> None:
        """`on_connect` sees each new connection before it is used, and may refuse it."""
        self._settings = settings
        self._on_connect = on_connect
        self._name = f"lorelog {name}"
        self._pools: dict[str, asyncpg.Pool[Row]] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for pool in self._pools.values():
            with suppress(TimeoutError):
                await asyncio.wait_for(pool.close(), 1)

    @asynccontextmanager
    async def writer(self) -> AsyncIterator[Connection]:
        """Sees every tenant. Anything that outlives a transaction, such as a session lock, needs `session`."""
        try:
            async with self._pooled("database_url") as db:
                yield db
        except Unavailable as error:
            if isinstance(error.__cause__, asyncpg.LockNotAvailableError):
                await self.evict_frozen()
            raise

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Connection]:
        """The writer, in a transaction."""
        async with self.writer() as db, _transaction(db, "begin"):
            yield db

    @asynccontextmanager
    async def reader(self, tenant: int, *, snapshot: bool = False) -> AsyncIterator[Connection]:
        """Sees one tenant, whatever a statement forgets to say. With `snapshot`, all statements see one moment."""
        isolation = "repeatable read" if snapshot else "read committed"
        begin = f"begin isolation level {isolation} read only; set local lorelog.tenant = {tenant:d}"
        async with self._pooled("database_reader_url") as db, _transaction(db, begin):
            yield db

    @asynccontextmanager
    async def session(self, url_setting: str = "database_url") -> AsyncIterator[Connection]:
        """A connection of its own, closed afterwards together with its locks and listeners."""
        db = None
        try:
            db = await _connect(self._settings.require(url_setting), **self._options())
            await db.execute(SQL["probe_client"])
            if self._on_connect:
                await self._on_connect(db)
            yield db
        except _DRIVER_ERRORS as error:
            raise await _translate(error, db, url_setting) from error
        finally:
            if db is not None:
                db.terminate()

    async def evict_frozen(self) -> None:
        """Ends our own connections that hold up others while their process is frozen."""
        async with self._pooled("database_url") as db:
            if evicted := await db.fetch(SQL["evict_frozen"], [Lock.INGEST, Lock.NOTIFY]):
                log.warning("ended %d connections of a frozen process", len(evicted))

    @asynccontextmanager
    async def _pooled(self, url_setting: str) -> AsyncIterator[Connection]:
        pool = self._pools.get(url_setting) or await self._open(url_setting)
        db = None
        try:
            db = await pool.acquire(timeout=2 * _CONNECT_SECONDS)
            yield db
        except _DRIVER_ERRORS as error:
            raise await _translate(error, db, url_setting) from error
        finally:
            if db is not None:
                with suppress(*_DRIVER_ERRORS):
                    await pool.release(db, timeout=_CONNECT_SECONDS)

    async def _open(self, url_setting: str) -> "asyncpg.Pool[Row]":
        pool = await asyncpg.create_pool(
            self._settings.require(url_setting),
            min_size=0,
            max_size=self._settings.section(PoolSettings).database_pool_size,
            connect=_connect,
            init=self._on_connect,  # type: ignore[arg-type]
            reset=_keep,
            **self._options(),
        )
        return self._pools.setdefault(url_setting, pool)

    def _options(self) -> dict[str, Any]:
        server = {"application_name": self._name, "lock_timeout": "3s", "jit": "off", "timezone": "UTC"}
        return {"timeout": _CONNECT_SECONDS, "command_timeout": 120, "server_settings": server}


async def listen(db: Connection, channel: str, heard: Callable[[str], None]) -> None:
    """Calls `heard` with each payload for as long as the session lasts. Poll as well: a lost connection is silent."""
    await db.add_listener(channel, lambda _db, _pid, _channel, payload: heard(str(payload)))


@asynccontextmanager
async def _transaction(db: Connection, begin: str) -> AsyncIterator[None]:
    # The driver's own would need another round trip to set the tenant.
    try:
        await db.execute(begin)
        yield
    except BaseException:
        await _answers(db, "rollback")
        raise
    await db.execute("commit")


async def _connect(*arguments: Any, **options: Any) -> "asyncpg.Connection[Row]":
    try:
        db: asyncpg.Connection[Row] = await asyncpg.connect(*arguments, **options)
    except (asyncpg.ClientConfigurationError, OSError):  # Both can be a ValueError too, as a bad certificate is.
        raise
    except ValueError:  # Its message may quote a part of the password.
        form = "postgresql://user:password@host:5432/name, with characters such as / @ # in the password %-encoded"
        raise asyncpg.ClientConfigurationError(f"it must be like {form}") from None
    return db


async def _keep(_: object) -> None:
    """Skips the pool's reset, a round trip: pooled connections hold no state outside transactions."""


async def _translate(error: Exception, db: Connection | None, url_setting: str) -> Exception:
    setting = f"LORELOG_{url_setting.upper()}"
    state = getattr(error, "sqlstate", None) or ""
    if state.startswith(("28", "3D", "42501")) or isinstance(error, asyncpg.ClientConfigurationError):
        return Halt(f"PostgreSQL refuses {setting}: {error}")
    if isinstance(error.__cause__, UnicodeEncodeError):
        return Rejected("A name or a text is not valid UTF-8.")
    if state == "42P01":
        return Halt(f"The database lacks a table ({error}). Run `lorelog migrate`.")
    if db is None or isinstance(error, OSError) or state.startswith(_PASSING_STATES) or not await _answers(db):
        if db is not None:
            _terminate(db)
        silence = "it did not answer in time" if isinstance(error, TimeoutError) else type(error).__name__
        detail = str(error).partition("\n")[0] or silence  # Further lines may quote a row.
        return Unavailable(f"PostgreSQL ({setting}) is not available: {detail}")
    raise error


async def _answers(db: Connection, statement: str = "select") -> bool:
    """Closes the connection if not. A lost one shows as nearly any error, even while `is_closed` denies it."""
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):  # The driver's own does not cover waiting for a cancellation.
            await db.execute(statement)
    except asyncpg.InFailedSQLTransactionError:
        return True
    except _DRIVER_ERRORS:
        _terminate(db)
        return False
    return True


def _terminate(db: Connection) -> None:
    with suppress(asyncpg.InterfaceError):  # The pool has taken it back already.
        db.terminate()
