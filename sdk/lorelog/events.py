"""Events as callers give them."""

import uuid
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec

from lorelog_schemas.api.actions import Action
from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import Event

EventLike = Mapping[str, Any] | Event | Action
Events = EventLike | Iterable[EventLike]


def completed(events: Events, **defaults: Any) -> list[dict[str, Any]]:
    """Copies that each have an id and a time. Made once, before the first attempt, so that a retry is a duplicate."""
    batch = [events] if isinstance(events, Mapping | Event | Action) else events
    return [_complete(event, defaults) for event in batch]


def _complete(event: object, defaults: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(event, Event | Action):
        event = msgspec.structs.asdict(event)
    if not isinstance(event, Mapping):
        raise Rejected(f"an event must be a mapping, not {type(event).__name__}")
    fields = {name: value for name, value in (*defaults.items(), *event.items()) if value is not None}
    if "event_id" not in fields:
        fields["event_id"] = uuid.uuid4().hex
    if "timestamp" not in fields:
        fields["timestamp"] = datetime.now(UTC)
    return fields
