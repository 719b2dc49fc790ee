"""Running a command's coroutine against the configured servers."""

import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

import uvloop

from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.privacy.restore import guarded_database

T = TypeVar("T")


def with_database(
    work: Callable[[Settings, Database], Awaitable[T]], given: Settings | None = None, *, guarded: bool = True
) -> T:
    """Applies the journal first if the database has been restored. Diagnosis and repair are not `guarded`."""

    async def main() -> T:
        settings = given or Settings.load()
        async with (guarded_database if guarded else Database)(settings, "command") as database:
            return await work(settings, database)

    logging.basicConfig(format="%(message)s")
    for library in "aiokafka", "asyncio":
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)  # The command's own error says it in one line.
    return uvloop.run(main())
