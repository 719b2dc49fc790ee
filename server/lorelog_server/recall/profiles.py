"""Stage 1: what is stored about a person, from Redis where it has their present version."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

import msgspec

from lorelog_schemas.api.actions import Action
from lorelog_schemas.api.knowledge import Habit
from lorelog_schemas.api.wire import decoder, encode
from lorelog_schemas.errors import Rejected
from lorelog_schemas.knowledge.fold import Belief
from lorelog_schemas.knowledge.reading import read_facts
from lorelog_schemas.knowledge.settings import KnowledgeSettings
from lorelog_server.access.grants import Grant
from lorelog_server.services import Services
from lorelog_sinks.knowledge.reader import Knowledge
from lorelog_sinks.metrics.recall import PROFILE_CACHE
from lorelog_sinks.postgres.changelog import Head, head_of
from lorelog_sinks.postgres.profiles import Attribute, activity, attributes
from lorelog_sinks.profile_cache import ProfileCache

ACTIVE = timedelta(days=7)
RECENT = 10
FACTS = 20


class Stored(msgspec.Struct):
    """Nothing here depends on the time: confidence and validity are worked out from the beliefs at each reading."""

    attributes: list[Attribute] = []
    recent: list[Action] = []
    preferences: list[Belief] = []
    facts: list[Belief] = []
    habits: list[Habit] = []

    def attribute(self, name: str) -> object:
        return next((attribute.value for attribute in self.attributes if attribute.name == name), None)


class Profiles:
    def __init__(self, services: Services, cache: ProfileCache | None) -> None:
        self._services = services
        self._cache = cache
        self.rules = services.settings.section(KnowledgeSettings)

    async def stored(self, grant: Grant, head: Head | None = None) -> Stored:
        """`head` saves a look-up, if the caller has just read it."""
        if grant.person is None:
            return Stored()
        if self._cache is None:
            return await self._load(grant)
        head = head or await self._head(grant)
        if head.person != grant.person.handle:
            return await self._load(grant)
        place = grant.tenant.id, grant.visible.uids[0], _state(head), _permission(grant)
        if (stored := self._open(await self._cache.get(*place), place)) is not None:
            PROFILE_CACHE.labels("hit").inc()
            return stored
        PROFILE_CACHE.labels("miss").inc()
        stored = await self._load(grant)
        if (seconds := self._worth_keeping(stored)) > 0:
            sealed = self._services.sealer.seal(f"profile/{place}", encode(stored))
            # An erasure may have cleared Redis between our reading and our writing.
            if await self._cache.put(*place, sealed, seconds) and _state(await self._head(grant)) != _state(head):
                await self._cache.drop(grant.tenant.id, grant.visible.uids)
        return stored

    async def _load(self, grant: Grant) -> Stored:
        async with self._services.database.reader(grant.tenant.id, snapshot=True) as db:
            known = Knowledge(db, grant.tenant, grant.person, grant.view, self.rules)
            return Stored(
                await attributes(db, grant.visible),
                await activity(db, grant.tenant, grant.visible, RECENT),
                await known.preference_beliefs(),
                await known.fact_beliefs(FACTS),
                await known.habits(),
            )

    async def _head(self, grant: Grant) -> Head:
        async with self._services.database.writer() as db:
            return await head_of(db, grant.tenant.id, grant.user_id or "")

    def _open(self, sealed: str | None, place: object) -> Stored | None:
        if sealed is not None:
            with suppress(Rejected, msgspec.DecodeError):  # not ours, or another release's
                stored: Stored = decoder(Stored).decode(self._services.sealer.open(f"profile/{place}", sealed, bytes))
                return stored
        return None

    def _worth_keeping(self, stored: Stored) -> int:
        """Seconds: while the person counts as active, and until a fact expires and makes room for another."""
        now = datetime.now(UTC)
        times = [action.timestamp for action in stored.recent] + [attribute.at for attribute in stored.attributes]
        times += [belief.state.held.affirmed_at for belief in (*stored.preferences, *stored.facts) if belief.state.held]
        known, unsure = read_facts(stored.facts, self.rules, now, None)
        ends = [fact.valid_until for fact in (*known, *(item.fact for item in unsure)) if fact and fact.valid_until]
        return int((min([min(max(times), now) + ACTIVE, *ends]) - now).total_seconds()) if times else 0


def _state(head: Head) -> str:
    # A restore raises the epoch, and may give out versions for a second time.
    return f"{head.epoch} {head.person} {head.version}"


def _permission(grant: Grant) -> str:
    return repr([None if names is None else sorted(names) for names in (grant.view.scopes, grant.view.action_types)])
