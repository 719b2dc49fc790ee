"""How one claim changes what is believed about its topic.

A `State` remembers only the recent past, and not when its version began. So the effect of a claim that arrives late
dies out after a few steps, and `refold` can stop there.
"""

from datetime import datetime

import msgspec
from msgspec.structs import replace

from lorelog_schemas.api.knowledge import Basis
from lorelog_schemas.knowledge.claims import Claim, Content, Position
from lorelog_schemas.knowledge.settings import KnowledgeSettings

CITED = 5


class Held(msgspec.Struct, frozen=True, array_like=True, gc=False):
    match: str
    avoided: bool
    basis: Basis
    confidence: float  # at `affirmed_at`
    affirmed_at: datetime
    valid_until: datetime | None
    sources: tuple[str, ...]


class Conflict(msgspec.Struct, frozen=True, array_like=True, gc=False):
    event_id: str
    match: str
    offered: Content | None  # what was accepted instead


class State(msgspec.Struct, frozen=True, array_like=True, gc=False):
    held: Held | None = None
    streak: tuple[Conflict, ...] = ()
    doubt: Claim | None = None  # extracted, and against what is held; it lasts until that is affirmed or ends


class Opening(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Ends the version before it and, if it has content, begins the next."""

    position: Position
    content: Content | None


class Step(msgspec.Struct, frozen=True, array_like=True, gc=False):
    claim: Claim
    state: State  # after the claim
    opening: Opening | None = None


class Belief(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Where a topic stands after the claim at `position`."""

    topic: str
    scope: str
    position: Position
    state: State
    opening: Opening | None  # the latest


def apply(state: State, claim: Claim, rules: KnowledgeSettings) -> Step:
    if state.held is not None and has_ended(state.held, claim.position.at):
        state = State()
    if claim.basis == "observed":
        return _observe(state, claim, rules)
    held, avoided = state.held, claim.stance == "avoid"
    same = held is not None and held.match == claim.match
    if claim.stance in ("retract", "dismiss"):
        return _withdraw(state, claim)
    if held is not None and same and held.avoided == avoided:
        return Step(claim, State(_restated(held, claim, rules)))
    if held is not None and avoided and not same and not held.avoided and claim.basis == "extracted":
        return Step(claim, state)  # A passing dislike of one thing does not contradict a liking for another.
    if held is not None and claim.basis == "extracted" and _outweighs(held, claim, rules):
        return Step(claim, replace(state, doubt=claim))
    return Step(claim, State(as_held(claim)), Opening(claim.position, claim.content))


def as_held(claim: Claim) -> Held:
    at, event_id, _ = claim.position
    return Held(claim.match, claim.stance == "avoid", claim.basis, claim.confidence, at, claim.valid_until, (event_id,))


def has_ended(held: Held, moment: datetime) -> bool:
    return held.valid_until is not None and held.valid_until <= moment


def confidence_at(held: Held, moment: datetime, rules: KnowledgeSettings) -> float:
    """What was not stated fades, day by day."""
    days = (moment - held.affirmed_at).days
    if held.basis == "stated" or days <= 0:
        return held.confidence
    return round(held.confidence * float(0.5 ** (days / rules.half_life_days)), 3)


def _outweighs(held: Held, extracted: Claim, rules: KnowledgeSettings) -> bool:
    """A model may have misread the message, so it ends nothing that is better founded."""
    return held.basis == "stated" or confidence_at(held, extracted.position.at, rules) > extracted.confidence


def _withdraw(state: State, claim: Claim) -> Step:
    held = state.held
    if held is not None and held.match == claim.match and (claim.stance == "retract" or held.basis == "extracted"):
        return Step(claim, State(), Opening(claim.position, None))
    answered = state.doubt is not None and state.doubt.match == claim.match
    return Step(claim, replace(state, doubt=None) if answered else state)


def _restated(held: Held, claim: Claim, rules: KnowledgeSettings) -> Held:
    """Repeating a statement makes it no surer than its surest telling."""
    at, event_id, _ = claim.position
    if claim.basis == "extracted" and held.basis == "stated":
        return held
    confidence = max(confidence_at(held, at, rules), claim.confidence)
    basis = claim.basis if claim.basis == "stated" else held.basis
    return Held(held.match, held.avoided, basis, confidence, at, claim.valid_until, _cite(held, event_id))


def _observe(state: State, claim: Claim, rules: KnowledgeSettings) -> Step:
    held, accepted = state.held, claim.stance == "accept"
    conflict = Conflict(claim.position.event_id, claim.match, claim.content if accepted else None)
    if held is None:
        if accepted:
            return _change(claim, (conflict,), rules)
        return _oppose(state, (*(c for c in state.streak if c.match == claim.match), conflict), claim, rules)
    same = held.match == claim.match
    if same and accepted != held.avoided:
        return Step(claim, State(_agreed(held, claim, rules)))
    if same or (accepted and not held.avoided):
        return _oppose(state, (*state.streak, conflict), claim, rules)
    if accepted and held.basis == "observed":  # The alternative to what is avoided is now known.
        return _change(claim, (conflict,), rules)
    # This says nothing of what is held, but a refused value is no longer an alternative.
    streak = tuple(replace(c, offered=None) if c.match == claim.match else c for c in state.streak)
    return Step(claim, State(held, streak, state.doubt))


def _agreed(held: Held, claim: Claim, rules: KnowledgeSettings) -> Held:
    at, event_id, _ = claim.position
    ceiling = 1 if held.basis == "stated" else rules.observed_ceiling
    confidence = _raised(confidence_at(held, at, rules), ceiling, rules)
    return Held(held.match, held.avoided, held.basis, confidence, at, held.valid_until, _cite(held, event_id))


def _oppose(state: State, streak: tuple[Conflict, ...], claim: Claim, rules: KnowledgeSettings) -> Step:
    held = state.held
    if len(streak) >= rules.conflicts_to_change:
        return _change(claim, streak, rules, None if held is None else held.match)
    if held is not None:
        held = replace(held, confidence=round(held.confidence * (1 - rules.conflict_loss), 3))
    return Step(claim, State(held, streak, state.doubt))


def _change(claim: Claim, streak: tuple[Conflict, ...], rules: KnowledgeSettings, old: str | None = None) -> Step:
    """Begins a version for the alternative that was accepted most often, or else one that avoids the refused value."""
    offers = [conflict for conflict in reversed(streak) if conflict.offered is not None]
    chosen = max(offers, key=lambda offer: sum(other.match == offer.match for other in offers), default=None)
    match, content = (claim.match, claim.content) if chosen is None else (chosen.match, chosen.offered)
    evidence = [conflict.event_id for conflict in streak if conflict.match in (match, old)]
    confidence = rules.first_confidence
    for _ in evidence[1:]:
        confidence = _raised(confidence, rules.observed_ceiling, rules)
    held = Held(match, chosen is None, "observed", confidence, claim.position.at, None, tuple(evidence[-CITED:]))
    return Step(claim, State(held), Opening(claim.position, content))


def _raised(confidence: float, ceiling: float, rules: KnowledgeSettings) -> float:
    return max(confidence, round(confidence + (ceiling - confidence) * rules.agreement_gain, 3))


def _cite(held: Held, event_id: str) -> tuple[str, ...]:
    return (*held.sources[1 - CITED :], event_id)
