"""Which events can be searched, and the text that stands for each."""

from collections.abc import Container

from lorelog_schemas.events import Event


def is_searchable(event: Event, summarized_types: Container[str]) -> bool:
    return event.text is not None or event.action_type in summarized_types


def searchable_text(event: Event) -> str:
    """The event's own text, or else a summary of its fields."""
    if event.text is not None:
        return event.text
    details = [value for _, value in sorted(event.metadata.items()) if isinstance(value, str)]
    amount = None if event.amount is None else f"{event.amount:f}"
    parts = [event.action_type, event.status, event.target_id, amount, event.currency, *details]
    return " ".join(part for part in parts if part)
