"""From beliefs and claims to the versions that callers see."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from typing import Any

import msgspec

from lorelog_schemas.api.knowledge import Fact, Preference
from lorelog_schemas.knowledge.claims import Claim
from lorelog_schemas.knowledge.fold import Belief, Held, Opening, State, apply, as_held, confidence_at, has_ended
from lorelog_schemas.knowledge.settings import KnowledgeSettings

decode_value = msgspec.json.Decoder(float_hook=Decimal).decode


def current(belief: Belief, now: datetime, rules: KnowledgeSettings) -> Preference | Fact | None:
    held = belief.state.held
    if held is None or belief.opening is None or has_ended(held, now):
        return None
    return _version(belief.scope, belief.opening, held, now, held.valid_until, rules)


def doubted(belief: Belief, now: datetime, rules: KnowledgeSettings) -> Preference | Fact | None:
    """What a model extracted against the current version. It is no version itself until the user says yes."""
    held, claim = belief.state.held, belief.state.doubt
    if held is None or claim is None or has_ended(held, now):
        return None
    return _version(belief.scope, Opening(claim.position, claim.content), as_held(claim), now, None, rules)


def history(
    claims: Iterable[Claim], now: datetime, rules: KnowledgeSettings, as_of: datetime | None = None
) -> Iterator[Preference | Fact]:
    """Every version, as sure as it was at its end; or those valid at `as_of`, as sure as they were then."""
    topics: defaultdict[tuple[str, str], list[Claim]] = defaultdict(list)
    for claim in claims:
        topics[claim.scope, claim.topic].append(claim)
    for (scope, _), found in topics.items():
        for opening, last, then, until in _spans(sorted(found, key=lambda claim: claim.position), rules, as_of):
            if as_of is None:
                yield _version(scope, opening, last, min(until or now, now), until, rules)
            elif then is not None and (until is None or as_of < until):
                yield _version(scope, opening, then, as_of, until, rules)


def _spans(
    claims: list[Claim], rules: KnowledgeSettings, as_of: datetime | None
) -> Iterator[tuple[Opening, Held, Held | None, datetime | None]]:
    """For each version: its opening, what was held at its end and at `as_of`, and its end."""
    state, opening, then = State(), None, None
    for claim in claims:
        step, at, held = apply(state, claim, rules), claim.position.at, state.held
        if step.opening is not None or step.state.held is None:
            if opening is not None and held is not None:
                yield opening, held, then, min(held.valid_until or at, at)
            opening, then = step.opening, None
        state = step.state
        if as_of is not None and at <= as_of:
            then = state.held
    if opening is not None and state.held is not None:
        yield opening, state.held, then, state.held.valid_until


def _version(
    scope: str, opening: Opening, held: Held, moment: datetime, until: datetime | None, rules: KnowledgeSettings
) -> Preference | Fact:
    content, (since, first, _) = opening.content, opening.position
    assert content is not None
    value = decode_value(content.value)
    shared: dict[str, Any] = {
        "confidence": confidence_at(held, moment, rules),
        "basis": held.basis,
        "scope": scope,
        "valid_from": since,
        "valid_until": until,
        "sources": list(held.sources) if first in held.sources else [first, *held.sources],
        "quote": content.quote,
    }
    if content.predicate is None or content.kind is None:
        liked, avoided = (None, value) if held.avoided else (value, None)
        return Preference(category=content.name, value=liked, avoids=avoided, **shared)
    shared |= {"many": content.many, "subject_type": content.subject_type, "object_type": content.object_type}
    return Fact(subject=content.name, predicate=content.predicate, object=value, kind=content.kind, **shared)
