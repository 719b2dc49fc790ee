"""Which events can be searched, and the texts that stand for each."""

import re
from collections.abc import Container

from lorelog_schemas.events import PERSONAL_TYPES, Event

_LONGEST_SPEAKER = 64
_TRANSCRIPT = re.compile(r"([A-Z][a-z]{1,20}(?: [A-Z][a-z]{1,20})?|[\u4e00-\u9fff]{2,3})(?:: |：)")


def is_searchable(event: Event, summarized_types: Container[str]) -> bool:
    return event.text is not None or event.action_type in summarized_types


def searchable_text(event: Event) -> str:
    """What a search shows: the event's own text, or else a summary of its fields."""
    return _summary(event) if event.text is None else event.text


def embedded_text(event: Event) -> str:
    """What the model reads. "I moved to Suzhou" means little without who said it."""
    text, name = searchable_text(event), speaker(event)
    return f"{name}: {text}" if name and not text.startswith(name) else text


def keyword_text(event: Event) -> str:
    """What keywords are taken from. A business action can be found by its fields as well."""
    if event.text is None:
        return _summary(event)
    fields = event.target_id if event.action_type in PERSONAL_TYPES else _summary(event)
    return f"{embedded_text(event)}\n{fields}" if fields else embedded_text(event)


def speaker(event: Event) -> str:
    """Who said a message, by its metadata or as a transcript shows it."""
    if event.action_type != "message":
        return ""
    if isinstance(name := event.metadata.get("speaker"), str):
        return name.strip() if len(name) <= _LONGEST_SPEAKER else ""
    return label[1] if (label := _TRANSCRIPT.match(event.text or "")) else ""


def _summary(event: Event) -> str:
    details = [value for _, value in sorted(event.metadata.items()) if isinstance(value, str)]
    amount = None if event.amount is None else f"{event.amount:f}"
    parts = [event.action_type, event.status, event.target_id, amount, event.currency, *details]
    return " ".join(part for part in parts if part)
