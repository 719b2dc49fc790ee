"""What the commands for links, export, erasure and restore share."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, TypeVar

import msgspec
import typer

from lorelog_cli.running import with_database
from lorelog_schemas.events import Id
from lorelog_schemas.jsontext import UNSTORABLE
from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.installation import Installation, load_installation

if TYPE_CHECKING:
    from lorelog_sinks.privacy.eraser import Eraser

T = TypeVar("T")


def exact_id(text: str | None) -> str | None:
    """An empty variable in a script must not turn the erasure of a user into that of a tenant."""
    try:
        if text is None or not UNSTORABLE.search(msgspec.convert(text, Id)):
            return text
    except (msgspec.ValidationError, UnicodeEncodeError):
        pass
    raise typer.BadParameter("an id is 1 to 512 characters of valid text")


def with_installation(work: Callable[[Settings, Database, Installation], Awaitable[T]]) -> T:
    async def loaded(settings: Settings, database: Database) -> T:
        return await work(settings, database, await load_installation(database))

    return with_database(loaded)


@asynccontextmanager
async def open_eraser(settings: Settings, database: Database, installation: Installation) -> AsyncIterator["Eraser"]:
    from lorelog.sender import Sender
    from lorelog_sinks.indexes import Indexes
    from lorelog_sinks.privacy.eraser import Eraser

    async with Indexes(settings, installation) as indexes, Sender(settings) as sender:
        yield Eraser(settings, database, installation, indexes, sender.send)
