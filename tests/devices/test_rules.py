"""Rules that need no server. No address here is looked up or connected to."""

import itertools
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lorelog.sse import Frame, FrameReader
from lorelog_schemas.changes import Change
from lorelog_schemas.errors import Halt, Rejected
from lorelog_schemas.hints import hint, hints
from lorelog_sinks.webhooks import formats
from lorelog_sinks.webhooks.courier import backoff
from lorelog_sinks.webhooks.guard import Guard

NOW = datetime(2026, 3, 18, 2, 5, tzinfo=UTC)


def change(user_id="li_na", kind="approval", text=None):
    return Change("e1", "bank_a", user_id, "p_1", kind, text, text, NOW, 1)


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "192.0.0.9"),
        *("198.18.0.1", "224.0.0.1", "240.0.0.1", "255.255.255.255", "::", "::1", "fe80::1%lo", "fd00::1", "fec0::1"),
        *("ff0e::1", "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::", "2001::1", "2001:db8::1"),
    ],
)
def test_an_address_that_is_not_public_is_refused(address):
    with pytest.raises(Rejected, match="private"):
        Guard([]).check_address(address, secure=True)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800::1", "64:ff9b::93.184.216.34"])
def test_a_public_address_needs_tls(address):
    Guard([]).check_address(address, secure=True)
    with pytest.raises(Rejected, match="https"):
        Guard(["10.0.0.0/8"]).check_address(address, secure=False)


def test_the_operator_opens_only_the_listed_networks():
    guard = Guard(["10.1.0.0/16"])
    guard.check_address("::ffff:10.1.2.3", secure=False)
    with pytest.raises(Rejected):
        guard.check_address("10.2.0.1", secure=True)
    with pytest.raises(Halt, match="LORELOG_WEBHOOK_ALLOWED_NETWORKS"):
        Guard(["intranet"])


@pytest.mark.parametrize(
    "url",
    [
        *("ftp://a.example", "https://", "https://me:pw@a.example", "https://a.example:99999", "https://a..example"),
        *("http://a.example", "https://[::1]/", "https://10.0.0.1", "https://a.example/\r\nx", "https://[", "a"),
    ],
)
def test_a_bad_url_is_refused(url):
    with pytest.raises(Rejected):
        Guard([]).check_url(url)


@given(st.text().map("https://{}".format))
def test_any_url_is_accepted_or_rejected(url):
    try:
        assert Guard([]).check_url(url).scheme == "https"
    except Rejected as error:
        assert str(error).startswith("the ")  # noqa: PT017


@given(st.text(max_size=512))
def test_a_summary_is_one_short_line_without_markup(text):
    summary = formats.summary(change(text or "x", text or "x", text), UTC)

    assert summary.splitlines() == [summary]
    assert not set("<>[]") & set(summary)
    assert len(summary) < 400


@pytest.mark.parametrize(
    ("status", "body", "outcome"),
    [
        (200, b'{"code": 0, "StatusCode": 0}', "delivered"),
        (200, b'{"code": 19024, "msg": "Key Words Not Found"}', "failed"),
        (200, b'{"code": 11232}', "limited"),
        (400, b'{"code": 11232}', "limited"),
        (400, b'{"code": 9499, "msg": "too many request", "data": {}}', "limited"),
        (400, b'{"code": 9499, "msg": "Bad Request", "data": {}}', "failed"),
        (429, b"", "limited"),
        (200, b"<html>a proxy's page</html>", "failed"),
        (200, b"{}", "failed"),
        (500, b'{"code": 0}', "failed"),
    ],
)
def test_only_feishus_own_word_is_a_success(status, body, outcome):
    assert formats.judge(formats.Reply(status, None, body), 0, feishu=True).outcome == outcome


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("7", 7), ("Wed, 18 Mar 2026 02:06:00 GMT", 60), ("9" * 400, 86_400), ("-1", 0), ("nan", 0), ("²", 0), (None, 0)],
)
def test_retry_after(header, seconds):
    assert formats.retry_after(header, NOW.timestamp()) == seconds


@given(
    st.text()
    | st.lists(st.sampled_from(["Wed,", "18", "Mar", "0", "9" * 30, "2:", "1.2", "-", ",", "+9999"])).map(" ".join)
)
def test_no_retry_after_can_raise(header):
    assert 0 <= formats.retry_after(header, 0) <= 86_400


def test_retries_back_off_to_a_limit():
    assert [backoff(2, failures, 3600) for failures in (1, 2, 3, 8, 10_000)] == [2, 6, 18, 3600, 3600]


def test_hints_name_the_users_or_else_everyone():
    assert set(hints([change("a"), change("李"), change("a")]).split()) == {hint("a"), hint("李")}
    assert hints([change(), change(kind="memory.linked")]) == ""
    assert all(len(hints([change(str(n)) for n in range(count)])) < 8000 for count in (800, 900))


@given(st.lists(st.integers(0, 90)))
def test_frames_do_not_depend_on_how_the_bytes_are_cut(cuts):
    stream = ": hello\nid: a\n\nid:b\r\ndata: 批\u2028准\r\ndata:\r\n\r\ndata: 1\n\nid: c\ndata: cut short\n".encode()
    reader, bounds = FrameReader(), [0, *sorted(cuts), len(stream)]

    frames = [frame for start, end in itertools.pairwise(bounds) for frame in reader.feed(stream[start:end])]

    assert frames == [Frame("a", None), Frame("b", "批\u2028准\n".encode()), Frame(None, b"1")]
