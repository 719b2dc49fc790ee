"""A backlog of events, and the time that a pipeline takes to store and announce it.

The backlog is written in one Kafka transaction while the pipeline is running and warm. The commit starts the clock,
which stops when every row is committed and every notification is in Kafka. Then both are checked.
"""

import random
import time
import uuid
from collections import deque
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import msgspec
import psutil
from confluent_kafka import TopicPartition

from tests.support.waiting import eventually

TENANT = "bank_a"
_TYPES = ("view", "create", "payment", "comment")
_SUBJECTS = ("机房交换机", "办公椅", "年度审计服务", "差旅报销", "server licences", "laptops", "the courier contract")
_START = datetime(2026, 11, 20, tzinfo=UTC)


class Timing(NamedTuple):
    events_per_second: float
    cpu_microseconds: list[float]  # for each event, by process
    idle: float  # the share of the machine that did nothing


class Backlog:
    """10,000 users as keys, random ids, 3% recent duplicates, and 1% of events with a text to embed."""

    def __init__(self, deployment, *, users=10_000, keyed=True, shape=None, seed=1):
        """`shape(event, rng)` may change each new event in place."""
        self._deployment, self._users, self._keyed, self._shape = deployment, users, keyed, shape
        self._rng = random.Random(seed)
        self._begun = False
        self.count = self.total = self._fingerprint = 0
        self._producer = deployment.kafka.producer(
            transactional_id=uuid.uuid4().hex,
            transaction_timeout_ms=900_000,
            compression_type="lz4",
            linger_ms=50,
            batch_size=200_000,
            queue_buffering_max_messages=2_000_000,
        )
        self._producer.init_transactions(60)

    def messages(self, count):
        """Yields keys and values."""
        recent = deque(maxlen=1000)
        for _ in range(count):
            if recent and self._rng.random() < 0.03:
                yield self._rng.choice(recent)
                continue
            event = self._event()
            self.count += 1
            self.total += event.get("amount") or 0
            self._fingerprint ^= hash(event["event_id"])
            recent.append((event["user_id"] if self._keyed else None, msgspec.json.encode(event)))
            yield recent[-1]

    def time(self, count, processes, stored=None):
        """`stored()` counts the committed rows; it is needed only for a pipeline that notifies before it commits."""
        self._producer.begin_transaction()
        for number, (key, value) in enumerate(self.messages(count)):
            self._producer.produce(self._deployment.settings.events_topic, value, key)
            if number % 100_000 == 0:
                self._producer.flush()
        self._producer.flush()
        if not self._begun:  # So that none pays for what ran before it. Later checkpoints come when PostgreSQL likes.
            self._deployment.rows("checkpoint", superuser=True)
        self._begun = True
        watched = [psutil.Process(pid) for pid in processes]
        before, idle, start = _cpu(watched), psutil.cpu_times().idle, time.monotonic()
        self._producer.commit_transaction()
        end = self._wait(stored, watched)
        idle = (psutil.cpu_times().idle - idle) / (time.monotonic() - start) / psutil.cpu_count()
        spent = [round((now - was) / count * 1e6, 1) for now, was in zip(_cpu(watched), before, strict=True)]
        return Timing(count / (end - start), spent, idle)

    def check(self, table="user_actions"):
        [rows] = self._deployment.rows(f"select count(*), count(distinct event_id), sum(amount) from {table}")
        assert tuple(rows) == (self.count, self.count, self.total), (rows, self.count, self.total)
        decode = msgspec.json.Decoder(_Notice).decode
        notices = (decode(m.value()) for m in self._deployment.kafka.messages(self._deployment.settings.changes_topic))
        announced, fingerprint = {hash(n.event_id) for n in notices if not n.type.startswith("memory.")}, 0
        for hashed in announced:
            fingerprint ^= hashed
        assert (len(announced), fingerprint) == (self.count, self._fingerprint), "notifications differ from events"

    def _wait(self, stored, watched):
        kafka, topic = self._deployment.kafka, self._deployment.settings.changes_topic
        consumer = kafka.consumer()
        partitions = [TopicPartition(topic, number) for number in kafka.partitions(topic)]

        def finished():
            if any(process.status() == psutil.STATUS_ZOMBIE for process in watched):
                logs = (log.read_text(errors="replace")[-3000:] for log in self._deployment.folder.glob("*.log"))
                raise SystemExit("A process has ended.\n" + "\n".join(logs))
            now = time.monotonic()
            sent = sum(consumer.get_watermark_offsets(tp, 30)[1] for tp in partitions)
            return sent >= self.count and (stored is None or stored() >= self.count) and now

        try:
            return eventually(finished, 1800, 0.1)
        finally:
            consumer.close()

    def _event(self):
        rng = self._rng
        event = {
            "event_id": str(uuid.UUID(int=rng.getrandbits(128))),
            "tenant_id": TENANT,
            "user_id": f"u{rng.randrange(self._users)}",
            "action_type": rng.choice(_TYPES),
            "timestamp": _START + timedelta(seconds=self.count // 4),
            "target_id": f"PO-{rng.randrange(200_000)}",
            "status": "approved",
            "amount": rng.randrange(10**6),
            "metadata": {"supplier": "华远科技", "channel": "app"},
        }
        if rng.random() < 0.01:
            event["text"] = f"批准了{rng.choice(_SUBJECTS)}的采购，单号 {event['target_id']}"
        if self._shape:
            self._shape(event, rng)
        return event


class _Notice(msgspec.Struct):
    event_id: str | None
    type: str = ""


def _cpu(processes):
    """Children that have ended, such as a database's connections, count too."""
    return [sum(sum(p.cpu_times()[:4]) for p in [root, *root.children(recursive=True)]) for root in processes]
