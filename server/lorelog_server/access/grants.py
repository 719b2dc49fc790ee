"""From a `Caller` and what they ask, to a `Grant` and an audit record."""

from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

import msgspec

from lorelog_schemas.errors import Rejected, Unavailable
from lorelog_schemas.events import Tenant
from lorelog_server.access.auditor import pseudonym
from lorelog_server.access.caller import Caller
from lorelog_server.access.opa import Action
from lorelog_server.errors import Forbidden
from lorelog_server.services import Services
from lorelog_sinks.metrics.api import REFUSALS
from lorelog_sinks.postgres.audit import Entry, known_uids
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.filters import NOTHING, View, Visibility
from lorelog_sinks.postgres.people import Person, find_people

# These are always about one person.
_PERSONAL = frozenset[Action](
    {"search", "profile", "recall", "preferences", "facts", "habits", "documents", "traces", "changes", "identities"}
) | frozenset[Action]({"forget", "tokens", "link", "unlink", "export", "erase"})
# These are about the caller's own memory if no one is named, or about everyone's if the caller is no user.
_EITHER: frozenset[Action] = frozenset({"read", "aggregate", "insights", "targets", "write", "outcome"})
# These reach beyond the person as far as the policy allows.
_ACROSS: frozenset[Action] = frozenset({"targets", "insights", "write", "outcome"})
# These change nothing, so they may run while their audit record is being written.
_READING: frozenset[Action] = frozenset(
    {"read", "aggregate", "search", "insights", "targets", "profile", "recall", "preferences", "facts", "habits"}
)
# These show single events, of several people if the policy allows it.
_LISTING: frozenset[Action] = frozenset({"read", "targets"})


class Grant(NamedTuple):
    """What one call may touch."""

    tenant: Tenant
    user_id: str | None  # the one named, or else the caller's own
    person: Person | None  # None if that user is unknown, or there is none
    visible: Visibility  # hashable, and equal for equal rights to the same person: a cache key
    entry: Entry  # how the audit log describes the call

    @property
    def view(self) -> View:
        """The part of the person's memory that the call may touch."""
        return self.visible.view


@asynccontextmanager
async def authorize(
    services: Services, caller: Caller, action: Action, *, user_id: str | None = None, item: str | None = None
) -> AsyncIterator[Grant]:
    """Raises unless the policy allows it. The audit record is durable before a change begins, or a read's block ends.

    `item` goes into the audit log, so it must be an id of our own making, and never a caller's text.
    """
    grant = await decide(services, caller, action, user_id=user_id, item=item)
    # Whom a list across the tenant concerns is known only afterwards, from `note_shown`.
    late = action in _LISTING and grant.visible.others is not None
    recorded = None if late else services.audit.record(grant.entry)
    if recorded is not None and action not in _READING:
        await recorded
    try:
        yield grant
    finally:
        await (services.audit.record(grant.entry) if recorded is None else recorded)


async def note_shown(db: Connection, grant: Grant, user_ids: Iterable[str]) -> None:
    """Adds the owners of the listed events to the audit record. Call it within `authorize`."""
    if grant.visible.others is not None:
        shown = await known_uids(db, grant.tenant, set(user_ids))
        grant.entry.uids = sorted({*grant.entry.uids, *shown.values()})


async def admit(
    services: Services, caller: Caller, action: Action, *, user_id: str | None = None, item: str | None = None
) -> Grant:
    """`authorize` without a block, for streams: the audit record is durable on return."""
    async with authorize(services, caller, action, user_id=user_id, item=item) as grant:
        return grant


async def decide(
    services: Services, caller: Caller, action: Action, *, user_id: str | None = None, item: str | None = None
) -> Grant:
    """Audits a refusal only. For renewing a stream's grant, and for calls that complete `entry` and record it."""
    if user_id is None and (action in _PERSONAL or action in _EITHER):
        user_id = caller.user_id
    person, actor = await _people(services, caller, user_id)
    uids = () if person is None else tuple(sorted(person.uids.values()))
    entry = _entry(services, caller, action, actor, uids, item)
    own = user_id is not None and (user_id == caller.user_id or (person is not None and person is actor))
    if user_id is None and action in _PERSONAL:
        raise Rejected("`user_id` is missing, and this credential is not bound to a user")
    try:
        decision = await services.policy.decide(caller, action, user_id, own)
        if not decision.allow:
            raise Forbidden(f"Access to `{action}` is refused: {decision.reason}.")
    except (Forbidden, Unavailable) as error:
        REFUSALS.labels("policy" if isinstance(error, Forbidden) else "opa_down").inc()
        await services.audit.record(msgspec.structs.replace(entry, allowed=False))
        raise
    others = decision.others if user_id is None or action in _ACROSS else None
    visible = Visibility(caller.tenant.id, uids, decision.person or NOTHING, others)
    return Grant(caller.tenant, user_id, person, visible, entry)


async def refuse(services: Services, grant: Grant, reason: str) -> Forbidden:
    """The error to raise, audited, when the thing at hand turns out to lie outside the grant."""
    REFUSALS.labels("policy").inc()
    await services.audit.record(msgspec.structs.replace(grant.entry, allowed=False))
    return Forbidden(reason)


async def _people(services: Services, caller: Caller, user_id: str | None) -> tuple[Person | None, Person | None]:
    """The person whom the call is about, and the caller's own: one object if they are the same."""
    tenant = caller.tenant.id
    if not (names := {(tenant, name) for name in (user_id, caller.user_id) if name is not None}):
        return None, None
    async with services.database.writer() as db:
        people = await find_people(db, names)
    return people.get((tenant, user_id or "")), people.get((tenant, caller.user_id or ""))


def _entry(
    services: Services, caller: Caller, action: Action, actor: Person | None, uids: Sequence[int], item: str | None
) -> Entry:
    entry = Entry(
        tenant=caller.tenant.id, credential=caller.credential, roles=caller.roles, action=action, uids=uids, item=item
    )
    if caller.user_id is not None and actor is not None:
        entry.actor = actor.uids[caller.user_id]
    elif caller.user_id is not None and caller.kind == "oidc":
        entry.credential = pseudonym(services.installation.hasher, caller.tenant.name, caller.user_id)
    return entry
