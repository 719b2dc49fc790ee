"""The guard at the moment of connecting, against loopback servers that each test starts."""

import asyncio
from contextlib import aclosing

import pytest

from lorelog_schemas.errors import Unavailable
from lorelog_sinks.webhooks.formats import Message
from lorelog_sinks.webhooks.guard import Guard
from lorelog_sinks.webhooks.poster import Poster
from lorelog_sinks.webhooks.settings import WebhookSettings


async def post(url, *networks, **options):
    async with aclosing(Poster(WebhookSettings(**options), Guard(networks))) as poster:
        return await poster.post(url, Message({}, b"{}"))


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
async def test_a_private_address_is_never_connected_to(receive, host):
    receiver = receive()

    with pytest.raises(Unavailable, match="refused: the address is private"):
        await post(receiver.url.replace("http://127.0.0.1", f"https://{host}"))
    with pytest.raises(Unavailable, match="refused: the address is private"):
        await post(receiver.url.replace("127.0.0.1", host), "127.0.0.2/32")

    assert receiver.connections == 0


async def test_the_operator_can_allow_it(receive):
    assert (await post(receive().url, "127.0.0.1/32")).status == 200


async def test_a_redirect_is_followed_only_if_the_operator_says_so(receive):
    target = receive()
    moved = receive(lambda _: (307, {"location": target.url}))

    assert (await post(moved.url, "127.0.0.1/32")).status == 307
    assert target.connections == 0
    assert (await post(moved.url, "127.0.0.1/32", webhook_follow_redirects=True)).status == 200
    assert [request.body for request in target.requests] == [b"{}"]


async def test_a_redirect_passes_the_guard_too(receive):
    target = receive(host="127.0.0.2")
    moved = receive(lambda _: (308, {"location": target.url}))

    with pytest.raises(Unavailable, match="refused"):
        await post(moved.url, "127.0.0.1/32", webhook_follow_redirects=True)

    assert target.connections == 0


async def test_redirects_and_answers_are_bounded(receive):
    circle, talker = receive(lambda _: (307, {"location": "/hook"})), receive(lambda _: (200, {}, b"x" * 5_000_000))

    assert (await post(circle.url, "127.0.0.1/32", webhook_follow_redirects=True)).status == 307
    assert len((await post(talker.url, "127.0.0.1/32")).body) == 16_384


@pytest.mark.parametrize(
    "answer",
    [
        b"",
        b"\xff\x00 no HTTP\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: 50\r\n\r\nshort",
        b"HTTP/1.1 307 Moved\r\nLocation: http://[\xff\r\nContent-Length: 0\r\n\r\n",
    ],
)
async def test_a_broken_answer_is_a_failed_attempt(answer):
    async def reply(reader, writer):
        await reader.readuntil(b"{}")
        writer.write(answer)
        writer.close()

    async with await asyncio.start_server(reply, "127.0.0.1") as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        with pytest.raises(Unavailable, match="not HTTP"):
            await post(url, "127.0.0.1/32", webhook_follow_redirects=True)


async def test_an_untrusted_certificate_gets_no_message(receive, issued):
    receiver = receive(tls=issued.server_context())

    with pytest.raises(Unavailable, match="certificate"):
        await post(receiver.url, "127.0.0.1/32")

    assert not receiver.requests


def test_a_private_url_is_refused_when_it_is_registered(tenant, receive):
    answer = tenant.admin.call("POST", "/v1/webhooks", url=receive(host="127.0.0.2").url)

    assert answer.status_code == 400
    assert "LORELOG_WEBHOOK_ALLOWED_NETWORKS" in answer.json()["detail"]
