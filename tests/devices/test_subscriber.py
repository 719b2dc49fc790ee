import asyncio
import subprocess
import sys
import uuid
from collections import Counter
from contextlib import asynccontextmanager

import pytest

from lorelog.subscriber import LocalFilter, RedisFilter, Subscriber
from tests.support.kafka import produce
from tests.support.waiting import eventually

CRASHING = """
import asyncio, os, sys
from lorelog.subscriber import RedisFilter, Subscriber

def handle(change):
    if change.event_id == sys.argv[3]:
        os._exit(9)
    print(change.event_id, flush=True)

duplicates = RedisFilter(os.environ["LORELOG_REDIS_URL"])
asyncio.run(Subscriber(sys.argv[1], tenants=[sys.argv[2]], duplicates=duplicates).run(handle))
"""


@pytest.fixture
def group():
    return uuid.uuid4().hex


@pytest.fixture
def subscriber(api, tenant, group):
    return lambda **options: Subscriber(group, tenants=[tenant.name], settings=api.deployment.settings, **options)


@asynccontextmanager
async def running(subscriber, handler):
    task = asyncio.create_task(subscriber.run(handler))
    await subscriber.started.wait()
    yield
    subscriber.stop()
    await task


async def until(check):
    await asyncio.to_thread(eventually, check)


async def test_repeats_and_junk_in_the_topic_reach_no_handler(api, tenant, subscriber):
    ids, deployment, seen = tenant.store({}, {}), api.deployment, []
    api.tenant().store({})
    deployment.changes()
    topic, producer = deployment.settings.changes_topic, deployment.kafka.producer(partitioner="murmur2")
    for message in deployment.kafka.messages(topic):
        if message.key().startswith(f"{tenant.name}/".encode()):
            producer.produce(topic, message.value(), message.key())
    produce(producer, topic, [b'{"tenant_id": "junk"}'])  # which also sends the repeats
    ids += tenant.store({})

    async with running(subscriber(), lambda change: seen.append(change.event_id)):
        await until(lambda: ids[-1] in seen)

    assert seen == ids


async def test_the_next_run_begins_with_the_change_that_failed(tenant, subscriber):
    ids, seen = tenant.store({}, {}, {}), []

    async def failing(change):
        if change.event_id == ids[1]:
            raise KeyError
        seen.append(change.event_id)

    with pytest.raises(KeyError):
        await subscriber().run(failing)
    async with running(subscriber(), lambda change: seen.append(change.event_id)):
        await until(lambda: ids[-1] in seen)

    assert seen == ids


async def test_starting_now_holds_across_a_restart(api, tenant, subscriber):
    tenant.store({})
    api.deployment.changes()
    seen = []
    async with running(subscriber(from_beginning=False), seen.append):
        pass
    meanwhile = tenant.store({})

    async with running(subscriber(from_beginning=False), seen.append):
        await until(lambda: seen)

    assert [change.event_id for change in seen] == meanwhile


async def test_a_crash_loses_nothing_and_redis_spares_the_repeats(api, tenant, group, subscriber):
    ids, seen = tenant.store(*[{}] * 10), []
    command = [sys.executable, "-c", CRASHING, group, tenant.name, ids[6]]
    crashed = await asyncio.to_thread(
        subprocess.run, command, env=api.deployment.environment(), capture_output=True, text=True
    )
    assert (crashed.returncode, crashed.stdout.split()) == (9, ids[:6]), crashed.stderr

    duplicates = RedisFilter(api.deployment.settings.redis_url)
    async with running(subscriber(duplicates=duplicates), lambda change: seen.append(change.event_id)):
        await until(lambda: ids[-1] in seen)

    assert seen == ids[6:]


async def test_replicas_hand_work_over_without_a_repeat(tenant, subscriber):
    ids, handled, joined = tenant.store(*({"user_id": f"user{n % 20}"} for n in range(300))), [], asyncio.Event()

    async def handle(change):
        await asyncio.sleep(0 if joined.is_set() else 0.1)
        handled.append(change)

    async with running(subscriber(), handle):
        await until(lambda: handled)
        async with running(subscriber(), handle):
            joined.set()
            await until(lambda: len(handled) >= len(ids))

    assert Counter(change.event_id for change in handled) == Counter(ids)
    for user in {change.user_id for change in handled}:
        assert [change.version for change in handled if change.user_id == user] == list(range(1, 16))


async def test_the_local_filter_is_bounded_and_keeps_the_latest():
    duplicates, digests = LocalFilter(size=10), [bytes([n]) for n in range(45)]
    for digest in digests:
        await duplicates.add(digest)

    assert set(digests[-10:]) <= await duplicates.known(digests) <= set(digests[-20:])


async def test_without_redis_the_filter_goes_on_locally(tmp_path):
    duplicates = RedisFilter(f"unix://{tmp_path}/absent")
    await duplicates.add(b"one")

    assert await duplicates.known([b"one", b"two"]) == {b"one"}


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "redis", None)

    with pytest.raises(ImportError, match=r"lorelog\[redis\]"):
        RedisFilter("redis://")
