"""What every operation is given."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from lorelog.sender import Sender
from lorelog_schemas.settings import Settings
from lorelog_server.access.auditor import Auditor
from lorelog_server.access.oidc import OidcVerifier
from lorelog_server.access.opa import Policy
from lorelog_server.access.rates import RateLimiter
from lorelog_server.sealing import Sealer
from lorelog_server.settings import ApiSettings
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.installation import Installation, load_installation
from lorelog_sinks.privacy.restore import Guard

T = TypeVar("T")


@dataclass(frozen=True)
class Services:
    settings: Settings
    database: Database
    guard: Guard
    installation: Installation
    sender: Sender
    sealer: Sealer
    policy: Policy
    audit: Auditor
    oidc: OidcVerifier
    rates: RateLimiter
    stopping: asyncio.Event = field(default_factory=asyncio.Event)  # Endless responses end when it is set.
    _kept: dict[type, Any] = field(default_factory=dict)

    def keep(self, thing: T) -> T:
        """Holds a feature's long-lived object under its class. Call it in the feature's `lifespan`."""
        self._kept[type(thing)] = thing
        return thing

    def get(self, kind: type[T]) -> T:
        return cast(T, self._kept[kind])


@asynccontextmanager
async def open_services(settings: Settings) -> AsyncIterator[Services]:
    options, guard = settings.section(ApiSettings), Guard(settings)
    async with (
        Database(settings, "api", on_connect=guard.admit) as database,
        Policy(settings.require("opa_url"), options.opa_timeout) as policy,
        Sender(settings, options.api_kafka_timeout) as sender,
        aclosing(Auditor(database)) as audit,
    ):
        installation = await load_installation(database)
        yield Services(
            settings=settings,
            database=database,
            guard=guard,
            installation=installation,
            sender=sender,
            sealer=Sealer(installation.hash_key),
            policy=policy,
            audit=audit,
            oidc=OidcVerifier(database),
            rates=RateLimiter(options.api_rate_limit),
        )
