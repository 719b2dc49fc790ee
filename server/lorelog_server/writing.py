"""The one way in which the API writes memory: check, authorise, audit, publish."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec

from lorelog_schemas.api.events import MAX_BATCH, Outcome
from lorelog_schemas.decoding import to_event
from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import MAX_EVENT_BYTES, MAX_ID_LENGTH, Event
from lorelog_schemas.jsontext import encode_json, scrub
from lorelog_schemas.rules import MAX_AHEAD, normalize
from lorelog_server.access.caller import Caller
from lorelog_server.access.grants import Grant, decide
from lorelog_server.access.reserved import barred_prefixes
from lorelog_server.commits import Commits
from lorelog_server.errors import Forbidden, TooLarge
from lorelog_server.services import Services
from lorelog_sinks.metrics.api import EVENTS, REFUSALS
from lorelog_sinks.postgres.actions import ledger_keys
from lorelog_sinks.postgres.audit import Entry, known_uids

_AT_A_STRETCH = 200  # events checked before other requests get a turn


class _Checked(NamedTuple):
    event: Event
    record: bytes
    outcome: Outcome


async def write_events(services: Services, caller: Caller, events: Sequence[Any], *, wait: bool) -> list[Outcome]:
    """`events` are parsed JSON objects. One that is invalid or not allowed is `rejected`, and the others go on."""
    if len(events) > MAX_BATCH:
        raise TooLarge(f"A batch may have at most {MAX_BATCH:,} events, and this has {len(events):,}.")
    grant = await decide(services, caller, "write")
    outcomes, allowed, refused = await _sort(grant, await barred_prefixes(services, grant), events)
    await _audit(services, grant, [checked.event for checked in allowed], refused)
    if allowed:
        await _publish(services, grant, allowed, wait)
    EVENTS.labels("accepted").inc(len(allowed))
    EVENTS.labels("rejected").inc(len(events) - len(allowed))
    return outcomes


async def _sort(
    grant: Grant, barred: tuple[str, ...], events: Sequence[Any]
) -> tuple[list[Outcome], list[_Checked], list[Event]]:
    outcomes, allowed, refused = [], [], []
    latest = datetime.now(UTC) + MAX_AHEAD
    for number, fields in enumerate(events, 1):
        try:
            event = to_event(_completed(grant, fields))
            if reason := _objection(grant, barred, event):
                refused.append(event)
                raise Forbidden(reason)
            normalize(event, grant.tenant, latest)
            allowed.append(_Checked(event, _record(event), outcome := Outcome(event.event_id, "accepted")))
        except Rejected as error:
            outcome = Outcome(_event_id(fields), "rejected", scrub(str(error)))
        outcomes.append(outcome)
        if number % _AT_A_STRETCH == 0:
            await asyncio.sleep(0)
    return outcomes, allowed, refused


def _completed(grant: Grant, fields: Any) -> Any:
    if not isinstance(fields, dict):
        return fields
    known = ("tenant_id", grant.tenant.name), ("user_id", grant.user_id)
    return fields | {name: value for name, value in known if fields.get(name) is None}


def _objection(grant: Grant, barred: tuple[str, ...], event: Event) -> str | None:
    if event.tenant_id != grant.tenant.name:
        return "`tenant_id` is not the credential's tenant"
    own = event.user_id == grant.user_id or (grant.person is not None and event.user_id in grant.person.uids)
    if (view := grant.view if own else grant.visible.others) is None:
        return "this credential may not write for that `user_id`"
    if not view.allows(event.scope):
        return f"this credential may not write in the `scope` `{event.scope}`"
    if not view.allows(event.scope, event.action_type):
        return f"this credential may not write the `action_type` `{event.action_type}`"
    if event.event_id.startswith(barred):  # Whether or not the id is taken, so that the answer tells nothing.
        return "`event_id` begins with a prefix that the tenant has reserved for its producers"
    return None


def _record(event: Event) -> bytes:
    if len(record := encode_json(event)) > MAX_EVENT_BYTES:
        raise Rejected(f"the event has {len(record):,} bytes with its defaults; the limit is {MAX_EVENT_BYTES:,}")
    return record


def _event_id(fields: Any) -> str | None:
    value = fields.get("event_id") if isinstance(fields, dict) else None
    return scrub(str(value)[:MAX_ID_LENGTH]) if type(value) in (str, int) else None


async def _audit(services: Services, grant: Grant, allowed: list[Event], refused: list[Event]) -> None:
    uids = {} if grant.person is None else grant.person.uids
    if strangers := {event.user_id for event in (*allowed, *refused)} - uids.keys():
        async with services.database.writer() as db:
            uids = uids | await known_uids(db, grant.tenant, strangers)
    entries = []
    if allowed:
        # A UID is made with a user's first stored event, so the ledger will lead from these to it.
        firsts = {event.user_id: event.event_id for event in allowed if event.user_id not in uids}
        keys = ledger_keys(services.installation.hasher, grant.tenant, firsts.values())
        entries.append(_entry(grant, allowed, uids, event_keys=keys or None))
    if refused:
        REFUSALS.labels("policy").inc()
        entries.append(_entry(grant, refused, uids, allowed=False))
    await asyncio.gather(*map(services.audit.record, entries))


def _entry(grant: Grant, events: list[Event], uids: dict[str, int], **fields: Any) -> Entry:
    concerned = list({uids[event.user_id] for event in events if event.user_id in uids})
    return msgspec.structs.replace(grant.entry, uids=concerned, count=len(events), **fields)


async def _publish(services: Services, grant: Grant, allowed: list[_Checked], wait: bool) -> None:
    keys = [f"{grant.tenant.name}/{checked.event.user_id}".encode() for checked in allowed]
    receipt = await services.sender.send(services.settings.events_topic, keys, [c.record for c in allowed])
    if wait:
        final = await services.get(Commits).outcomes(
            grant.tenant, [c.event.event_id for c in allowed], receipt.positions()
        )
        for checked, outcome in zip(allowed, final, strict=True):
            checked.outcome.status, checked.outcome.reason = outcome
