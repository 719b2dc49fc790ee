"""Webhooks, and their deliveries."""

from collections.abc import Sequence
from typing import TypedDict, Unpack
from uuid import UUID

from lorelog.calls.arguments import Paging
from lorelog.exchange import Caller, Steps
from lorelog.transport import call
from lorelog_schemas.api.webhooks import Delivery, DeliveryState, NewWebhook, Redelivery, Webhook, WebhookFormat
from lorelog_schemas.api.wire import Page


class WebhookOptions(TypedDict, total=False):
    """A change must match each of `types`, `statuses` and `scopes` that is given."""

    format: WebhookFormat
    name: str | None
    secret: str | None
    types: Sequence[str] | None
    statuses: Sequence[str] | None
    scopes: Sequence[str] | None
    per_minute: int | None


class Webhooks(Caller):
    @call
    def create_webhook(self, url: str, **options: Unpack[WebhookOptions]) -> Steps[NewWebhook]:
        """Registers an endpoint for the tenant's changes from now on. A generated secret is shown this once."""
        return self._change("/v1/webhooks", NewWebhook, url=url, **options)

    @call
    def webhooks(self) -> Steps[Page[Webhook]]:
        """All the tenant's webhooks, oldest first."""
        return self._get("/v1/webhooks", Page[Webhook])

    @call
    def delete_webhook(self, webhook_id: UUID | str) -> Steps[Webhook]:
        """Deletes a webhook, with its pending deliveries and its log."""
        return self._delete("/v1/webhooks", Webhook, webhook_id=webhook_id)

    @call
    def deliveries(
        self, webhook_id: UUID | str, *, state: DeliveryState | None = None, **paging: Unpack[Paging]
    ) -> Steps[Page[Delivery]]:
        """A page of a webhook's deliveries, the last queued first."""
        return self._get("/v1/webhooks/deliveries", Page[Delivery], webhook_id=webhook_id, state=state, **paging)

    @call
    def redeliver(self, webhook_id: UUID | str, delivery_id: UUID | str | None = None) -> Steps[Redelivery]:
        """Queues one delivery again, or all that have failed."""
        return self._change("/v1/webhooks/redeliver", Redelivery, webhook_id=webhook_id, delivery_id=delivery_id)
