"""Links, forgetting and erasure, as devices and webhooks see them."""

import time
from concurrent.futures import ThreadPoolExecutor

from tests.devices.support import names, poll
from tests.support.deployment import event
from tests.support.waiting import eventually

WECHAT, FEISHU = {"user_id": "wechat:w1"}, {"user_id": "feishu:f1"}


def identities(tenant, verb):
    tenant.admin.post(f"/v1/identities/{verb}", user_id="wechat:w1", other_id="feishu:f1")


def test_a_cursor_survives_a_link_and_an_unlink(tenant, connect):
    [own], [other] = tenant.store(WECHAT), tenant.store(FEISHU)
    token = tenant.token("wechat:w1")
    device, (_, cursor) = connect(token), poll(token)
    device.wait(1)

    identities(tenant, "link")
    together = tenant.store(FEISHU) + tenant.store(WECHAT)
    expected = [other, "memory.linked", *together]
    polled, cursor = poll(token, cursor, limit=1)
    assert names(polled) == expected
    assert device.wait_for(together[-1]) == [own, *expected]

    identities(tenant, "unlink")
    tenant.store(FEISHU)
    [alone] = tenant.store(WECHAT)
    assert names(poll(token, cursor)[0]) == ["memory.unlinked", alone]
    assert device.wait_for(alone) == [own, *expected, "memory.unlinked", alone]


def test_a_link_amid_traffic_misses_and_reorders_nothing(api, tenant, connect):
    events = [event(tenant.name, **user) for _ in range(300) for user in (WECHAT, FEISHU)]
    devices = [connect(tenant.token(user["user_id"])) for user in (WECHAT, FEISHU)]

    def publish():
        for start in range(0, len(events), 6):
            api.deployment.publish(events[start : start + 6])

    with ThreadPoolExecutor() as pool:
        publishing = pool.submit(publish)
        devices[0].wait(5)
        identities(tenant, "link")
        publishing.result()

    for device in devices:
        changes = device.wait(len(events) + 1)
        for user in WECHAT, FEISHU:
            got = [c["event_id"] for c in changes if c["user_id"] == user["user_id"] and c["type"] == "view"]
            assert got == [each["event_id"] for each in events if each["user_id"] == user["user_id"]]
        later = [change["version"] for change in changes[names(changes).index("memory.linked") :]]
        assert later == list(range(later[0], later[0] + len(later)))


def test_an_unlink_ends_a_stream_that_the_link_had_allowed(tenant, connect):
    identities(tenant, "link")
    device = connect(tenant.token("wechat:w1"), cursor="now", **FEISHU)

    identities(tenant, "unlink")
    tenant.store(FEISHU)

    device.wait_ended()
    assert device.changes == []


def test_a_forgotten_event_leaves_a_hole_that_stops_nobody(tenant):
    first, second, third = tenant.store(*[{"action_type": "note", "text": "x"}] * 3)
    tenant.admin.post("/v1/forget", user_id="li_na", event_id=second)

    assert names(poll(tenant.token(), limit=1)[0]) == [first, third, "memory.forgotten"]


def test_erasure_reaches_a_stream_and_makes_cursors_gone(tenant, connect):
    token = tenant.token()
    _, from_before_any_event = poll(token)
    [old] = tenant.store({})
    device, (_, cursor) = connect(token), poll(token)
    device.wait(1)

    tenant.admin.post("/v1/erase", user_id="li_na")
    device.wait_for("memory.erased")
    [new] = tenant.store({"timestamp": time.time() + 1})

    assert device.wait_for(new) == [old, "memory.erased", new]
    assert device.changes[1]["person"] == device.changes[0]["person"] != device.changes[2]["person"]
    assert poll(token, device.cursor)[0] == []
    for gone in cursor, from_before_any_event:
        assert token.call("GET", "/v1/changes", cursor=gone).status_code == 410


def test_webhooks_hear_of_a_link_once(tenant, receive):
    receiver = receive()
    tenant.store(WECHAT, FEISHU)
    tenant.admin.post("/v1/webhooks", url=receiver.url, types=["memory.linked", "last"])

    identities(tenant, "link")
    last = tenant.store(WECHAT | {"action_type": "last"}, FEISHU | {"action_type": "last"})

    assert sorted(names(receiver.wait(3))) == sorted(["memory.linked", *last])


def test_of_an_erased_person_a_webhook_gets_and_keeps_only_the_notice(api, tenant, receive):
    receiver = receive(lambda _: (429,))
    webhook_id = tenant.admin.post("/v1/webhooks", url=receiver.url)["webhook_id"]
    identities(tenant, "link")
    tenant.store(WECHAT, FEISHU, WECHAT)
    person = poll(tenant.token("wechat:w1"))[0][0]["person"]
    eventually(lambda: receiver.requests)

    tenant.admin.post("/v1/erase", **WECHAT)
    receiver.answer = lambda _: (200,)

    [notice] = receiver.wait(1)
    assert (notice["type"], notice["person"], notice["user_id"]) == ("memory.erased", person, None)
    kept = tenant.admin.get("/v1/webhooks/deliveries", webhook_id=webhook_id)["items"]
    assert [entry["type"] for entry in kept] == ["memory.erased"]
