"""Reading one person's preferences, facts and habits, as far as a caller may see them."""

import asyncio
from collections.abc import Collection
from datetime import UTC, datetime
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from lorelog_schemas.api.knowledge import Fact, FactKind, Habit, Preference, Version
from lorelog_schemas.events import Tenant
from lorelog_schemas.knowledge.claims import Family
from lorelog_schemas.knowledge.fold import Belief
from lorelog_schemas.knowledge.graph import entities, fact_keywords, mentioned
from lorelog_schemas.knowledge.names import entity_key, keywords
from lorelog_schemas.knowledge.reading import FactReading, Reading, is_sure, read_facts, read_preferences
from lorelog_schemas.knowledge.settings import KnowledgeSettings
from lorelog_schemas.knowledge.versions import current, history
from lorelog_sinks.knowledge.sources import all_claims, claims_of, waiting_work
from lorelog_sinks.knowledge.threads import decode_belief, fold_in
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.filters import View
from lorelog_sinks.postgres.people import Person
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
V = TypeVar("V", Preference, Fact)
decode_habits = msgspec.msgpack.Decoder(list[Habit]).decode
_CANDIDATES = 200  # facts that share a word with a request, of which those that it names are kept
_SOURCE_TYPES = {"observed": "preference_signal", "extracted": "message"}


class Knowledge:
    """Good for one request. `db` is the reader, with a snapshot. Events that still wait for the role are folded in."""

    def __init__(
        self, db: Connection, tenant: Tenant, person: Person | None, view: View, rules: KnowledgeSettings
    ) -> None:
        self._db, self._tenant, self._person, self._view, self._rules = db, tenant, person, view, rules
        self._uids = [] if person is None else list(person.uids.values())
        self._now = datetime.now(UTC)
        self._fresh: list[tuple[Family, Belief]] | None = None

    def is_sure(self, version: Version) -> bool:
        return is_sure(version, self._rules)

    async def preference_beliefs(self) -> list[Belief]:
        """What `read_preferences` needs. It may be cached under the person's version."""
        return await self._beliefs("preference")

    async def fact_beliefs(self, limit: int | None = None, kind: FactKind | None = None) -> list[Belief]:
        """What `read_facts` needs, newest first."""
        return await self._beliefs("fact", kind=kind, limit=limit)

    async def reading(self, user_id: str | None) -> Reading:
        return read_preferences(await self.preference_beliefs(), self._rules, self._now, user_id)

    async def preferences(self) -> list[Preference]:
        """The current version of each category in each scope, at any confidence."""
        return self._versions(await self.preference_beliefs(), Preference)

    async def facts(self, limit: int | None = None, kind: FactKind | None = None) -> list[Fact]:
        return self._versions(await self.fact_beliefs(limit, kind), Fact)

    async def search_facts(self, query: str) -> list[Fact]:
        """Current facts that share a word with the query, those that share most first."""
        return self._versions(await self._beliefs("fact", words=keywords(query)), Fact)

    async def neighbours(self, entity: str, depth: int) -> list[Fact]:
        """Current facts at most `depth` steps from the entity."""
        reached, facts = {entity_key(entity)}, []
        for _ in range(depth):
            facts = self._versions(await self._beliefs("fact", names=reached), Fact)
            reached = reached.union(*map(entities, facts))
        return facts

    async def facts_about(self, text: str, user_id: str | None, limit: int = 10) -> FactReading:
        """Facts on the entities that the text names, and then on their neighbours."""
        asked = keywords(text)
        candidates = await self._beliefs("fact", words=asked, limit=max(limit, _CANDIDATES))
        named = [b for b in candidates if any(mentioned(fact, asked) for fact in self._versions([b], Fact))][:limit]
        if 0 < len(named) < limit:
            ends = {name for fact in self._versions(named, Fact) for name in entities(fact)}
            named += [b for b in await self._beliefs("fact", names=ends, limit=2 * limit) if b not in named]
        return read_facts(named[:limit], self._rules, self._now, user_id)

    async def preference_history(self, as_of: datetime | None = None) -> list[Preference]:
        """All versions, oldest first, or those valid at a moment. This reads all the person's claims."""
        return await self._history("preference", Preference, as_of)

    async def fact_history(self, as_of: datetime | None = None) -> list[Fact]:
        return await self._history("fact", Fact, as_of)

    async def habits(self) -> list[Habit]:
        if self._person is None:
            return []
        rows = await self._db.fetch(SQL["habits"], self._tenant.id, self._uids, self._person.handle)
        allows = self._view.allows
        habits = (habit for row in rows for habit in decode_habits(row[0]))
        return [h for h in habits if allows(h.scope, h.action_type) and allows(h.scope, h.after_action)]

    async def _beliefs(
        self,
        family: Family,
        *,
        kind: FactKind | None = None,
        names: Collection[str] | None = None,
        words: Collection[str] | None = None,
        limit: int | None = None,
    ) -> list[Belief]:
        if self._person is None:
            return []
        fresh = {(b.scope, b.topic): b for of, b in await self._unreached(self._person) if of == family}
        scopes, *sets = [None if given is None else list(given) for given in (self._view.scopes, names, words)]
        whose = self._tenant.id, self._uids, self._person.handle
        most = None if limit is None else limit + len(fresh)
        rows = await self._db.fetch(SQL["beliefs"], *whose, family, scopes, self._now, kind, *sets, most)
        beliefs = [b for row in rows if ((b := decode_belief(row[0])).scope, b.topic) not in fresh]
        if fresh:
            ranked = [(self._rank(belief, kind, names, words), belief) for belief in [*beliefs, *fresh.values()]]
            beliefs = [b for _, b in sorted(((r, b) for r, b in ranked if r), key=lambda pair: pair[0], reverse=True)]
        beliefs = [b for b in beliefs if b.state.held and self._allows(family, b.scope, b.state.held.basis)][:limit]
        return [
            b if self._allows(family, b.scope, "extracted") else replace(b, state=replace(b.state, doubt=None))
            for b in beliefs
        ]

    def _rank(
        self, belief: Belief, kind: FactKind | None, names: Collection[str] | None, words: Collection[str] | None
    ) -> tuple[int, datetime] | None:
        """The choice and order of the statement `beliefs`, for what is not yet stored."""
        version = current(belief, self._now, self._rules)
        if not isinstance(version, Fact):
            return None if version is None else (0, version.valid_from)
        shared = 0 if words is None else len(fact_keywords(version).intersection(words))
        named = names is None or not entities(version).isdisjoint(names)
        return (
            (shared, version.valid_from)
            if kind in (None, version.kind) and named and (shared or words is None)
            else None
        )

    async def _unreached(self, person: Person) -> list[tuple[Family, Belief]]:
        if self._fresh is None:
            db, tenant = self._db, self._tenant
            found, _ = await claims_of(db, tenant, await waiting_work(db, tenant.id, self._uids), self._rules)
            visible = [sourced for sourced in found if self._view.allows(sourced.claim.scope)]
            threads = await fold_in(db, tenant.id, dict.fromkeys(self._uids, person), visible, self._rules)
            self._fresh = [(thread.new[0].claim.content.family, thread.belief) for thread in threads]
        return self._fresh

    async def _history(self, family: Family, kind: type[V], as_of: datetime | None) -> list[V]:
        claims = await all_claims(self._db, self._tenant, self._uids, family, self._rules)
        versions = await asyncio.to_thread(list, history(claims, self._now, self._rules, as_of))
        visible = [v for v in versions if isinstance(v, kind) and self._allows(family, v.scope, v.basis)]
        return sorted(visible, key=lambda version: (version.valid_from, version.sources))

    def _versions(self, beliefs: list[Belief], kind: type[V]) -> list[V]:
        return [v for belief in beliefs if isinstance(v := current(belief, self._now, self._rules), kind)]

    def _allows(self, family: Family, scope: str, basis: str) -> bool:
        """A view that is limited to some action types must include those that the version came from."""
        return self._view.allows(scope, family) and self._view.allows(scope, _SOURCE_TYPES.get(basis))
