import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal

import msgspec
import pytest

from lorelog import AsyncProducer, Client, Producer, Rejected, Unreachable


@pytest.fixture
def stored(api, tenant):
    def actions():
        api.deployment.ingested()
        with Client(api.url, tenant.admin.secret) as client:
            return list(client.paginate(client.actions, limit=1000))

    return actions


async def test_events_arrive_with_the_tenants_defaults(api, tenant, stored):
    event = {"user_id": 7, "action_type": "payment", "amount": Decimal("0.10"), "timestamp": "2026-04-01T00:30:00"}
    async with AsyncProducer(tenant.name, settings=api.deployment.settings) as producer:
        (event_id,) = await producer.send(event)
    (action,) = stored()
    assert (action.event_id, action.user_id, action.amount, action.currency) == (event_id, "7", Decimal("0.1"), "CNY")
    assert action.timestamp == datetime(2026, 3, 31, 16, 30, tzinfo=UTC)


def test_threads_share_a_producer_and_each_user_stays_in_order(api, tenant, stored):
    def send(user):
        return producer.send({"user_id": user, "action_type": "view"} for _ in range(200))

    with Producer(tenant.name, settings=api.deployment.settings) as producer, ThreadPoolExecutor() as pool:
        sent = dict(zip("abcd", pool.map(send, "abcd"), strict=True))
    assert len(stored()) == 800
    for user, ids in sent.items():
        assert [
            change["event_id"] for change in tenant.admin.get("/v1/changes", user_id=user, limit=999)["items"]
        ] == ids


def test_one_invalid_event_stops_the_batch_before_it_is_sent(api, tenant, stored):
    with Producer(tenant.name, settings=api.deployment.settings) as producer:
        with pytest.raises(Rejected, match=r"index 1 .*`text` is missing"):
            producer.send([{"user_id": "a", "action_type": kind} for kind in ("view", "note")])
    assert stored() == []


def test_an_outage_hands_back_the_events_with_their_ids(api, tenant, stored):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = msgspec.structs.replace(api.deployment.settings, kafka_brokers=(f"127.0.0.1:{closed.getsockname()[1]}",))
        with Producer(tenant.name, settings=down, timeout=1, retries=1) as producer:
            with pytest.raises(Unreachable, match="Kafka is not available") as raised:
                producer.send({"user_id": "a", "action_type": "view"})
    with Producer(settings=api.deployment.settings) as producer:
        assert producer.send(raised.value.events) == producer.send(raised.value.events)
    assert len(stored()) == 1
