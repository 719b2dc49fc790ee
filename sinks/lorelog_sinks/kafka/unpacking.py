"""Reading records whose header names are not UTF-8. Kafka accepts them, and aiokafka cannot get past one.

This uses aiokafka's internals, for the pinned version.
"""

from collections.abc import Iterator
from typing import Any

from aiokafka.consumer import fetcher
from aiokafka.record.default_records import DefaultRecordBatch, _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords, _MemoryRecordsPy


def tolerate_header_names() -> None:
    """From now on, every consumer in this process reads the bad bytes of such a name as U+FFFD."""
    fetcher.MemoryRecords, fetcher.PartitionRecords = _Fetched, _Records


class _Fetched:
    """The compiled reader, beside the bytes that it keeps to itself."""

    def __init__(self, data: bytes) -> None:
        self.data, reader = data, MemoryRecords(data)
        self.has_next, self.next_batch, self.size_in_bytes = reader.has_next, reader.next_batch, reader.size_in_bytes


class _Records(fetcher.PartitionRecords):  # type: ignore[misc]
    _records: Any
    _aborted_transactions: list[Any]

    def _unpack_records(self) -> Iterator[Any]:
        aborted = list(self._aborted_transactions)
        try:
            yield from super()._unpack_records()
        except UnicodeDecodeError:
            unread = self.next_fetch_offset
            self._records, self._aborted_transactions = _LenientBatches(self._records.data), aborted
            self._aborted_producers.clear()
            yield from (record for record in super()._unpack_records() if record.offset >= unread)


class _LenientBatches(_MemoryRecordsPy):  # type: ignore[misc]
    def next_batch(self) -> Any:
        data, batch = self._next_slice, super().next_batch()
        return _LenientBatch(data) if isinstance(batch, DefaultRecordBatch) else batch


class _LenientBatch(_DefaultRecordBatchPy):  # type: ignore[misc]
    _buffer: bytearray

    def _maybe_uncompress(self) -> None:
        super()._maybe_uncompress()
        self._buffer = _LenientBytes(self._buffer)


class _LenientBytes(bytearray):
    def __getitem__(self, place: Any) -> Any:
        found = super().__getitem__(place)
        return _LenientBytes(found) if isinstance(place, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)
