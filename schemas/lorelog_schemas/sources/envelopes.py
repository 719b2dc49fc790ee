"""CloudEvents and Segment messages, unwrapped into an event's fields. Nothing here raises: `to_event` judges them.

What describes only the delivery (trace ids, the time of sending) is left out, or a retry would be a conflict.
"""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from lorelog_schemas.decoding import is_complete

Fields = dict[str, Any]
Unwrap = Callable[[Fields, int | None], Fields]  # the document, and when it was published

_SEGMENT_TYPES = ("track", "identify", "page", "screen", "group", "alias")
_SEGMENT_NAMES = ("tenant_id", "target_id", "status", "currency", "text", "session_id", "scope")


def recognize(document: Fields) -> Unwrap | None:
    if "specversion" in document:
        return None if is_complete(document) else _cloud_event
    if document.get("type") in _SEGMENT_TYPES and ("userId" in document or "anonymousId" in document):
        return None if is_complete(document) else _segment
    return None


def _cloud_event(envelope: Fields, published: int | None) -> Fields:
    fields = _data(envelope)
    source, number = envelope.get("source"), envelope.get("id")
    # An id is unique only within its source.
    unique = f"{source.replace('#', '%23')}#{number}" if isinstance(source, str) and _given(number) else number
    _default(fields, "event_id", unique)
    _default(fields, "tenant_id", envelope.get("tenantid"), envelope.get("tenant"))
    _default(fields, "user_id", envelope.get("userid"))
    _default(fields, "action_type", envelope.get("type"))
    _default(fields, "timestamp", envelope.get("time"), published)
    if _given(subject := envelope.get("subject")) and subject not in (fields.get("user_id"), fields.get("target_id")):
        free = next((name for name in ("user_id", "target_id") if not _given(fields.get(name))), "subject")
        _default(fields, free, subject)
    return fields


def _data(envelope: Fields) -> Fields:
    if isinstance(data := envelope.get("data"), dict):
        return data
    if data is None:
        return {"data_base64": envelope["data_base64"]} if "data_base64" in envelope else {}
    return {"text" if isinstance(data, str) else "data": data}


def _segment(message: Fields, published: int | None) -> Fields:
    kind = message.get("type")
    found = message.get("traits" if kind in ("identify", "group") else "properties")
    details = found if isinstance(found, dict) else {"properties": found} if found else {}
    context = message["context"] if isinstance(message.get("context"), dict) else {}
    fields = {"event_id": message.get("messageId"), "metadata": details}
    if kind == "identify":  # Only the traits, because all of a profile's metadata becomes attributes.
        fields["action_type"] = "profile"
        fields["tenant_id"] = details.pop("tenant_id", None)
    else:
        fields["action_type"] = message.get("event") if kind == "track" else kind
        fields |= {name: details.pop(name) for name in _SEGMENT_NAMES if type(details.get(name)) in (str, int)}
        if amount := next((n for n in ("amount", "revenue") if type(details.get(n)) in (str, int, Decimal)), None):
            fields["amount"] = details.pop(amount)
        fields |= {name: message[name] for name in ("name", "groupId", "previousId", "context") if message.get(name)}
    # Visitors choose their own anonymous ids, so those must not be able to name a user.
    visitor = f"anonymous:{message['anonymousId']}" if _given(message.get("anonymousId")) else None
    _default(fields, "user_id", message.get("userId"), visitor)
    _default(fields, "tenant_id", message.get("tenant_id"), context.get("tenant_id"))
    _default(fields, "timestamp", *map(message.get, ("timestamp", "originalTimestamp", "receivedAt")), published)
    return fields


def _default(fields: Fields, name: str, *choices: object) -> None:
    if not _given(fields.get(name)):
        fields[name] = next(filter(_given, choices), None)


def _given(value: object) -> bool:
    return value is not None and value != ""
