"""Writing to Kafka in whole batches, in order, and in bounded time."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self

from lorelog_schemas.errors import Halt, Unavailable
from lorelog_schemas.records import Position
from lorelog_schemas.settings import Settings

try:
    from aiokafka import AIOKafkaProducer
    from aiokafka.errors import KafkaError, TopicAuthorizationFailedError, UnknownTopicOrPartitionError
    from aiokafka.partitioner import murmur2
except ImportError as error:
    raise ImportError("Kafka needs the `kafka` extra: pip install 'lorelog[kafka]'") from error

_BATCH_BYTES = 900_000  # under the broker's default limit even if it does not compress
_RECONNECT_SECONDS = 0.2


class Receipt(NamedTuple):
    runs: list[tuple[Position, list[int]]]  # for each batch: where it starts, and the indexes of its values

    def positions(self) -> list[Position]:
        """One for each value, in the order given."""
        placed = {
            index: Position(start.partition, offset)
            for start, indexes in self.runs
            for offset, index in enumerate(indexes, start.offset)
        }
        return [placed[index] for index in range(len(placed))]


class Sender:
    """Connects on first use, and again after a failure. Keys map to partitions as they do in the Java client."""

    def __init__(self, settings: Settings, timeout: float = 10) -> None:
        self._settings = settings
        self._timeout = timeout
        self._producer: Any = None
        self._connecting = asyncio.Lock()
        self._turns: defaultdict[tuple[str, int], asyncio.Lock] = defaultdict(asyncio.Lock)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def send(self, topic: str, keys: Sequence[bytes], values: Sequence[bytes]) -> Receipt:
        """Returns once all replicas have every value. After `Unavailable`, any of them may have arrived."""
        producer = None
        try:
            async with asyncio.timeout(self._timeout):
                producer = await self._connect()
                return await self._send(producer, topic, keys, values)
        except TopicAuthorizationFailedError:
            raise Halt(f"Kafka does not let this user write to `{topic}`.") from None
        except UnknownTopicOrPartitionError:
            raise Unavailable(f"Kafka has no topic `{topic}`. Run `lorelog migrate`.") from None
        except (KafkaError, OSError) as error:
            if producer is self._producer:
                await self.close()  # Or it would go on retrying behind our back.
            raise self._settings.kafka_outage(error) from error

    async def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            await _abandon(producer)

    async def _connect(self) -> Any:
        async with self._connecting:
            if self._producer is None:
                producer = AIOKafkaProducer(
                    **self._settings.kafka_options(),
                    enable_idempotence=True,
                    compression_type="snappy",  # aiokafka runs lz4 at a slow level, and offers no other.
                    max_batch_size=_BATCH_BYTES,
                    request_timeout_ms=int(self._timeout * 500),
                    metadata_max_age_ms=30_000,
                )
                _pace_reconnects(producer.client)
                try:
                    await producer.start()
                except BaseException:
                    await _abandon(producer)
                    raise
                self._producer = producer
            return self._producer

    async def _send(self, producer: Any, topic: str, keys: Sequence[bytes], values: Sequence[bytes]) -> Receipt:
        count = len(await producer.partitions_for(topic))
        shares: list[list[int]] = [[] for _ in range(count)]
        for index, hashed in enumerate(map(_hash, keys)):
            shares[hashed % count].append(index)
        receipt = Receipt([])

        async def send_share(partition: int, share: list[int]) -> None:
            # One batch at a time, so that none can overtake a batch that failed.
            async with self._turns[topic, partition]:
                while share:
                    batch, size = _fill(producer, share, keys, values)
                    sent = await (await producer.send_batch(batch, topic, partition=partition))
                    receipt.runs.append((Position(partition, sent.offset), share[:size]))
                    share = share[size:]

        sends = [asyncio.create_task(send_share(partition, share)) for partition, share in enumerate(shares) if share]
        try:
            await asyncio.gather(*sends)
        finally:
            for task in sends:
                task.cancel()
        return receipt


def _fill(producer: Any, share: list[int], keys: Sequence[bytes], values: Sequence[bytes]) -> tuple[Any, int]:
    """Appends to the compiled builder itself, which costs a third of going through its wrapper."""
    batch, now, size = producer.create_batch(), int(time.time() * 1000), 0
    append, headers = batch._builder.append, list[object]()
    for index in share:
        if append(size, now, keys[index], values[index], headers) is None:
            break
        size += 1
    batch._relative_offset = size
    return batch, size


@lru_cache(maxsize=100_000)
def _hash(key: bytes) -> int:
    return int(murmur2(key)) & 0x7FFFFFFF


def _pace_reconnects(client: Any) -> None:
    """While the broker is down, aiokafka would try thousands of times a second."""
    connect = client._get_conn

    async def paced(*args: Any, **options: Any) -> Any:
        if (connection := await connect(*args, **options)) is None:
            await asyncio.sleep(_RECONNECT_SECONDS)
        return connection

    client._get_conn = paced


async def _abandon(producer: Any) -> None:
    """`stop` alone waits for undelivered batches, for ever if the producer is idempotent."""
    producer._message_accumulator.fail_all(KafkaError("the connection was given up"))
    if task := producer._sender.sender_task:
        while not task.done():  # The first cancellation only makes it wait for its requests.
            task.cancel()
            await asyncio.wait([task], timeout=0.05)
    # A socket closes only once it is flushed, and a frozen broker takes nothing.
    await asyncio.wait([asyncio.ensure_future(producer.stop())], timeout=1)
