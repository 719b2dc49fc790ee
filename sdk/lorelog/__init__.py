"""Long-term user memory for AI agents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lorelog_schemas.errors import Halt, LorelogError, Rejected, Unavailable

if TYPE_CHECKING:
    from lorelog.client import AsyncClient as AsyncClient
    from lorelog.client import Client as Client
    from lorelog.errors import BadRequest as BadRequest
    from lorelog.errors import CallError as CallError
    from lorelog.errors import Conflict as Conflict
    from lorelog.errors import Forbidden as Forbidden
    from lorelog.errors import Gone as Gone
    from lorelog.errors import NotFound as NotFound
    from lorelog.errors import NotStored as NotStored
    from lorelog.errors import ServerError as ServerError
    from lorelog.errors import TooLarge as TooLarge
    from lorelog.errors import TooManyRequests as TooManyRequests
    from lorelog.errors import Unauthenticated as Unauthenticated
    from lorelog.errors import Unreachable as Unreachable
    from lorelog.producer import AsyncProducer as AsyncProducer
    from lorelog.producer import Producer as Producer
    from lorelog.subscriber import Subscriber as Subscriber
    from lorelog.view import AsyncSyncedView as AsyncSyncedView
    from lorelog.view import SyncedView as SyncedView
    from lorelog_schemas.settings import Settings as Settings

__all__ = ["AsyncClient", "Client", "Halt", "LorelogError", "Rejected", "Unavailable"]

# Each is imported when it is first used: some need an extra, and the server's roles need none of them.
_HOMES = {
    "lorelog.client": ("AsyncClient", "Client"),
    "lorelog.errors": (
        *("BadRequest", "CallError", "Conflict", "Forbidden", "Gone", "NotFound", "NotStored", "ServerError"),
        *("TooLarge", "TooManyRequests", "Unauthenticated", "Unreachable"),
    ),
    "lorelog.producer": ("AsyncProducer", "Producer"),
    "lorelog.subscriber": ("Subscriber",),
    "lorelog.view": ("AsyncSyncedView", "SyncedView"),
    "lorelog_schemas.settings": ("Settings",),
}


def _find(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'lorelog' has no attribute {name!r}")


if not TYPE_CHECKING:  # Or type checkers would let any misspelt name pass.
    __getattr__ = _find
