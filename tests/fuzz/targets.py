"""What is fuzzed. Each target is a strategy, and a check that holds for every input."""

import io
import json
from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from hypothesis import strategies as st

from lorelog_cli.sending.cells import Spelling
from lorelog_cli.sending.loader import Loader, format_of
from lorelog_cli.sending.text import open_text
from lorelog_schemas.decoding import decode
from lorelog_schemas.errors import Halt, Rejected
from lorelog_schemas.events import Tenant
from lorelog_schemas.hashing import Hasher
from lorelog_schemas.jsontext import UNSTORABLE, encode_json
from lorelog_schemas.rules import content, normalize
from lorelog_schemas.sources.fieldmap import TARGETS, FieldMap
from lorelog_schemas.sources.reader import Reader
from lorelog_schemas.sources.topics import parse_sources
from lorelog_schemas.terms import identifiers, index_terms
from lorelog_server.changes.cursors import Place
from lorelog_server.sealing import Sealer
from lorelog_sinks.postgres.dead_letters import KeptRecord

TENANT, HASHER, SEALER = Tenant(1, "t", ZoneInfo("Asia/Shanghai"), "CNY"), Hasher(b"k"), Sealer(b"k")
LATEST = datetime(2100, 1, 1, tzinfo=UTC)
SEEDS = [
    {"event_id": "e", "tenant_id": "t", "user_id": "u", "action_type": "a", "timestamp": "2026-03-18T02:05:00Z"},
    {"user_id": 7, "action_type": "fact", "timestamp": 1, "metadata": {"subject": "s", "predicate": "p", "object": 1}},
    {"specversion": "1.0", "id": "1", "source": "/s", "type": "a", "subject": "u", "tenantid": "t", "data": {"a": [1]}},
    {"type": "track", "messageId": "m", "userId": "u", "event": "a", "properties": {"tenant_id": "t", "revenue": 1.5}},
]
PIECES = [*'0129.,-+/: "\n\r\0\ud83d²٣é中ßİe([{', "2024", "jan", "pm", "Z", "年", "¥", "E+", "9" * 5000, "\\u0000"]
NAMES = sorted({*TARGETS, "metadata_json", "metadata.a", "context", "time", *(name for s in SEEDS for name in s)})

texts = st.text() | st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
names = st.sampled_from(NAMES)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts | names,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names | texts, inner, max_size=3),
    max_leaves=5,
)
documents = st.builds(dict.__or__, st.sampled_from(SEEDS), st.dictionaries(names, values, max_size=3))
encoded = documents.map(lambda document: json.dumps(document).encode())
spliced = st.builds(lambda raw, at, new: raw[:at] + new + raw[at + 1 :], encoded, st.integers(0, 150), st.binary())
header_names = st.sampled_from(["ce_id", "ce_type", "ce_source", "ce_subject", "ce_tenantid", "content-type"])
headers = st.just([]) | st.lists(st.tuples(header_names, st.none() | st.binary())).map(
    lambda pairs: [("ce_specversion", b"1.0"), *pairs]
)
records = st.builds(
    KeptRecord, st.just(0), st.just(0), st.integers(-1), st.none() | st.binary(), encoded | spliced | st.none(), headers
)
steps = names | st.sampled_from(["a", "0", "$kafka", "key", "headers", "", "9" * 5000])
paths = st.lists(steps, min_size=1, max_size=3).map(".".join)
tables = st.fixed_dictionaries(
    {},
    optional={
        "tenant": st.just("t"),
        "id_from": st.lists(paths, max_size=2),
        "fields": st.dictionaries(st.sampled_from([*TARGETS, "metadata.a"]), paths, max_size=3),
        "constants": st.dictionaries(names, values, max_size=1),
    },
)


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(name)} = {toml(item)}" for name, item in value.items()) + "}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


def read(reader, record):
    """A record is refused or storable, it survives a round trip, and its owner is the same either way."""
    origin = reader.origin(record)
    assert not UNSTORABLE.search("".join(name or "" for name in origin[:3]))
    try:
        event = reader.decode_quickly(record.value) or reader.decode(record)
        said = content(event, normalize(event, TENANT, LATEST))
    except Rejected:
        return None
    assert origin[:3] == (event.tenant_id, event.user_id, event.event_id)
    again = decode(encode_json(event))
    assert content(again, normalize(again, TENANT, LATEST)) == said
    return event


def decoder(record):
    read(Reader(HASHER), record)


def field_maps(case):
    table, record = case
    try:
        field_map = parse_sources(f"topics.a = {toml(table)}")["a"]
    except Rejected:
        return
    event = read(Reader(HASHER, field_map, main=False), record)
    assert event is None or event.tenant_id == table.get("tenant", event.tenant_id)


def files(data):
    loader = Loader(TENANT, HASHER, FieldMap({}, {}, "t"), Spelling(), lambda line, reason: None)
    with suppress(Halt), open_text(io.BufferedReader(io.BytesIO(data)), "utf-8") as text:
        sent = [value for batch in loader.batches(text, format_of("-", text.head)) for value in batch.values]
        assert all(decode(value).tenant_id == "t" for value in sent)


def tokenizer(text):
    text = UNSTORABLE.sub("", text)  # It sees only what is stored.
    terms = index_terms(text)
    assert all(term and not UNSTORABLE.search(term) for term in [*terms, *identifiers(text)])
    assert len(terms) <= 100 * len(text)


def cursors(case):
    place, at, noise = case
    cursor = SEALER.seal("a", place)
    assert SEALER.open("a", cursor, Place) == place
    with suppress(Rejected):
        assert SEALER.open("a", cursor[:at] + noise + cursor[at + 1 :], Place) == place
    with suppress(Rejected):
        SEALER.open("b", cursor, Place)
        raise AssertionError("it opened for another purpose")


numbers = st.integers(0, 2**63 - 1)
places = st.builds(Place, numbers, st.dictionaries(numbers, numbers, max_size=4))
rows = st.tuples(st.just("2024-01-01") | texts, texts).map("u;a;{0[0]};{0[1]}".format)
tabular = rows.map(lambda row: f"user_id;action_type;timestamp;amount\n{row}".encode(errors="replace"))
FUZZED = {
    "decoder": (records, decoder),
    "field-maps": (st.tuples(tables, records), field_maps),
    "files": (tabular | spliced | (encoded | spliced).map(lambda raw: b"[" + raw + b"]"), files),
    "tokenizer": (texts, tokenizer),
    "cursors": (st.tuples(places, st.integers(0, 60), texts), cursors),
}
