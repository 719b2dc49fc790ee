"""Running a command's coroutine against the configured servers."""

import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

import uvloop

from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.database import Database

T = TypeVar("T")


def with_database(work: Callable[[Settings, Database], Awaitable[T]]) -> T:
    async def main() -> T:
        settings = Settings.load()
        async with Database(settings, "command") as database:
            return await work(settings, database)

    logging.basicConfig(format="%(message)s")
    for library in "aiokafka", "asyncio":
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)  # The command's own error says it in one line.
    return uvloop.run(main())
