"""From bytes to an `Event`. Other spellings are reshaped, and then pass the same strict decoder."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import MAX_EVENT_BYTES, MAX_ID_LENGTH, Event
from lorelog_schemas.jsontext import TOO_DEEP, UNSTORABLE, encode_json, exact_number, parse_json, scrub
from lorelog_schemas.times import parse_time

_METADATA_FIELDS = ("metadata", "metadata_json")
_PLAIN_FIELDS = frozenset(Event.__struct_fields__).difference(_METADATA_FIELDS)
REQUIRED = ("event_id", "tenant_id", "user_id", "action_type", "timestamp")
_NAMES = ("event_id", "tenant_id", "user_id", "action_type", "target_id", "status", "currency", "session_id", "scope")
_NUL = b"\\u0000"
_BACKSLASH = _NUL[0]  # Looking for one byte takes a tenth of the time.
_LAST_INSTANT = b".999999"  # msgspec would round .NET's 23:59:59.9999999 into the next day.
_strict = msgspec.json.Decoder(Event, float_hook=exact_number).decode


def decode(raw: bytes | None) -> Event:
    """Raises `Rejected`, and nothing else, whatever the bytes."""
    check_size(raw or b"")
    return decode_strict(raw) or to_event(parse_record(raw))


def decode_strict(raw: bytes | None) -> Event | None:
    """The quick way, for an event that is spelled just as the schema has it."""
    if not raw or len(raw) > MAX_EVENT_BYTES or (_BACKSLASH in raw and _NUL in raw):
        return None
    try:
        event = _strict(raw)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, Rejected):
        return None
    return event if event.timestamp.second or _LAST_INSTANT not in raw else None


def parse_record(raw: bytes | str | None) -> dict[str, Any]:
    if not raw:
        raise Rejected("the record is empty")
    return require_object(parse_json(raw))


def require_object(fields: Any) -> dict[str, Any]:
    if not isinstance(fields, dict):
        raise Rejected("an event must be a JSON object")
    return fields


def is_complete(fields: dict[str, Any]) -> bool:
    return all(map(fields.__contains__, REQUIRED))


def to_event(fields: Any, extras: Iterable[tuple[str, Any]] = ()) -> Event:
    """The event that a parsed JSON value describes. `extras` join its metadata, and have first call on a name."""
    try:
        raw = _encode_storable(_reshape(require_object(fields), extras))
        check_size(raw)
        return _strict(raw)
    except RecursionError:
        raise Rejected(f"`metadata` is {TOO_DEEP}") from None
    except msgspec.DecodeError as error:
        problem, _, path = str(error).partition(" - at `$.")
        raise Rejected(f"`{path}: {problem}" if path else problem) from None


def check_size(raw: bytes) -> None:
    if len(raw) > MAX_EVENT_BYTES:
        raise Rejected(
            f"the event has {len(raw):,} bytes; the limit, `text` and `metadata` included, is {MAX_EVENT_BYTES:,}"
        )


def _reshape(fields: dict[str, Any], extras: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    shaped, unknown = {}, []
    for name, value in fields.items():
        if name not in _PLAIN_FIELDS:
            unknown += [] if name in _METADATA_FIELDS else [(name, value)]
        elif value is not None and value != "":
            shaped[name] = str(value) if type(value) is int and name in _NAMES else value
    for name in REQUIRED:
        if name not in shaped:
            raise Rejected(f"`{name}` is missing")
    if type(shaped["timestamp"]) is not datetime:
        shaped["timestamp"] = parse_time(shaped["timestamp"], "timestamp")
    kept = [*extras]
    for name in _METADATA_FIELDS:
        kept += _object(fields, name).items() if name in fields else ()
    metadata: dict[str, Any] = {}
    shaped["metadata"] = metadata
    for name, value in kept + unknown:
        while metadata.setdefault(name, value) != value:
            name += "_"  # Both values are kept.
    return shaped


def _object(fields: dict[str, Any], name: str) -> dict[str, Any]:
    value = fields.get(name)
    if value is None or value == "":
        return {}
    if isinstance(value, str):
        with suppress(Rejected):
            value = parse_json(value)
    if not isinstance(value, dict):
        raise Rejected(f"`{name}` must be a JSON object")
    return value


def _encode_storable(shaped: dict[str, Any]) -> bytes:
    with suppress(UnicodeEncodeError):
        if _NUL not in (raw := encode_json(shaped)):
            return raw
    for name in _NAMES:
        # Replacing a character in a name could make two users one.
        if isinstance(shaped.get(name), str) and UNSTORABLE.search(shaped[name]):
            raise Rejected(f"`{name}` holds NUL or half of a surrogate pair")
    return encode_json(scrub(shaped))


class Origin(NamedTuple):
    """As much as can be read of whose a rejected record is."""

    tenant_id: str | None = None
    user_id: str | None = None
    event_id: str | None = None
    timestamp: datetime | None = None
    action_type: str | None = None


def origin_in(fields: dict[str, Any]) -> Origin:
    timestamp = None
    with suppress(Rejected):
        timestamp = parse_time(fields.get("timestamp"), "timestamp")
    tenant_id, user_id, event_id = (_id(fields.get(name)) for name in ("tenant_id", "user_id", "event_id"))
    return Origin(tenant_id, user_id, event_id, timestamp, _id(fields.get("action_type")))


def _id(value: object) -> str | None:
    text = str(value) if type(value) is int else value
    return text if isinstance(text, str) and 0 < len(text) <= MAX_ID_LENGTH and not UNSTORABLE.search(text) else None
