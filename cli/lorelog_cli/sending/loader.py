"""From a file's rows to batches of checked events."""

from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import PurePath
from typing import Any, Literal, NamedTuple

from lorelog_cli.sending.cells import Spelling, type_claim
from lorelog_cli.sending.ids import Repeats, row_id
from lorelog_cli.sending.json_rows import document_rows, line_rows
from lorelog_cli.sending.table import Table
from lorelog_cli.sending.text import Row, Text
from lorelog_schemas.api.privacy import EXPORT_MARK
from lorelog_schemas.decoding import check_size, to_event
from lorelog_schemas.errors import Halt, Rejected
from lorelog_schemas.events import KNOWLEDGE_TYPES, MAX_EVENT_BYTES, Event, Tenant
from lorelog_schemas.hashing import Hasher
from lorelog_schemas.jsontext import encode_json
from lorelog_schemas.rules import MAX_AHEAD, normalize
from lorelog_schemas.sources.fieldmap import FieldMap

Format = Literal["csv", "json", "jsonl"]
_SUFFIXES: dict[str, Format] = {".csv": "csv", ".tsv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_BATCH_ROWS, _BATCH_BYTES = 10_000, 4 << 20
_ID_BYTES = 44


class Batch(NamedTuple):
    keys: list[bytes]
    values: list[bytes]


def format_of(name: str, head: str) -> Format:
    first, _, rest = head.lstrip().partition("\n")
    if known := _SUFFIXES.get(PurePath(name.lower().removesuffix(".gz")).suffix):
        return "json" if known == "jsonl" and first.startswith("[") else known
    if first.startswith("{"):
        return "jsonl" if first.rstrip().endswith("}") or rest.startswith("{") else "json"
    return "json" if first.startswith("[") or name.lower().endswith((".json", ".json.gz")) else "csv"


class Loader:
    """Calls `reject` with each bad row's line and reason. Raises `Halt` for what spoils the rest of the file."""

    def __init__(
        self,
        tenant: Tenant,
        hasher: Hasher,
        field_map: FieldMap,
        spelling: Spelling,
        reject: Callable[[int | str, str], None],
    ) -> None:
        self._tenant = tenant
        self._hasher = hasher
        self._map = field_map
        self._spelling = spelling
        self._reject = reject
        self._spelled = spelling != Spelling()  # JSON follows the rules for events, unless an option says otherwise.
        self.skipped = 0

    def batches(self, text: Text, kind: Format) -> Iterator[Batch]:
        rows = self._rows(text, kind)
        with closing(Repeats()) as repeats:
            while batch := self._take(rows):
                yield self._encode(*batch, repeats)

    def _rows(self, text: Text, kind: Format) -> Iterator[Row]:
        if kind != "csv" or not text.head:
            return document_rows(text) if kind == "json" else line_rows(text)
        table = Table(text, self._map)
        self._map, self._spelled = table.field_map, True
        return table.rows()

    def _take(self, rows: Iterator[Row]) -> tuple[list[Event], list[Event]] | None:
        """The next events, and those of them whose ids are derived."""
        events: list[Event] = []
        derived: list[Event] = []
        room, latest = _BATCH_BYTES, datetime.now(UTC) + MAX_AHEAD
        for line, row in rows:
            if isinstance(row, Rejected):
                self._reject(line, str(row))
            elif EXPORT_MARK in row:
                self.skipped += 1
            else:
                try:
                    event, size = self._event(row, latest)
                except Rejected as error:
                    self._reject(line, str(error))
                    continue
                except Halt as error:
                    raise Halt(f"line {line}: {error}") from None
                events.append(event)
                if not event.event_id:
                    event.event_id = row_id(event, self._hasher)
                    derived.append(event)
                if (room := room - size) <= 0 or len(events) == _BATCH_ROWS:
                    break
        return (events, derived) if events else None

    def _event(self, row: dict[str, Any], latest: datetime) -> tuple[Event, int]:
        """Also roughly its size."""
        fields, extras = self._map.apply(row, self._hasher)
        if self._spelled:
            self._spelling.read(fields, self._tenant.currency)
        if unnamed := fields.get("event_id") in (None, ""):
            fields["event_id"] = "to come"
        event = to_event(fields, extras)
        if unnamed:
            event.event_id = ""
        if self._spelled and event.action_type in KNOWLEDGE_TYPES:
            type_claim(event)
        size = len(normalize(event, self._tenant, latest)) + len(event.text or "")
        if size > MAX_EVENT_BYTES // 8:  # The id, the tenant's defaults and the fields that are null take room too.
            check_size(encode_json(event) + bytes(_ID_BYTES * unnamed))
        return event, size

    def _encode(self, events: list[Event], derived: list[Event], repeats: Repeats) -> Batch:
        repeats.number(derived)
        keys = [f"{event.tenant_id}/{event.user_id}".encode() for event in events]
        return Batch(keys, list(map(encode_json, events)))
