"""Traffic with duplicates, conflicts, broken records and erasures, and the producer's own record of it."""

import json
import random
import threading
from contextlib import suppress
from dataclasses import dataclass, field

import httpx

TENANTS = ("bank_a", "bank_b")
USERS = 60
ERASED_MARK = "to-be-erased"


@dataclass
class Record:
    """Only what Kafka acknowledged, or the API confirmed."""

    versions: dict = field(default_factory=dict)  # (tenant, event id) -> the amounts sent under it
    positions: dict = field(default_factory=dict)  # (partition, offset) -> the event, or the broken bytes
    erased: set = field(default_factory=set)  # (tenant, user id)
    failures: list = field(default_factory=list)

    def summary(self):
        return f"{len(self.positions):,} records, {len(self.versions):,} ids, {len(self.erased)} people erased"


class Load:
    def __init__(self, deployment, seed, keys):
        self.record = Record()
        self._deployment, self._keys, self._rng = deployment, keys, random.Random(seed)
        self._producer = deployment.kafka.producer(
            enable_idempotence=True, message_timeout_ms=0, topic_metadata_refresh_interval_ms=2000
        )
        self._recent, self._count, self._doomed = [], 0, 0
        self._stop = threading.Event()
        self._threads = [threading.Thread(target=work, daemon=True) for work in (self._publish, self._use_api)]

    def start(self):
        for thread in self._threads:
            thread.start()

    def assert_alive(self):
        """Without load the checkpoints stand still, which would look like a stuck pipeline."""
        assert all(thread.is_alive() for thread in self._threads), "a thread of the load has ended"

    def stop(self):
        self._stop.set()
        for thread in self._threads:
            thread.join()
        assert self._producer.flush(120) == 0

    def send(self, count, **options):
        for _ in range(count):
            item = self._next()
            value = item if isinstance(item, bytes) else json.dumps(item).encode()
            key = item["user_id"] if isinstance(item, dict) and self._rng.random() < 0.5 else None
            delivered = lambda error, message, item=item: self._delivered(item, error, message)  # noqa: E731
            self._producer.produce(self._deployment.settings.events_topic, value, key, on_delivery=delivered, **options)
        self._producer.poll(0)

    def flush(self):
        assert self._producer.flush(120) == 0

    def _publish(self):
        while not self._stop.wait(0.1):
            self.send(30)

    def _next(self):
        rng, draw = self._rng, self._rng.random()
        self._count += 1
        if draw < 0.01:
            return f"broken {self._count}".encode()
        if self._recent and draw < 0.08:
            earlier = rng.choice(self._recent)
            return earlier | {"amount": earlier["amount"] + 1} if draw < 0.015 else earlier
        doomed = rng.random() < 0.02
        event = {
            "event_id": f"e{self._count}",
            "tenant_id": TENANTS[0] if doomed else rng.choice(TENANTS),
            "user_id": f"{ERASED_MARK}-{self._doomed}" if doomed else f"u{rng.randrange(USERS)}",
            "action_type": "payment",
            "timestamp": f"2026-{rng.randrange(1, 13):02}-10T10:00:00Z",
            "amount": rng.randrange(10**9),
        }
        if doomed or rng.random() < 0.02:
            event["text"] = f"付款 {self._count} of {event['user_id']}"
        if len(self._recent) < 5000:
            self._recent.append(event)
        else:
            self._recent[rng.randrange(5000)] = event
        return event

    def _delivered(self, item, error, message):
        if error:
            self.record.failures.append(error)
            return
        self.record.positions[message.partition(), message.offset()] = item
        if isinstance(item, dict):
            self.record.versions.setdefault((item["tenant_id"], item["event_id"]), set()).add(item["amount"])

    def _use_api(self):
        """Reads, and erases one person after another while their events go on arriving."""
        headers = {"Authorization": f"Bearer {self._keys[TENANTS[0]]}"}
        with httpx.Client(base_url=self._deployment.settings.api_url, headers=headers, timeout=30) as http:
            asked = False
            while not self._stop.wait(3) or asked:
                with suppress(httpx.TransportError):
                    self._expect(http.get("/v1/profile", params={"user_id": "u1"}))
                    user, asked = f"{ERASED_MARK}-{self._doomed}", True
                    if self._expect(http.post("/v1/erase", json={"user_id": user})):
                        self.record.erased.add((TENANTS[0], user))
                        self._doomed, asked = self._doomed + 1, False
                if asked:
                    threading.Event().wait(0.5)

    def _expect(self, answer):
        if not answer.is_success and answer.status_code not in (403, 503):  # Without OPA, access is denied.
            self.record.failures.append(f"{answer.request.url.path} answered {answer.status_code}")
        return answer.is_success
