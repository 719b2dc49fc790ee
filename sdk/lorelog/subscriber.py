"""Following `user_memory_update`, for trusted services: the topic holds every tenant's changes."""

import asyncio
import inspect
import logging
import time
from collections.abc import Callable, Collection
from contextlib import aclosing
from hashlib import blake2b
from typing import Any

import msgspec

from lorelog.subscriber_filters import DuplicateFilter, LocalFilter, RedisFilter
from lorelog_schemas.changes import Change
from lorelog_schemas.errors import Halt, Unavailable
from lorelog_schemas.settings import Settings

try:
    from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener
    from aiokafka.errors import GroupAuthorizationFailedError, KafkaError, TopicAuthorizationFailedError
except ImportError as error:
    raise ImportError("Subscriber needs the `kafka` extra: pip install 'lorelog[kafka]'") from error

__all__ = ["Change", "DuplicateFilter", "LocalFilter", "RedisFilter", "Subscriber"]

log = logging.getLogger(__name__)
_decode = msgspec.json.Decoder(Change).decode
_BATCH = 500
_BATCH_SECONDS = 1  # With a slow handler, progress is still recorded this often, and a rebalance waits no longer.
_COMMIT_SECONDS = 10
_START_SECONDS = 60


class Subscriber:
    """Subscribers with one `group` share the work. Each person's changes reach one of them, in order.

    A new group starts at the oldest change that Kafka holds, or without `from_beginning` at the next one.
    """

    def __init__(
        self,
        group: str,
        *,
        tenants: Collection[str] | None = None,
        duplicates: DuplicateFilter | None = None,
        from_beginning: bool = True,
        settings: Settings | None = None,
    ) -> None:
        self._group = group
        self._tenants = {tenants} if isinstance(tenants, str) else tenants
        self._duplicates = duplicates or LocalFilter()
        self._from_beginning = from_beginning
        self._settings = settings or Settings.load()
        self._hasher = blake2b(group.encode() + b"\0", digest_size=16)
        self._stopping = False
        self.started = asyncio.Event()  # Set once it has its share, and knows where to begin.

    async def run(self, handler: Callable[[Change], object]) -> None:
        """Calls and, if need be, awaits `handler` for each change, until `stop` or a cancellation.

        An exception in the handler ends the run, and the next run begins with that change. Once started, it waits
        out Kafka's outages.
        """
        consumer = AIOKafkaConsumer(
            **self._settings.kafka_options(),
            group_id=self._group,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            heartbeat_interval_ms=1000,
            metadata_max_age_ms=30_000,
        )
        progress = _Progress(consumer, self._from_beginning, self.started)
        consumer.subscribe([self._settings.changes_topic], listener=progress)
        async with aclosing(self._duplicates):
            try:
                await _start(consumer)
                while not self._stopping:
                    fetched = await _fetch(consumer)
                    async with progress.working:
                        await self._handle_all(consumer, progress, fetched, handler)
                        await progress.commit()
            finally:
                self._stopping = False
                await progress.commit()
                await asyncio.wait([asyncio.ensure_future(consumer.stop())], timeout=_COMMIT_SECONDS)

    def stop(self) -> None:
        """`run` returns after the change in hand."""
        self._stopping = True

    async def _handle_all(
        self, consumer: Any, progress: "_Progress", fetched: dict[Any, list[Any]], handler: Callable[[Change], object]
    ) -> None:
        for partition, records in fetched.items():
            deadline = time.monotonic() + _BATCH_SECONDS / len(fetched)
            digests = [self._digest(record.value or b"") for record in records]
            known = await self._duplicates.known(digests)
            for record, digest in zip(records, digests, strict=True):
                if self._stopping:
                    return
                if digest not in known and (change := self._wanted(record)) is not None:
                    if inspect.isawaitable(result := handler(change)):
                        await result
                    known.add(digest)
                    await self._duplicates.add(digest)  # Only now: marked first, a crash would lose it.
                progress.handled[partition] = record.offset + 1
                if time.monotonic() > deadline and record is not records[-1] and partition in consumer.assignment():
                    consumer.seek(partition, record.offset + 1)
                    break

    def _digest(self, value: bytes) -> bytes:
        """A repeat has the same bytes. A version would not do: after a restore it can name another change."""
        state = self._hasher.copy()
        state.update(value)
        return state.digest()

    def _wanted(self, record: Any) -> Change | None:
        try:
            change = _decode(record.value or b"")
        except (ValueError, msgspec.DecodeError):
            log.warning("skipped offset %d of partition %d, which is not a change", record.offset, record.partition)
            return None
        return change if self._tenants is None or change.tenant_id in self._tenants else None


class _Progress(ConsumerRebalanceListener):  # type: ignore[misc]
    """Hands partitions over only between batches, with their progress recorded."""

    def __init__(self, consumer: Any, from_beginning: bool, started: asyncio.Event) -> None:
        self._consumer = consumer
        self._from_beginning = from_beginning
        self._started = started
        self.working = asyncio.Lock()
        self.handled: dict[Any, int] = {}

    async def commit(self) -> None:
        if not self.handled:
            return
        try:
            await asyncio.wait_for(self._consumer.commit(dict(self.handled)), _COMMIT_SECONDS)
        except (KafkaError, TimeoutError) as error:
            log.warning("progress is not recorded yet: %s", type(error).__name__)
        else:
            self.handled.clear()

    async def on_partitions_revoked(self, revoked: Collection[Any]) -> None:
        async with self.working:
            await self.commit()
            self.handled.clear()

    async def on_partitions_assigned(self, assigned: Collection[Any]) -> None:
        if not self._from_beginning:
            new = [partition for partition in assigned if await self._consumer.committed(partition) is None]
            # Recorded at once, or what arrives between a crash and the next start would be skipped.
            for partition, end in (await self._consumer.end_offsets(new) if new else {}).items():
                self._consumer.seek(partition, end)
                self.handled[partition] = end
            await self.commit()
        self._started.set()


async def _start(consumer: Any) -> None:
    try:
        await asyncio.wait_for(consumer.start(), _START_SECONDS)
    except (KafkaError, OSError) as error:
        raise _translated(error) from error


async def _fetch(consumer: Any) -> dict[Any, list[Any]]:
    try:
        return dict(await consumer.getmany(timeout_ms=200, max_records=_BATCH))
    except KafkaError as error:
        raise _translated(error) from error


def _translated(error: Exception) -> Exception:
    if isinstance(error, TopicAuthorizationFailedError | GroupAuthorizationFailedError):
        return Halt(f"Kafka does not let this user read the topic, or join the group: {error}")
    return Unavailable(f"Kafka is not available: {str(error) or 'it did not answer in time'}")
