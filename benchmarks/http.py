"""The HTTP API with access control and audit on: batched writes, a write that waits, and a page of actions."""

import argparse
import asyncio
import random
import time
import uuid

import aiohttp
import msgspec
import uvloop

from benchmarks.harness import installation, latencies, peak_megabytes, summary
from tests.support.api import Api
from tests.support.waiting import eventually

BATCH, WRITERS, USERS, WARM_UP = 1000, 4, 10_000, 50
START, YEAR = 1_735_689_600, 365 * 86_400


def make_event(chance, user, timestamp):
    return {
        "event_id": uuid.UUID(int=chance.getrandbits(128)).hex,
        "user_id": user,
        "action_type": chance.choice(("view", "submit", "payment")),
        "timestamp": timestamp,
        "target_id": f"PO-{chance.randrange(10**6):06}",
        "status": "done",
        "amount": chance.randrange(10**6),
        "metadata": {"supplier": "华远科技"},
    }


def bodies(count, make):
    for first in range(0, count, BATCH):
        yield msgspec.json.encode([make(number) for number in range(first, min(first + BATCH, count))])


async def post_all(api, credential, batches):
    batches = iter(batches)

    async def writer(session):
        for body in batches:
            async with session.post("/v1/events", data=body, raise_for_status=True) as response:
                assert b'"rejected"' not in await response.read()

    async with aiohttp.ClientSession(api.url, headers=credential.headers) as session:
        await asyncio.gather(*(writer(session) for _ in range(WRITERS)))


def settle(api):
    eventually(lambda: not api.deployment.value("select count(*) from outbox"), 600)


def batched_writes(api, tenant, chance, count):
    producer, now = tenant.key("producer"), int(time.time())

    def make(_):
        return make_event(chance, f"user{chance.randrange(USERS)}", now)

    uvloop.run(post_all(api, producer, bodies(min(count, 3 * USERS), make)))
    api.deployment.ingested()
    before, batches = tenant.admin.get("/v1/status")["events"], list(bodies(count, make))
    start = time.perf_counter()
    uvloop.run(post_all(api, producer, batches))
    accepted = time.perf_counter() - start
    api.deployment.ingested()
    stored = time.perf_counter() - start
    assert tenant.admin.get("/v1/status")["events"] - before == count
    print(
        f"{count:,} events in batches of {BATCH:,}: {count / accepted:,.0f}/s accepted, {count / stored:,.0f}/s stored"
    )


def waiting_writes(tenant, chance, count):
    producer = tenant.key("producer")

    def write(_):
        [item] = producer.write(make_event(chance, f"user{chance.randrange(USERS)}", int(time.time())))
        assert item["status"] == "stored"

    print("one event with wait=true:", summary(latencies(write, range(WARM_UP + count))[WARM_UP:]))


def pages(api, tenant, chance, rows, count):
    def make(number):
        return make_event(chance, "veteran", START + number * YEAR // rows)

    uvloop.run(post_all(api, tenant.key("producer"), bodies(rows, make)))
    api.deployment.ingested()
    settle(api)
    api.deployment.rows("analyze", superuser=True)
    token = tenant.key("agent").token("veteran")

    def read(query):
        assert len(token.get("/v1/actions", **query)["items"]) == 50

    def cursor():
        return token.get("/v1/actions", until=START + chance.randrange(YEAR // 2, YEAR), limit=1)["next_cursor"]

    total = WARM_UP + count
    for name, queries in ("first", [{}] * total), ("a deep", [{"cursor": cursor()} for _ in range(total)]):
        print(f"{name} page of 50, of a user with {rows:,} actions:", summary(latencies(read, queries)[WARM_UP:]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=300_000, help="for the batched writes")
    parser.add_argument("--rows", type=int, default=2_000_000, help="of the user whose pages are read")
    parser.add_argument("--calls", type=int, default=1000, help="for each latency")
    options, chance = parser.parse_args(), random.Random(1)
    with installation(vectors=False) as deployment:
        for role in "ingest", "notify":
            deployment.start(role)
        api = Api(deployment)
        tenant = api.tenant(currency="CNY")
        batched_writes(api, tenant, chance, options.events)
        settle(api)
        waiting_writes(tenant, chance, options.calls)
        pages(api, tenant, chance, options.rows, options.calls)
        print(f"peak memory of the API: {peak_megabytes(api.role.process.pid)} MB")


if __name__ == "__main__":
    main()
