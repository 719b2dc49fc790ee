"""A tenant's webhooks and their deliveries. The notify role does the sending."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from urllib.parse import urlsplit
from uuid import UUID, uuid4

import msgspec

from lorelog_schemas.api.webhooks import (
    DeleteWebhookRequest,
    DeliveriesRequest,
    Delivery,
    NewWebhook,
    RedeliverRequest,
    Redelivery,
    Webhook,
    WebhookRequest,
    WebhooksRequest,
)
from lorelog_schemas.api.wire import Page
from lorelog_schemas.errors import Rejected
from lorelog_server.access.caller import Caller
from lorelog_server.access.grants import authorize, decide, refuse
from lorelog_server.errors import NotFound
from lorelog_server.http.route import Route
from lorelog_server.paging import Pager
from lorelog_server.services import Services
from lorelog_sinks.postgres import deliveries, webhooks
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.filters import NOTHING
from lorelog_sinks.webhooks import formats
from lorelog_sinks.webhooks.guard import Guard
from lorelog_sinks.webhooks.settings import WebhookSettings

_PER_MINUTE = {"standard": 6000, "feishu": 90}
_UNKNOWN = "The tenant has no webhook with this `webhook_id`."


async def create_webhook(services: Services, caller: Caller, request: WebhookRequest) -> NewWebhook:
    """Register an endpoint for the tenant's changes from now on.

    A standard webhook's signing secret is shown this once. The webhook never gets more than its maker may read.
    """
    grant = await decide(services, caller, "change_webhook")
    view, wanted = grant.visible.others or NOTHING, _completed(services.get(Guard), request)
    if view.scopes is not None:
        if not view.scopes.issuperset(wanted.scopes or ()):
            raise await refuse(services, grant, "A webhook cannot have a scope that its maker lacks.")
        wanted.scopes = wanted.scopes or sorted(view.scopes)
    webhook = uuid4()
    await services.audit.record(msgspec.structs.replace(grant.entry, item=str(webhook)))
    async with services.database.transaction() as db:
        made = await webhooks.create_webhook(db, grant.tenant.id, webhook, wanted, view.action_types)
    return NewWebhook(**msgspec.structs.asdict(_shown(made)), secret=None if request.secret else made.secret)


def _completed(guard: Guard, request: WebhookRequest) -> WebhookRequest:
    guard.check_url(request.url)
    per_minute, secret = request.per_minute or _PER_MINUTE[request.format], request.secret
    if request.format == "standard":
        formats.signing_key(secret := secret or formats.new_secret())
    elif per_minute > formats.FEISHU_MOST_PER_MINUTE:
        raise Rejected(f"`per_minute`: a Feishu bot takes at most {formats.FEISHU_MOST_PER_MINUTE}")
    return msgspec.structs.replace(request, per_minute=per_minute, secret=secret)


async def list_webhooks(services: Services, caller: Caller, request: WebhooksRequest) -> Page[Webhook]:
    """List all the tenant's webhooks, oldest first."""
    async with authorize(services, caller, "webhooks") as grant, services.database.reader(grant.tenant.id) as db:
        return Page([_shown(endpoint) for endpoint in await webhooks.list_webhooks(db, grant.tenant.id)])


async def delete_webhook(services: Services, caller: Caller, request: DeleteWebhookRequest) -> Webhook:
    """Delete a webhook, with its pending deliveries and its log."""
    async with authorize(services, caller, "change_webhook", item=str(request.webhook_id)) as grant:
        async with services.database.transaction() as db:
            deleted = await webhooks.delete_webhook(db, grant.tenant.id, request.webhook_id)
    if deleted is None:
        raise NotFound(_UNKNOWN)
    return _shown(deleted)


async def list_deliveries(services: Services, caller: Caller, request: DeliveriesRequest) -> Page[Delivery]:
    """List a webhook's deliveries, the last queued first."""
    async with authorize(services, caller, "webhooks", item=str(request.webhook_id)) as grant:
        pager = Pager(services, caller, "deliveries", request.limit)
        before = pager.position(request.cursor, tuple[datetime, int])
        async with services.database.reader(grant.tenant.id) as db:
            await _require(db, grant.tenant.id, request.webhook_id)
            found = await deliveries.newest_deliveries(
                db, grant.tenant.id, request.webhook_id, request.state, pager.wanted, before
            )
    page = pager.page(found, lambda pair: pair[0])
    return Page([delivery for _, delivery in page.items], page.next_cursor)


async def redeliver(services: Services, caller: Caller, request: RedeliverRequest) -> Redelivery:
    """Queue one delivery again, or all that have failed. Each keeps its `webhook-id`."""
    async with authorize(services, caller, "change_webhook", item=str(request.webhook_id)) as grant:
        async with services.database.writer() as db:
            await _require(db, grant.tenant.id, request.webhook_id)
            queued = await deliveries.requeue(db, grant.tenant.id, request.webhook_id, request.delivery_id)
    if request.delivery_id is not None and not queued:
        raise NotFound("The webhook has no delivery with this `delivery_id`.")
    return Redelivery(queued)


async def _require(db: Connection, tenant: int, webhook: UUID) -> None:
    if all(endpoint.id != webhook for endpoint in await webhooks.list_webhooks(db, tenant)):
        raise NotFound(_UNKNOWN)


def _shown(e: webhooks.Endpoint) -> Webhook:
    parts = urlsplit(e.url)
    path = parts.path.rstrip("/").rpartition("/")[0] + "/…" if e.format == "feishu" else parts.path
    paused_until = e.paused_until if e.paused_until and e.paused_until > datetime.now(UTC) else None
    url = f"{parts.scheme}://{parts.netloc}{path}"
    return Webhook(e.id, e.name, url, e.format, e.types, e.statuses, e.scopes, e.per_minute, e.created_at, paused_until)


@asynccontextmanager
async def lifespan(services: Services) -> AsyncIterator[None]:
    services.keep(Guard(services.settings.section(WebhookSettings).webhook_allowed_networks))
    yield


ROUTES = [
    Route("POST", "/v1/webhooks", create_webhook),
    Route("GET", "/v1/webhooks", list_webhooks),
    Route("DELETE", "/v1/webhooks", delete_webhook),
    Route("GET", "/v1/webhooks/deliveries", list_deliveries),
    Route("POST", "/v1/webhooks/redeliver", redeliver),
]
