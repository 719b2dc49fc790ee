"""Publishing events straight to Kafka, for trusted services."""

import asyncio
import threading
from collections.abc import Coroutine
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self, TypeVar, cast

from lorelog.encoding import to_json
from lorelog.errors import Unreachable
from lorelog.events import Events, completed
from lorelog.exchange import backoff
from lorelog.sender import Sender
from lorelog_schemas.decoding import decode
from lorelog_schemas.errors import Rejected, Unavailable
from lorelog_schemas.events import Tenant
from lorelog_schemas.rules import MAX_AHEAD, normalize
from lorelog_schemas.settings import Settings

T = TypeVar("T")

_AT_A_TIME = 10_000  # events that must reach Kafka within one `timeout`
_BYTES_AT_A_TIME = 8 << 20
_ANY_TENANT = Tenant(0, "", cast(Any, UTC))  # The real one's zone and currency are for ingest to fill in.


class _Record(NamedTuple):
    event_id: str
    key: bytes
    value: bytes


class AsyncProducer:
    """Idempotent, acknowledged by all replicas, compressed, and keyed so that each user's events stay in order.

    `tenant_id` is for the events that name none. The brokers and their login come from the LORELOG_KAFKA_* settings.
    """

    def __init__(
        self, tenant_id: str | None = None, *, settings: Settings | None = None, timeout: float = 10, retries: int = 3
    ) -> None:
        settings = settings or Settings.load()
        self._tenant_id = tenant_id
        self._topic = settings.events_topic
        self._retries = retries
        self._sender = Sender(settings, timeout)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._sender.close()

    async def send(self, events: Events) -> list[str]:
        """Returns the events' ids once Kafka has them all. If one is invalid it raises `Rejected`, and sends none.

        Nothing is buffered, so send many at a time where you can.
        """
        whole = completed(events, tenant_id=self._tenant_id)
        latest = datetime.now(UTC) + MAX_AHEAD
        records = [_record(index, fields, latest) for index, fields in enumerate(whole)]
        sent = 0
        while sent < len(records):
            share = _share(records[sent : sent + _AT_A_TIME])
            try:
                await self._publish(share)
            except Unavailable as outage:
                error = Unreachable(str(outage))
                error.events = whole[sent:]
                raise error from outage
            sent += len(share)
        return [record.event_id for record in records]

    async def _publish(self, records: list[_Record]) -> None:
        keys, values = [record.key for record in records], [record.value for record in records]
        for failures in range(self._retries + 1):
            try:
                await self._sender.send(self._topic, keys, values)
                return
            except Unavailable:
                if failures == self._retries:
                    raise
            await asyncio.sleep(backoff(failures))


class Producer:
    """`AsyncProducer` for code that blocks. It has a thread of its own, and other threads may share it."""

    def __init__(
        self, tenant_id: str | None = None, *, settings: Settings | None = None, timeout: float = 10, retries: int = 3
    ) -> None:
        self._producer = AsyncProducer(tenant_id, settings=settings, timeout=timeout, retries=retries)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="lorelog-producer", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if not self._loop.is_closed():
            self._run(self._producer.close())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def send(self, events: Events) -> list[str]:
        """Returns the events' ids once Kafka has them all. If one is invalid it raises `Rejected`, and sends none."""
        if self._loop.is_closed():
            raise Rejected("the producer is closed")
        # The caller's iterator, such as a database cursor, may work only in the caller's thread.
        return self._run(self._producer.send(completed(events)))

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()


def _record(index: int, fields: dict[str, Any], latest: datetime) -> _Record:
    try:
        event = decode(value := to_json(fields))
        normalize(event, _ANY_TENANT, latest)
    except Rejected as error:
        raise Rejected(f"The event at index {index} is not valid, so none was sent: {error}") from None
    return _Record(event.event_id, f"{event.tenant_id}/{event.user_id}".encode(), value)


def _share(records: list[_Record]) -> list[_Record]:
    size = 0
    for count, record in enumerate(records, 1):
        size += len(record.value)
        if size >= _BYTES_AT_A_TIME:
            return records[:count]
    return records
