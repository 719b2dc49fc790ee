import base64
import hashlib
import hmac
import itertools
import json
import threading
import time
from datetime import timedelta
from uuid import UUID

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from lorelog_sinks.postgres.deliveries import expire_pending, prune_log
from tests.devices.support import derived, names
from tests.support.waiting import eventually

FEISHU_OK = 200, {}, b'{"code": 0, "msg": "success", "data": {}}'


def register(tenant, receiver, **fields):
    return tenant.admin.post("/v1/webhooks", url=receiver.url, **fields)["webhook_id"]


def log(tenant, webhook_id, **query):
    return tenant.admin.get("/v1/webhooks/deliveries", webhook_id=webhook_id, **query)["items"]


def settled(tenant, webhook_id, state, count=1):
    return eventually(lambda: len(found := log(tenant, webhook_id, state=state)) == count and found)


def test_the_official_library_verifies_each_change(api, tenant, receive):
    receiver, foreign = receive(), api.tenant()
    made = tenant.admin.post("/v1/webhooks", url=receiver.url + "?token=hush")
    foreign.store({})
    tenant.store({"target_id": "采购-1", "status": "approved", "text": "secret", "amount": 7}, {}, {})
    derived(tenant)

    assert receiver.wait(4) == api.deployment.changes(tenant.name)
    for request in receiver.requests:
        assert Webhook(made["secret"]).verify(request.body, request.headers)["type"] == request.json["data"]["type"]
        with pytest.raises(WebhookVerificationError):
            Webhook(made["secret"]).verify(request.body + b" ", request.headers)
    listed = tenant.admin.get("/v1/webhooks")["items"]
    assert [(hook["url"], hook.get("secret")) for hook in listed] == [(receiver.url, None)]


def test_a_change_must_match_every_filter(tenant, receive):
    receiver = receive()
    register(tenant, receiver, types=["approval"], statuses=["approved"], scopes=["sales"])
    match = {"action_type": "approval", "status": "approved", "scope": "sales"}
    misses = [match | {field: "other"} for field in match] + [match | {"status": None}]

    *_, wanted = tenant.store(*misses, match)

    assert names(receiver.wait(1)) == [wanted]


def test_retries_keep_the_id_and_the_order(tenant, receive):
    answers = itertools.chain([(500,), (404,)], itertools.repeat((200,)))
    receiver = receive(lambda _: next(answers))
    webhook_id = register(tenant, receiver)

    ids = tenant.store({}, {})

    assert names(receiver.wait(2)) == ids
    second, first = settled(tenant, webhook_id, "delivered", 2)
    assert [(entry["event_id"], entry["attempts"]) for entry in (first, second)] == [(ids[0], 3), (ids[1], 1)]
    assert [request.headers["webhook-id"] for request in receiver.requests[:3]] == [first["delivery_id"]] * 3


def test_what_failed_for_good_is_logged_and_can_be_redelivered(tenant, receive):
    receiver = receive(lambda request: (500, {}, request.body) if request.json["type"] == "poison" else (200,))
    webhook_id = register(tenant, receiver)
    poison, healthy = tenant.store({"action_type": "poison"}, {})

    [failed] = settled(tenant, webhook_id, "failed")
    assert (failed["event_id"], failed["attempts"], failed["result"]) == (poison, 4, "HTTP 500")
    assert names(receiver.wait(1)) == [healthy]

    receiver.answer = lambda _: (200,)
    assert tenant.admin.post("/v1/webhooks/redeliver", webhook_id=webhook_id) == {"queued": 1}
    settled(tenant, webhook_id, "delivered", 2)
    tenant.admin.post("/v1/webhooks/redeliver", webhook_id=webhook_id, delivery_id=failed["delivery_id"])
    assert names(receiver.wait(3)) == [healthy, poison, poison]


def test_the_log_pages_and_stores_no_id_or_content(api, tenant, receive):
    webhook_id = register(tenant, receive())
    ids = tenant.store(*({"event_id": f"marker{n}", "user_id": "marker", "target_id": "marker"} for n in range(3)))
    settled(tenant, webhook_id, "delivered", 3)

    first = tenant.admin.get("/v1/webhooks/deliveries", webhook_id=webhook_id, limit=2)
    rest = log(tenant, webhook_id, cursor=first["next_cursor"])

    assert [entry["event_id"] for entry in first["items"] + rest] == ids[::-1]
    assert not api.deployment.rows("select 1 from webhook_deliveries d where d::text like '%marker%'")


def test_an_old_backlog_fails_and_an_old_log_goes(api, tenant, receive):
    webhook_id = register(tenant, receive(lambda _: (429, {"retry-after": 3600})))
    tenant.store({}, {})
    eventually(lambda: any(entry["attempts"] for entry in log(tenant, webhook_id)))

    async def tidy(step, days):
        async with api.deployment.database.writer() as db:
            return await step(db, UUID(webhook_id), timedelta(days))

    steps = (expire_pending, 1), (prune_log, 0), (expire_pending, 0), (prune_log, 1), (prune_log, 0)
    assert [api.deployment.call(tidy(*step)) for step in steps] == [0, 0, 2, 0, 2]
    assert tenant.admin.get("/v1/webhooks")["items"][0]["paused_until"]


def test_retry_after_holds_back_every_user_and_costs_no_attempt(tenant, receive):
    answers = itertools.chain([(429, {"retry-after": 1})], [(429,)] * 4, itertools.repeat((200,)))
    receiver = receive(lambda _: next(answers))
    webhook_id = register(tenant, receiver, per_minute=600_000)
    tenant.store({})
    eventually(lambda: log(tenant, webhook_id) and log(tenant, webhook_id)[0]["attempts"])
    tenant.store({"user_id": "li_nan"})

    settled(tenant, webhook_id, "delivered", 2)
    assert receiver.requests[1].at - receiver.requests[0].at >= 1


def test_requests_keep_to_the_rate(tenant, receive):
    receiver = receive()
    register(tenant, receiver, per_minute=240)
    started = time.time()
    tenant.store(*({"user_id": f"user{n}"} for n in range(5)))

    receiver.wait(5)
    assert receiver.requests[-1].at - started >= 4 * 0.24


def test_a_dead_endpoint_delays_no_other(tenant, receive):
    released = threading.Event()
    dead, healthy = receive(lambda _: released.wait() and (200,)), receive()
    register(tenant, dead), register(tenant, healthy)
    try:
        tenant.store(*({"user_id": f"user{n}"} for n in range(20)))
        eventually(lambda: dead.requests)
        tenant.store({})

        assert len(healthy.wait(21)) == 21
        assert not dead.accepted
    finally:
        released.set()
    assert len(dead.wait(21)) == 21


def test_a_deleted_webhook_is_gone_and_others_cannot_touch_one(api, tenant, receive):
    deleted, kept, stranger = receive(), receive(), api.tenant().admin
    deleted_id, kept_id = register(tenant, deleted), register(tenant, kept)
    for method, path in ("DELETE", ""), ("GET", "/deliveries"), ("POST", "/redeliver"):
        assert stranger.call(method, f"/v1/webhooks{path}", webhook_id=kept_id).status_code == 404

    tenant.admin.delete("/v1/webhooks", webhook_id=deleted_id)
    tenant.store({})

    kept.wait(1)
    assert not deleted.requests


def test_feishu_gets_a_signed_summary_and_its_errors_inside_a_200_count(tenant, receive):
    errors = [(200, {}, json.dumps({"code": code, "msg": "no"}).encode()) for code in (11232, 19021)]
    answers = itertools.chain(errors, itertools.repeat(FEISHU_OK))
    bot = receive(lambda _: next(answers))
    made = tenant.admin.post("/v1/webhooks", url=bot.url + "/token", format="feishu", secret="hush")
    tenant.store({"action_type": "approval", "target_id": '<at user_id="all">', "status": "已批准", "text": "secret"})

    [entry] = settled(tenant, made["webhook_id"], "delivered")

    message = bot.requests[-1].json
    signature = hmac.new(f"{message['timestamp']}\nhush".encode(), digestmod=hashlib.sha256).digest()
    assert (entry["attempts"], message["sign"]) == (3, base64.b64encode(signature).decode())
    assert message["content"]["text"] == 'Lorelog · li_na · approval · ＜at user_id="all"＞ · 已批准 · 2026-03-18 10:05'
    assert (made["url"], made["secret"]) == (bot.url + "/…", None)


def test_a_feishu_bot_past_its_rate_costs_no_attempt(tenant, receive):
    too_many = 400, {}, b'{"code": 9499, "msg": "too many request", "data": {}}'
    answers = itertools.chain([too_many] * 4, itertools.repeat(FEISHU_OK))  # as many as a delivery's attempts
    webhook_id = register(tenant, receive(lambda _: next(answers)), format="feishu")
    tenant.store({})

    [entry] = eventually(lambda: [entry for entry in log(tenant, webhook_id) if entry["state"] != "pending"])
    assert (entry["state"], entry["attempts"]) == ("delivered", 5)


def test_a_change_goes_over_tls_to_the_host_that_a_trusted_certificate_names(tenant, receive, issued):
    receiver, misnamed = receive(tls=issued.server_context()), receive(tls=issued.server_context())
    made = tenant.admin.post("/v1/webhooks", url=receiver.url)
    other = tenant.admin.post("/v1/webhooks", url=misnamed.url.replace("127.0.0.1", "localhost"))
    ids = tenant.store({}, {})

    assert names(receiver.wait(2)) == ids
    assert (receiver.url[:6], receiver.connections) == ("https:", 1)
    assert [Webhook(made["secret"]).verify(r.body, r.headers)["data"]["event_id"] for r in receiver.requests] == ids
    assert "certificate" in settled(tenant, other["webhook_id"], "failed", 2)[0]["result"]
    assert not misnamed.requests


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"url": "not a url"}, "https://"),
        ({"secret": "short"}, "whsec_"),
        ({"format": "feishu", "per_minute": 101}, "at most 100"),
        ({"types": []}, "types"),
    ],
)
def test_a_bad_webhook_is_refused_with_its_cause(tenant, receive, fields, cause):
    answer = tenant.admin.call("POST", "/v1/webhooks", **{"url": receive().url} | fields)

    assert answer.status_code == 400
    assert cause in answer.json()["detail"]
