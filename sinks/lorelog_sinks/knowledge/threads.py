"""Folding claims into stored threads. The derive role saves the result; a read only uses it."""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from typing import NamedTuple

import msgspec

from lorelog_schemas.api.knowledge import Fact
from lorelog_schemas.knowledge.fold import Belief, State, Step
from lorelog_schemas.knowledge.graph import entities, fact_keywords
from lorelog_schemas.knowledge.refold import Refold, Window
from lorelog_schemas.knowledge.settings import KnowledgeSettings
from lorelog_schemas.knowledge.versions import current
from lorelog_schemas.times import EPOCH
from lorelog_sinks.knowledge.sources import Sourced
from lorelog_sinks.postgres.database import Connection, Row
from lorelog_sinks.postgres.people import Person, Stale
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
decode_belief = msgspec.msgpack.Decoder(Belief).decode
_decode_step = msgspec.msgpack.Decoder(Step).decode
_encode = msgspec.msgpack.Encoder().encode
_WINDOW = 24  # about as many steps as a late signal changes


class Thread(NamedTuple):
    id: str
    person: Person
    new: list[Sourced]
    refold: Refold
    belief: Belief

    @property
    def changed(self) -> bool:
        """Whether a caller could see a difference, other than in the sources cited."""
        return self.refold.history_changed or _shown(self.refold.stored) != _shown(self.belief)


async def fold_in(
    db: Connection, tenant: int, people: Mapping[int, Person], found: Iterable[Sourced], rules: KnowledgeSettings
) -> list[Thread]:
    """Writes nothing. `people` is by UID."""
    groups: dict[str, list[Sourced]] = {}
    for sourced in found:
        name = f"{people[sourced.uid].handle}\0{sourced.claim.topic}\0{sourced.claim.scope}"
        groups.setdefault(blake2b(name.encode(), digest_size=16).hexdigest(), []).append(sourced)
    rows = await db.fetch(SQL["beliefs"], tenant, list(groups)) if groups else []
    stored = {place: decode_belief(belief) for place, belief in rows}
    refolds = {
        thread: Refold(stored.get(place), (claim for _, _, claim in new), rules)
        for place, (thread, new) in enumerate(groups.items(), 1)
    }
    late = refolds
    while late := {thread: refold for thread, refold in late.items() if refold.wanted is not None}:
        wanted = [(thread, *refold.wanted) for thread, refold in late.items() if refold.wanted is not None]
        rows = await db.fetch(SQL["windows"], tenant, *zip(*wanted, strict=True), _WINDOW)
        for refold, row in zip(late.values(), rows, strict=True):
            asked = refold.wanted
            refold.feed(_window(row))
            if refold.wanted == asked:
                raise Stale("What was derived for a person was dropped meanwhile.")
    return [Thread(id_, people[new[0].uid], new, refolds[id_], refolds[id_].finish()) for id_, new in groups.items()]


async def save_threads(db: Connection, tenant: int, threads: Sequence[Thread], rules: KnowledgeSettings) -> None:
    steps = []
    for thread in threads:
        sources = {claim.position: (uid, seq) for uid, seq, claim in thread.new}
        for step in thread.refold.changed:
            at = step.claim.position
            steps.append((thread.id, *at, *sources.get(at, (0, 0)), step.opening is not None, _encode(step)))
    beliefs = [_belief_row(thread, rules) for thread in threads if thread.belief != thread.refold.stored]
    for statement, rows in ("save_steps", steps), ("save_beliefs", beliefs):
        if rows:
            await db.execute(SQL[statement], tenant, *zip(*rows, strict=True))


def _window(row: Row) -> Window:
    before, opened, steps = row
    return Window(
        _decode_step(before).state if before else State(),
        _decode_step(opened).opening if opened else None,
        [_decode_step(step) for step in steps],
    )


def _belief_row(thread: Thread, rules: KnowledgeSettings) -> tuple[object, ...]:
    belief, (uid, _, claim) = thread.belief, thread.new[0]
    held, family = belief.state.held, claim.content.family
    span = (belief.opening.position.at, held.valid_until) if held and belief.opening else (None, None)
    found_by: tuple[str | None, ...] = None, None, None
    if family == "fact" and isinstance(fact := current(belief, EPOCH, rules), Fact):
        found_by = fact.kind, "\n".join(entities(fact)), "\n".join(fact_keywords(fact))
    return thread.id, uid, thread.person.handle, family, belief.scope, *span, *found_by, _encode(belief)


def _shown(belief: Belief | None) -> object:
    if belief is None or (held := belief.state.held) is None:
        return None
    fades_from = None if held.basis == "stated" else held.affirmed_at.date()
    return held.confidence, held.basis, held.valid_until, fades_from, belief.state.doubt
