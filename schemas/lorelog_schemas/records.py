"""Kafka records, and their places in a topic."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

Headers = Sequence[tuple[str, bytes | None]]


class Record(Protocol):
    @property
    def offset(self) -> int: ...
    @property
    def timestamp(self) -> int | None: ...  # when it was published, in milliseconds
    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...
    @property
    def headers(self) -> Headers: ...


class Position(NamedTuple):
    partition: int
    offset: int


class Batch(NamedTuple):
    """All records in [start, end). Transaction markers and aborted records leave holes, so the bounds are explicit."""

    topic: str
    partition: int
    start: int
    end: int
    records: Sequence[Record]
