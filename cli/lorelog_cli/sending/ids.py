"""Ids for rows that have none. An id stands for what the row says, so that neither order nor spelling matters."""

import sqlite3
from collections.abc import Sequence

import msgspec

from lorelog_cli.sending.table import loosely
from lorelog_schemas.events import Event
from lorelog_schemas.hashing import Hasher
from lorelog_schemas.jsontext import encode_json
from lorelog_schemas.rules import content
from lorelog_schemas.sources.fieldmap import derived_id


def row_id(event: Event, hasher: Hasher) -> str:
    """For a normalized event. The recipe must never change, or a file sent again would be stored again."""
    metadata = {loosely(name): value for name, value in event.metadata.items()}
    described = encode_json(metadata if len(metadata) == len(event.metadata) else event.metadata)
    return derived_id(hasher, encode_json(event.timestamp) + content(event, described))


class Repeats:
    """Two equal rows in one file are two events. The counts go to a temporary file once they outgrow the cache."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript(
            "pragma journal_mode = off; pragma cache_size = -65536;"
            "create table seen (row integer primary key, times integer not null)"
        )

    def close(self) -> None:
        self._db.close()

    def number(self, events: Sequence[Event]) -> None:
        """Adds `-2` to an id the second time that it occurs, and so on."""
        rows = [int(event.event_id[:15], 16) for event in events]
        listed = msgspec.json.encode(sorted(set(rows))).decode()
        times = dict(self._db.execute("select row, times from json_each(?) cross join seen on row = value", [listed]))
        self._db.execute("insert or ignore into seen select value, 1 from json_each(?)", [listed])
        for row, event in zip(rows, events, strict=True):
            times[row] = count = times.get(row, 0) + 1
            if count > 1:
                event.event_id += f"-{count}"
        self._db.executemany("update seen set times = ? where row = ?", [(n, row) for row, n in times.items() if n > 1])
