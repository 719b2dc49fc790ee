"""What is fuzzed. Each target is a strategy, and a check that holds for every input.

A check returns whether the input was taken, and not refused, which shows how deep a run gets.
"""

import io
from contextlib import suppress
from datetime import UTC, datetime
from types import SimpleNamespace
from uuid import UUID
from zoneinfo import ZoneInfo

from hypothesis import strategies as st

from lorelog_cli.sending.cells import Spelling
from lorelog_cli.sending.loader import Loader, format_of
from lorelog_cli.sending.text import open_text
from lorelog_schemas import terms
from lorelog_schemas.decoding import decode, decode_strict, parse_record, to_event
from lorelog_schemas.entries import TERM_BYTES, make_entry
from lorelog_schemas.errors import Halt, Rejected
from lorelog_schemas.events import Event, Tenant
from lorelog_schemas.hashing import Hasher
from lorelog_schemas.jsontext import UNSTORABLE, encode_json
from lorelog_schemas.recall.targets import possible_targets
from lorelog_schemas.rules import content, normalize
from lorelog_schemas.sources.fieldmap import FieldMap
from lorelog_schemas.sources.reader import Reader
from lorelog_schemas.sources.topics import parse_sources
from lorelog_server.changes.cursors import Place
from lorelog_server.paging import Pager
from lorelog_server.sealing import Sealer
from lorelog_server.search.question import read_example, read_question
from lorelog_sinks.postgres.changelog import Head
from tests.fuzz import inputs

TENANT, HASHER, SEALER = Tenant(1, "t", ZoneInfo("Asia/Shanghai"), "CNY"), Hasher(b"k"), Sealer(b"k")
LATEST = datetime(2100, 1, 1, tzinfo=UTC)
NOW = datetime(2028, 2, 29, 9, tzinfo=TENANT.zone)


def meaning(event):
    """All that is stored of it, with its time to the minute, or None if it is refused."""
    with suppress(Rejected):
        return (
            content(event, normalize(event, TENANT, LATEST)),
            event.event_id,
            event.timestamp.replace(second=0, microsecond=0),
        )
    return None


def read(reader, record):
    """A record is refused or storable, it survives a round trip, and its owner is the same either way."""
    origin = reader.origin(record)
    assert not UNSTORABLE.search("".join(name or "" for name in origin[:3]))
    try:
        event = reader.decode_quickly(record.value) or reader.decode(record)
    except Rejected:
        return None
    if not (said := meaning(event)):
        return None
    assert origin[:3] == (event.tenant_id, event.user_id, event.event_id)
    assert meaning(decode(encode_json(event))) == said
    assert b"\\u0000" not in said[0].replace(b"\\\\", b"")
    return event


def decoder(record):
    """Kafka's quick way and HTTP's lenient one agree, or an event sent by both would conflict with itself."""
    if (quick := decode_strict(record.value)) and (said := meaning(quick)):
        assert meaning(to_event(parse_record(record.value))) == said
    return read(Reader(HASHER), record)


def field_maps(case):
    table, record = case
    try:
        field_map = parse_sources(f"topics.a = {inputs.to_toml(table)}")["a"]
    except Rejected:
        return False
    reader = Reader(HASHER, field_map, main=False)
    if event := read(reader, record):
        assert event == read(reader, record)  # The map keeps nothing of a record, and a derived id is stable.
        assert not (field_map and field_map.tenant) or event.tenant_id == field_map.tenant
    return event


def files(data):
    loader = Loader(TENANT, HASHER, FieldMap({}, {}, "t"), Spelling(), lambda line, reason: None)
    with suppress(Halt), open_text(io.BufferedReader(io.BytesIO(data)), "utf-8") as text:
        sent = [decode(value) for batch in loader.batches(text, format_of("-", text.head)) for value in batch.values]
        assert all(event.tenant_id == "t" and meaning(event) for event in sent)
        return sent
    return False


def tokenizer(text):
    """A text can be found by each id that a query reads in it, and each period has a length."""
    text = UNSTORABLE.sub("", text)  # It sees only what is stored.
    indexed = terms.index_terms(text)
    assert all(term and not UNSTORABLE.search(term) for term in [*indexed, *possible_targets(text)])
    assert len(indexed) <= 100 * len(text)
    packed = make_entry(1, Event("e", "t", "u", "note", NOW, text=text or " ")).terms
    hashes = {int.from_bytes(packed[at : at + TERM_BYTES], "little") >> 2 for at in range(0, len(packed), TERM_BYTES)}
    question, _ = read_question(text, NOW), read_example(text)
    assert hashes.issuperset(question.ids)
    assert all(period.since.astimezone(UTC) < period.until.astimezone(UTC) for period in question.periods)
    return question.ids or question.periods


def cursors(case):
    """A cursor gives its position back. Altered, or at another list or tenant, it is refused."""
    (kind, position), at, noise = case
    cursor = pager("a", 1).page([position, position], lambda item: item).next_cursor
    assert pager("a", 1).position(cursor, kind) == position
    with suppress(Rejected):
        assert pager("a", 1).position(cursor[:at] + noise + cursor[at + 1 :], kind) == position
    for other in pager("b", 1), pager("a", 2):
        with suppress(Rejected):
            other.position(cursor, kind)
            raise AssertionError("it opened for another purpose")
    for other_kind in POSITIONS:  # such as after an upgrade
        with suppress(Rejected):
            pager("a", 1).position(cursor, other_kind)
    return True


def places(case):
    """A device that may go on neither skips a change nor hears one twice."""
    given, head = case
    place = SEALER.open("a", SEALER.seal("a", given), Place)
    assert place == given
    if place.is_undone(head) or place.is_erased(head) or not head.seqs:
        return False
    resumed = place.among(head).seqs
    assert resumed.keys() == head.seqs.keys()
    assert all(resumed[uid] == given.seqs.get(uid, 0) <= last for uid, last in head.seqs.items())
    return True


def pager(name, tenant):
    return Pager(SimpleNamespace(sealer=SEALER), SimpleNamespace(tenant=SimpleNamespace(id=tenant)), name, 1)


numbers, ids, moments = st.integers(0, 2**63 - 1), st.text(max_size=512), st.datetimes(timezones=st.just(UTC))
seqs = st.dictionaries(st.sampled_from([1, 2, 2**63 - 1]), st.integers(0, 3) | numbers)
some_places = st.builds(Place, st.integers(0, 1), seqs, st.none() | moments)
heads = st.builds(Head, st.just(0), st.just("p"), numbers, st.just({}), seqs)
POSITIONS = {
    int: numbers,
    str: ids,
    tuple[str, str]: st.tuples(ids, ids),
    tuple[datetime, str]: st.tuples(moments, ids),
    tuple[datetime, int]: st.tuples(moments, numbers),
    tuple[datetime, UUID]: st.tuples(moments, st.uuids()),
    Place: some_places,
}
positions = st.one_of(st.tuples(st.just(kind), values) for kind, values in POSITIONS.items())
FUZZED = {
    "decoder": (inputs.records, decoder),
    "field-maps": (st.tuples(inputs.tables, inputs.records), field_maps),
    "files": (inputs.files, files),
    "tokenizer": (inputs.prose, tokenizer),
    "cursors": (st.tuples(positions, st.integers(0, 60), inputs.texts), cursors),
    "places": (st.tuples(some_places, heads), places),
}
