import socket
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx
import pytest

from lorelog import ServerError, TooManyRequests, Unavailable, Unreachable


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The clients' pauses, which are not really made."""
    made = []

    async def pause(seconds):
        made.append(seconds)

    monkeypatch.setattr("lorelog.transport.time", type("Clock", (), {"sleep": made.append}))
    monkeypatch.setattr("lorelog.transport.asyncio", type("Clock", (), {"sleep": pause}))
    return made


def refusal(status, retry_after=None):
    return httpx.Response(status, headers={"Retry-After": retry_after} if retry_after else {}, text="<h1>Sorry</h1>")


def test_a_write_whose_answer_was_lost_is_stored_once(connect, tenant, wire, li_na):
    wire.faults = [wire.LOST, refusal(503), wire.LOST]
    outcome = connect(tenant.admin, wire).record("payment", user_id="li_na", amount=100)
    assert outcome.status == "duplicate"
    assert len(wire.requests) == 4
    assert len({request.content for request in wire.requests}) == 1
    assert [action.event_id for action in li_na.actions().items] == [outcome.event_id]


def test_a_write_that_gave_up_can_be_finished_later(connect, tenant, wire, li_na):
    client = connect(tenant.admin, wire, user_id="li_na", retries=0)
    wire.faults = [None, wire.LOST]
    with pytest.raises(Unreachable) as raised:
        client.write({"action_type": "view"} for _ in range(2003))
    assert [outcome.status for outcome in client.write(raised.value.events)] == ["duplicate"] * 3
    assert li_na.aggregate().count == 2003


def test_retry_after_is_honoured(connect, tenant, wire, waits):
    wire.faults = [refusal(429, "7"), refusal(503, format_datetime(datetime.now(UTC) + timedelta(seconds=29)))]
    assert connect(tenant.admin, wire).me().roles == ["admin"]
    assert 7 <= waits[0] < 8
    assert 8 < waits[1] < 30


def test_a_long_retry_after_is_left_to_the_caller(connect, tenant, wire, waits):
    wire.faults = [refusal(429, "3600")]
    with pytest.raises(TooManyRequests) as raised:
        connect(tenant.admin, wire).me()
    assert (raised.value.retry_after, waits) == (3600, [])


def test_what_is_unsafe_to_repeat_is_sent_again_only_if_it_was_not_carried_out(connect, tenant, wire, admin):
    client = connect(tenant.admin, wire)
    for fault in wire.LOST, refusal(503), httpx.ReadTimeout(""):
        wire.faults, wire.requests = [fault], []
        with pytest.raises(Unavailable):
            client.create_key("agent", name="once")
        assert len(wire.requests) == 1
    wire.faults = [httpx.ConnectError("refused"), refusal(429)]
    client.create_key("agent", name="retried")
    assert sorted(key.name for key in admin.keys().items if key.name) == ["once", "retried"]


def test_a_server_that_is_down(connect, waits):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(Unreachable, match=f"No answer from {url}/v1/actions: ") as raised:
            connect("key", url=url).actions(user_id="li_na")
    assert "li_na" not in str(raised.value)
    assert len(waits) == 3
    assert waits == sorted(waits)


@pytest.mark.parametrize("status", [200, 302, 500])
def test_an_answer_that_is_not_lorelogs(connect, wire, status):
    wire.faults = [refusal(status)]
    with pytest.raises(ServerError, match="/v1/me"):
        connect("key", wire).me()
    assert len(wire.requests) == 1
