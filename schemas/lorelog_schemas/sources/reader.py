"""From a Kafka record of any supported shape to an event, or at least to its owner."""

from base64 import b64encode
from contextlib import suppress
from typing import Any

from lorelog_schemas.decoding import Origin, check_size, decode_strict, is_complete, origin_in, parse_record, to_event
from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import Event
from lorelog_schemas.hashing import Hasher
from lorelog_schemas.jsontext import parse_json
from lorelog_schemas.records import Record
from lorelog_schemas.sources.envelopes import Fields
from lorelog_schemas.sources.fieldmap import KAFKA, Extras, FieldMap

_AS_IT_IS = FieldMap({}, {})


class Reader:
    """Reads one topic. On the main topic, where the API writes for every tenant, complete events skip the map."""

    def __init__(self, hasher: Hasher, field_map: FieldMap | None = None, *, main: bool = True) -> None:
        self._hasher = hasher
        self._map = field_map or _AS_IT_IS
        self._takes_events = main or field_map is None
        # Try this first. It answers None for what only `decode` can read.
        self.decode_quickly = decode_strict if self._takes_events else _decline

    def decode(self, record: Record) -> Event:
        """Raises `Rejected`, and nothing else, whatever the record."""
        check_size(record.value or b"")
        return to_event(*self._fields(_document(record), record))

    def origin(self, record: Record) -> Origin:
        if event := self.decode_quickly(record.value):  # An event is read as one, whatever its headers say.
            return Origin(event.tenant_id, event.user_id, event.event_id, event.timestamp)
        with suppress(Rejected):
            try:
                document = _document(record)
            except Rejected:
                if not (document := _attributes(record)) and self._takes_events:
                    raise  # It could be any tenant's.
            return origin_in(self._fields(document, record)[0])
        return Origin()

    def _fields(self, document: Fields, record: Record) -> tuple[Fields, Extras]:
        if self._takes_events and is_complete(document):
            return document, []
        if self._map.reads_kafka:
            document[KAFKA] = {"key": _text(record.key), "headers": _headers(record), "timestamp": record.timestamp}
        return self._map.apply(document, self._hasher, record.timestamp)


def _decline(raw: bytes | None) -> Event | None:
    return None


def _document(record: Record) -> Fields:
    """A CloudEvent in binary mode comes out in its structured form."""
    if not (attributes := _attributes(record)):
        return parse_record(record.value)
    return attributes | _payload(record.value, _headers(record).get("content-type")) if record.value else attributes


def _attributes(record: Record) -> Fields:
    if not any(name == "ce_specversion" for name, _ in record.headers):
        return {}
    return {name.removeprefix("ce_"): value for name, value in _headers(record).items() if name.startswith("ce_")}


def _payload(value: bytes, content_type: str | None) -> dict[str, Any]:
    media = (content_type or "application/json").partition(";")[0].strip().lower()
    if media.endswith("json"):
        return {"data": parse_json(value)}
    return {"data": _text(value)} if media.startswith("text/") else {"data_base64": b64encode(value).decode()}


def _headers(record: Record) -> dict[str, str | None]:
    return {name: _text(value) for name, value in record.headers}


def _text(value: bytes | None) -> str | None:
    # A byte that is not UTF-8 becomes half a surrogate pair, which `to_event` refuses in an id.
    return None if value is None else value.decode(errors="surrogateescape")
