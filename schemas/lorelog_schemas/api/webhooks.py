"""Webhooks, and the log of their deliveries."""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

import msgspec

from lorelog_schemas.api.wire import Cursor, Limit, Request
from lorelog_schemas.events import Label

WebhookFormat = Literal["standard", "feishu"]
DeliveryState = Literal["pending", "delivered", "failed"]
Labels = Annotated[list[Label], msgspec.Meta(min_length=1, max_length=1000)]


class WebhookRequest(Request, kw_only=True):
    """A change must match each filter that is given. `secret` is a Feishu bot's, or else a `whsec_` of your own."""

    url: Annotated[str, msgspec.Meta(min_length=1, max_length=2048)]
    format: WebhookFormat = "standard"
    name: Label | None = None
    secret: Label | None = None
    types: Labels | None = None
    statuses: Labels | None = None
    scopes: Labels | None = None
    per_minute: Annotated[int, msgspec.Meta(ge=1, le=600_000, description="The most requests to send.")] | None = None


class Webhook(msgspec.Struct):
    """`url` is shown without its query, or a Feishu bot's token."""

    webhook_id: UUID
    name: str | None
    url: str
    format: WebhookFormat
    types: list[str] | None
    statuses: list[str] | None
    scopes: list[str] | None
    per_minute: int
    created_at: datetime
    paused_until: datetime | None


class NewWebhook(Webhook):
    """The only time that a generated `secret` is shown."""

    secret: str | None


class WebhooksRequest(Request, kw_only=True):
    pass


class DeleteWebhookRequest(Request, kw_only=True):
    webhook_id: UUID


class DeliveriesRequest(Request, kw_only=True):
    webhook_id: UUID
    state: DeliveryState | None = None
    limit: Limit = 100
    cursor: Cursor | None = None


class Delivery(msgspec.Struct):
    """`result` describes the last attempt. `type` and `event_id` are looked up in memory, and not kept in the log."""

    delivery_id: UUID
    state: DeliveryState
    type: str | None
    event_id: str | None
    queued_at: datetime
    attempts: int
    attempted_at: datetime | None
    retry_at: datetime | None
    result: str | None


class RedeliverRequest(Request, kw_only=True):
    """Without `delivery_id`, all that have failed."""

    webhook_id: UUID
    delivery_id: UUID | None = None


class Redelivery(msgspec.Struct):
    queued: int
