import json
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lorelog_schemas.decoding import decode
from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import Event, Tenant
from lorelog_schemas.hashing import Hasher
from lorelog_schemas.jsontext import encode_json
from lorelog_schemas.rules import content, normalize

SHANGHAI = Tenant(1, "bank_a", ZoneInfo("Asia/Shanghai"), "CNY")
LATEST = datetime(2027, 1, 1, tzinfo=UTC)
BASE = {"event_id": "e", "tenant_id": "bank_a", "user_id": "u", "action_type": "view", "timestamp": 1773799500}

texts = st.text(st.characters() | st.sampled_from('\0\ud83d\ude00\\"'), max_size=8)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
names = st.sampled_from([*Event.__struct_fields__, "metadata_json", "other"])


def read(raw=None, **fields):
    event = decode(raw or json.dumps(BASE | fields).encode())
    return event, content(event, normalize(event, SHANGHAI, LATEST))


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-18T02:05:00Z",
        "2026-03-18T10:05:00+08:00",
        "2026-03-18T10:05:00+0800",
        "2026-03-18T10:05+08:00",
        "2026-03-18 10:05:00",
        "2026-03-18T10:05",
        "20260318T100500",
        "2026-03-18T02:05:00.000000000z",
        1773799500,
        1773799500.0,
        1773799500000,
        "1773799500",
        "1773799500000",
    ],
)
def test_spellings_of_one_time(spelling):
    assert read(timestamp=spelling)[0].timestamp.isoformat() == "2026-03-18T02:05:00+00:00"


@pytest.mark.parametrize(
    "spelling", ["1969-12-31T23:59:59Z", -1, True, "0001-01-01T00:00", "03/04/2026", 1e300, 17737995e8, []]
)
def test_times_that_are_refused(spelling):
    with pytest.raises(Rejected, match="`timestamp`"):
        read(timestamp=spelling)


def test_amounts_are_exact_on_both_paths():
    digits = "12345678901234567890.123456789012345678"
    for extra in "", ', "unknown": 1':
        raw = json.dumps(BASE | {"timestamp": "2026-03-18T02:05:00Z"})[:-1] + f', "amount": {digits}{extra}}}'
        assert read(raw.encode())[0].amount == Decimal(digits)


def test_the_tenants_currency_is_for_amounts_that_name_none():
    assert [read(**f)[0].currency for f in ({"amount": 0}, {"amount": 1, "currency": "usd"}, {})] == [
        "CNY",
        "USD",
        None,
    ]


def test_unknown_fields_and_metadata_json_are_kept_in_metadata():
    event, _ = read(metadata={"a": 1}, metadata_json='{"b": 2.5}', a=3, c=None)
    assert event.metadata == {"a": 1, "b": Decimal("2.5"), "a_": 3, "c": None}


def test_what_counts_as_the_same_content():
    same = [
        {"amount": 100},
        {"amount": "1E+2"},
        {"amount": 100.0, "currency": "cny", "scope": "general", "timestamp": 5},
    ]
    assert len({read(**fields)[1] for fields in same}) == 1
    assert read(amount="-0.0")[1] == read(amount=0)[1]
    different = [
        {},
        {"amount": 0},
        {"text": "a"},
        {"status": "a"},
        {"target_id": "a"},
        {"session_id": "a"},
        {"scope": "a"},
    ]
    different += [{"user_id": "a"}, {"action_type": "a"}, {"a": 1}, {"a": True}, {"a": "1"}, {"currency": "USD"}]
    assert len({read(**fields)[1] for fields in different}) == len(different)


def test_metadata_that_swells_when_its_numbers_are_written_out_is_refused():
    start = json.dumps(BASE | {"timestamp": "2026-03-18T02:05:00Z"})[:-1]
    with pytest.raises(Rejected, match="`metadata` has more than"):
        read(f'{start}, "metadata": {{"a": [{"1e400," * 3000}1]}}}}'.encode())


def test_stored_hashes_never_change():
    hasher = Hasher(bytes(32))
    _, stored = read(amount="128000.50", text='批准\n"é"', metadata={"b": [1.5, None], "a": "华远"})
    hashes = hasher.event("bank_a", "e"), hasher.owner("bank_a", "u"), hasher.owner("bank_a"), hasher.content(stored)
    assert [hashed.hex() for hashed in hashes] == [
        "56d7318ad87831b9059c8358ce54cdb6",
        "cd5c7fe88843cc6cfac9722f87effce8",
        "733ee8302c0600f0b80f64030710e10b",
        "0ea3d380c27a4141",
    ]


@given(st.dictionaries(names, values, max_size=3))
def test_an_event_is_rejected_or_storable_and_reads_back_the_same(fields):
    raw = json.dumps(BASE | fields).encode()
    try:
        event, first = read(raw)
    except Rejected:
        return
    again = encode_json(event)
    assert b"\\u0000" not in again.replace(b"\\\\", b"")
    assert read(again) == (event, first)


@given(st.data())
def test_damaged_bytes_are_rejected_or_read_and_never_raise_anything_else(data):
    raw = bytearray(
        json.dumps(BASE | {"amount": 1.5, "text": "华远", "metadata": {"a": [1e5]}}, ensure_ascii=False).encode()
    )
    for place, byte in data.draw(st.lists(st.tuples(st.integers(0, len(raw) - 1), st.integers(0, 255)), max_size=3)):
        raw[place] = byte
    with suppress(Rejected):
        assert read(bytes(raw))[0].timestamp.tzinfo is UTC
