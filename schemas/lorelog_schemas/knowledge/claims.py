"""What one event says about one preference or fact."""

from collections.abc import Mapping
from datetime import datetime, tzinfo
from hashlib import blake2b
from typing import Any, Literal, NamedTuple, get_args

import msgspec

from lorelog_schemas.api.knowledge import Basis, FactKind
from lorelog_schemas.jsontext import encode_json
from lorelog_schemas.knowledge.names import entity_key, plain, predicate_key
from lorelog_schemas.knowledge.predicates import affirmed, is_many_valued, kind_of, slot
from lorelog_schemas.knowledge.settings import KnowledgeSettings
from lorelog_schemas.times import parse_time, to_utc

Family = Literal["preference", "fact"]
Stance = Literal["hold", "avoid", "retract", "dismiss", "accept", "refuse"]


class Position(NamedTuple):
    """Claims are folded in this order, which owes nothing to their arrival."""

    at: datetime
    event_id: str
    number: int = 0  # among the claims of one message


class Content(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What a version shows. Only facts have the fields from `predicate` on."""

    name: str  # the category, or the subject
    value: str  # as JSON
    quote: str | None = None
    predicate: str | None = None
    kind: FactKind | None = None
    many: bool = False
    subject_type: str | None = None
    object_type: str | None = None

    @property
    def family(self) -> Family:
        return "preference" if self.predicate is None else "fact"


class Claim(msgspec.Struct, frozen=True, array_like=True, gc=False):
    topic: str  # Claims with one topic and scope compete for one current version.
    scope: str
    position: Position
    stance: Stance
    basis: Basis
    match: str  # equal for equal values
    confidence: float
    valid_until: datetime | None
    content: Content


def to_claim(
    action_type: str,
    metadata: Mapping[str, Any],
    scope: str,
    position: Position,
    zone: tzinfo,
    rules: KnowledgeSettings,
    quote: str | None = None,
) -> Claim:
    """From a valid `preference`, `preference_signal` or `fact`. With `quote`, a model has extracted it."""
    is_fact = action_type == "fact"
    value = metadata["object" if is_fact else "value"]
    text = encode_json(value).decode()
    comparable = plain(value) if isinstance(value, str) else text
    if is_fact:
        topic, content = _fact(metadata, text, comparable, quote, rules)
        comparable = f"{predicate_key(metadata['predicate'])}\0{comparable}"  # Opposites share a topic.
    else:
        topic, content = _digest("preference", metadata["category"]), Content(metadata["category"], text, quote)
    basis: Basis = "extracted" if quote else "observed" if action_type == "preference_signal" else "stated"
    given, until = rules.extracted_confidence if quote else metadata.get("confidence"), metadata.get("valid_until")
    if until is not None:
        until = max(to_utc(parse_time(until, "valid_until"), zone, "valid_until"), position.at)
    confidence = 1.0 if given is None else float(given)
    stance = _stance(action_type, metadata)
    return Claim(topic, scope, position, stance, basis, _digest(comparable), confidence, until, content)


def _fact(
    metadata: Mapping[str, Any], text: str, comparable: str, quote: str | None, rules: KnowledgeSettings
) -> tuple[str, Content]:
    subject, predicate = metadata["subject"], predicate_key(metadata["predicate"])
    many, kind = metadata.get("many"), metadata.get("kind")
    many = many if isinstance(many, bool) else is_many_valued(predicate, metadata["object"], rules)
    kind = kind if kind in get_args(FactKind) else kind_of(predicate)
    types = [given if isinstance(given := metadata.get(f"{end}_type"), str) else None for end in ("subject", "object")]
    about = (affirmed(predicate), slot(predicate, comparable)) if many else (predicate,)
    topic = _digest("fact", entity_key(subject), *about)
    return topic, Content(subject, text, quote, metadata["predicate"], kind, many, *types)


def _stance(action_type: str, metadata: Mapping[str, Any]) -> Stance:
    if action_type == "preference_signal":
        return "accept" if metadata["accepted"] else "refuse"
    if metadata.get("retracted") is True:
        return "dismiss" if metadata.get("basis") == "extracted" else "retract"
    return "avoid" if action_type == "preference" and metadata.get("avoid") is True else "hold"


def _digest(*parts: str) -> str:
    return blake2b("\0".join(parts).encode(), digest_size=12).hexdigest()
