"""From the outbox to the queue of deliveries."""

import msgspec

from lorelog_schemas.changes import Change
from lorelog_sinks.postgres import deliveries, webhooks
from lorelog_sinks.postgres.database import Connection, listen
from lorelog_sinks.postgres.outbox import Unsent

_decode = msgspec.json.Decoder(Change).decode


class WebhookFeed:
    """Knows which tenants have webhooks, so that the others' changes cost no statement and no decoding."""

    def __init__(self) -> None:
        self._tenants: set[bytes] = set()
        self._current = False

    async def follow(self, db: Connection) -> None:
        """For a feed that is kept. The session hears of a new webhook before it can read any later change."""
        await listen(db, webhooks.CHANNEL, self._heard)

    async def enqueue(self, db: Connection, unsent: Unsent) -> None:
        """Call before the changes leave the outbox."""
        if not self._current:
            self._current = True
            self._tenants = {name.encode() for name in await webhooks.tenants_with_webhooks(db)}
        if tenants := self._tenants:
            pairs = zip(unsent.keys, unsent.values, strict=True)
            await deliveries.enqueue(db, [_decode(value) for key, value in pairs if key.partition(b"/")[0] in tenants])

    def _heard(self, _: str) -> None:
        self._current = False
