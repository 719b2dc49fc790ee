"""Envelopes and field maps, without servers."""

import json

import pytest

from lorelog_schemas.decoding import Origin
from lorelog_schemas.errors import Rejected
from lorelog_schemas.hashing import Hasher
from lorelog_schemas.sources.reader import Reader
from lorelog_schemas.sources.topics import parse_sources
from lorelog_sinks.postgres.dead_letters import KeptRecord

BARE = {"user_id": "li", "action_type": "buy", "timestamp": 1773799500}
FIXED = 'tenant = "bank"\nid_from = ["user_id", "timestamp"]\n'


def reader(table):
    return Reader(Hasher(b"k"), parse_sources(f"[topics.t]\n{table}")["t"], main=False)


def record(value, key=None):
    return KeptRecord(0, 0, 1773799500_000, key, value if isinstance(value, bytes) else json.dumps(value).encode(), [])


def test_a_map_reads_paths_and_keeps_what_is_left_over():
    fields = 'fields = { user_id = "$kafka.key", target_id = ["no", "lines.0.sku"], metadata.via = "app.channel" }\n'
    source = BARE | {"lines": [{"sku": 9}], "app": {"channel": "web"}, "status": "x"}
    event = reader(FIXED + fields + 'constants.status = "paid"').decode(record(source, b"wu"))
    assert (event.tenant_id, event.user_id, event.target_id, event.status) == ("bank", "wu", "9", "paid")
    assert event.metadata == {"via": "web", "lines": [{"sku": 9}], "status": "x", "user_id": "li"}


def test_derived_ids_are_a_stored_format():
    assert reader(FIXED).decode(record(BARE)).event_id == Hasher(b"k").event("", '["t","li","1773799500"]').hex()


def test_a_record_of_another_tenant_is_refused_and_shown_to_neither():
    foreign = record(BARE | {"event_id": "e", "tenant_id": "other"})
    with pytest.raises(Rejected, match="another tenant"):
        reader(FIXED).decode(foreign)
    assert reader(FIXED).origin(foreign) == Origin()
    assert reader(FIXED).origin(record(b"{")) == Origin("bank")


def test_identify_is_a_profile_and_a_retry_is_the_same_event():
    message = {"type": "identify", "messageId": "m", "anonymousId": "42", "traits": {"plan": "gold"}, "writeKey": "s"}
    first, again = (reader('tenant = "bank"').decode(record(message | {"sentAt": at})) for at in "12")
    assert first == again
    assert (first.user_id, first.action_type, first.metadata) == ("anonymous:42", "profile", {"plan": "gold"})


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("tenants = 'a'", "`tenants` is not one of"),
        ("id_from = 'a'", "id_from"),
        ("fields.amount = 5", "must be a path"),
        ("constants.amount = 'many'", "`amount`"),
        ("constants.event_id = 'e'", "each event needs its own"),
        ("id_from = ['a']\nfields.event_id = 'b'", "both"),
        ("tenant = bank", "line 2"),
    ],
)
def test_a_faulty_map_is_refused_with_its_cause(table, cause):
    with pytest.raises(Rejected, match=cause):
        reader(table)
