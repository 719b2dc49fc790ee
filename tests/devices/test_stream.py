import random
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from tests.devices.support import derived, names, poll
from tests.support.deployment import event
from tests.support.waiting import eventually


def test_every_device_of_the_user_hears_and_no_other(api, tenant, connect):
    other = api.tenant()
    phone, pc = connect(tenant.token()), connect(tenant.token())
    colleague, namesake = connect(tenant.token("li_nan")), connect(other.token())

    ids = tenant.store({"target_id": "a\n\ndata: \u2028\x85{}"}, {})
    [theirs], [foreign] = tenant.store({"user_id": "li_nan"}), other.store({})

    assert phone.wait(2) == pc.wait(2) == poll(tenant.token())[0]
    assert names(phone.changes) == ids
    assert colleague.wait_for(theirs) == [theirs]
    assert namesake.wait_for(foreign) == [foreign]
    assert phone.response.headers["content-type"].startswith("text/event-stream")


def test_streams_and_polling_share_the_cursor(tenant, connect):
    ids = tenant.store({}, {}, {})
    token = tenant.token()
    first = connect(token)
    first.wait(3)

    assert names(poll(token, first.cursors[0])[0]) == ids[1:]
    after_two = token.get("/v1/changes", limit=2)["next_cursor"]
    # EventSource repeats the URL when it reconnects, so the header must win.
    assert names(connect(token, after_two, cursor="now").wait(1)) == ids[2:]


def test_a_quiet_stream_beats_and_gives_its_cursor(tenant, connect):
    tenant.store({})
    device = connect(tenant.token(), cursor="now")
    eventually(lambda: device.heartbeats > 1)
    device.close()
    missed = tenant.store({})

    assert device.changes == []
    assert names(connect(tenant.token(), device.cursor).wait(1)) == missed


def test_reconnects_at_any_point_miss_and_repeat_nothing(api, tenant, connect):
    events, token, choices = [event(tenant.name) for _ in range(1500)], tenant.token(), random.Random(1)

    def publish():
        for start in range(0, len(events), 25):
            api.deployment.publish(events[start : start + 25], keyed=False)

    seen, cursor = [], None
    with ThreadPoolExecutor() as pool:
        publishing = pool.submit(publish)
        while len(seen) < len(events):
            device, taken = connect(token, cursor), min(choices.randint(1, 260), len(events) - len(seen))
            seen, cursor = seen + device.wait(taken)[:taken], device.cursors[taken - 1]
            device.close()
        publishing.result()

    assert [change["version"] for change in seen] == list(range(1, len(events) + 1))
    assert set(names(seen)) == {each["event_id"] for each in events}


def test_a_stream_holds_only_what_policy_allows(tenant, connect):
    device = connect(tenant.key("agent", "hr").token())
    tenant.store(*[{"scope": "sales"}] * 450)
    derived(tenant, scope="sales")
    [visible] = tenant.store({"scope": "hr"})

    assert device.wait_for(visible) == [visible]


def test_nothing_follows_a_revocation(tenant, connect):
    tenant.store({})
    key = tenant.key("agent")
    busy, quiet = connect(key.token(), cursor="now"), connect(key, user_id="li_nan")

    tenant.admin.delete("/v1/keys", key_id=key.key_id)
    tenant.store({})

    for device in busy, quiet:
        device.wait_ended()
        assert device.changes == []


def test_a_stream_ends_with_its_token(tenant, connect):
    token = tenant.token(expires_in=3)
    connect(token).wait_ended()

    assert token.call("GET", "/v1/changes/stream").status_code == 401


def test_one_user_cannot_take_all_streams(tenant, connect):
    for _ in range(5):
        connect(tenant.token())

    assert tenant.token().call("GET", "/v1/changes/stream").status_code == 429
    assert connect(tenant.token("li_nan")).heartbeats


def test_a_client_that_reads_nothing_is_cut_off_and_catches_up(api, tenant, connect):
    token, count = tenant.token(), 6000
    api.deployment.ingested([event(tenant.name, target_id="票" * 500) for _ in range(count)])
    before = api.role.metric("lorelog_streamed_changes_total")
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stalled.connect(("127.0.0.1", urlsplit(api.url).port))
        stalled.sendall(
            f"GET /v1/changes/stream HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token.secret}\r\n\r\n".encode()
        )

        eventually(lambda: api.role.metric("lorelog_streams_ended_total", reason="slow"), pause=0.3)

    assert api.role.metric("lorelog_streamed_changes_total") - before < count / 2
    assert [change["version"] for change in connect(token).wait(count)] == list(range(1, count + 1))
