"""What the fuzzer feeds. Most inputs are valid but for a few changes, so that they get past the first check."""

import json
import re

from hypothesis import strategies as st

from lorelog_schemas.sources.fieldmap import TARGETS
from lorelog_sinks.postgres.dead_letters import KeptRecord

EVENT = {"event_id": "e", "tenant_id": "t", "user_id": "u", "action_type": "a", "timestamp": "2026-03-18T02:05:00Z"}
CLOUD = {"specversion": "1.0", "id": "1", "source": "/s", "type": "a", "subject": "u", "tenantid": "t"}
SEGMENT = {"type": "track", "messageId": "m", "userId": "u", "event": "a", "context": {"tenant_id": "t"}}
SEEDS = [
    EVENT,
    EVENT | {"amount": 1.5, "currency": "usd", "text": "中", "metadata": {"a": [1, {"a": 2}]}},
    EVENT | {"action_type": "fact", "timestamp": 1, "metadata": {"subject": "s", "predicate": "p", "object": 1}},
    EVENT | {"action_type": "preference_signal", "metadata": {"category": "c", "value": "v", "accepted": True}},
    EVENT | {"action_type": "note", "user_id": 7, "text": "x", "metadata_json": '{"a": 1}', "a": 2},
    CLOUD | {"data": {"a": [1], "user_id": "v"}},
    CLOUD | {"time": "2026-03-18T10:05:00+08:00", "data": "a text"},
    SEGMENT | {"properties": {"revenue": 1.5, "a": ["x"]}},
    SEGMENT | {"type": "identify", "userId": None, "anonymousId": "n", "traits": {"alias": "L"}},
]
INNER = ["metadata_json", "data_base64", "a", "a_", "confidence", "valid_until", "value", "object", "revenue"]
NAMES = sorted({*TARGETS, *INNER, *(name for seed in SEEDS for name in seed)})
PIECES = [*'0129.,-+/: "\n\r\0\ud83d²٣é中ßİe([{_', "2024", "jan", "pm", "Z", "年", "¥", "E+", "9" * 5000, "\\u0000"]
_VERBATIM = re.compile(r'"<<(.*?)>>"')


def words(*choices, most=12, between=""):
    return st.lists(st.one_of(*choices), max_size=most).map(between.join)


def spelled(pattern):
    return st.from_regex(re.compile(pattern, re.ASCII), fullmatch=True)


def to_json(value):
    """A string in `<<` and `>>` is written as it is, so that JSON can be spelled as no encoder would."""
    return _VERBATIM.sub(r"\1", json.dumps(value)).encode()


def to_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(name)} = {to_toml(item)}" for name, item in value.items()) + "}"
    return f"[{', '.join(map(to_toml, value))}]" if isinstance(value, list) else to_json(value).decode()


def _changed(document, changes):
    """Each change sets a member of the document, or of one of its objects."""
    document = json.loads(json.dumps(document))
    for inside, (name, value) in changes:
        objects = [member for member in document.values() if isinstance(member, dict)]
        (objects[-1] if inside and objects else document)[name] = json.loads(json.dumps(value))
    return document


def _nested(depth):
    return f"<<{'[' * depth}{']' * depth}>>"


texts = st.text() | words(st.sampled_from(PIECES))
names = st.sampled_from(NAMES)
numerals = spelled(r"-?(0|[1-9]\d{0,32})(\.\d{1,32})?([eE][+-]?(\d{1,3}|9{18,20}))?")
numbers = numerals.map("<<{}>>".format) | st.sampled_from([399, 401, 4001, 5000]).map(lambda n: f"<<{'9' * n}>>")
times = spelled(
    r"(19[67]|20[29]|999|000)\d-?(0\d|12)-?([012]\d|31)([T t](0\d|2[34]):?[05]\d(:?(00|59|60)([.,]\d{1,10})?)?)?"
    r"([Zz]|[+-](0\d|2[34])(:?[03]0)?)?"
) | spelled(r"2026-03-31[Tt ]23:59:59(\.9{0,7}\d{1,3})?([Zz]|\+08:?00)?")
amounts = numerals | numbers | st.sampled_from(["NaN", "sNaN", "-Infinity", " 1", "1_0", "٣", "-0", "0e99"])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | numbers | texts | names | times,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names | texts, inner, max_size=3),
    max_leaves=5,
) | st.sampled_from([63, 64, 65, 400, 990, 3000]).map(_nested)
members = st.one_of(
    st.tuples(st.sampled_from(["timestamp", "time", "valid_until"]), times | numbers | spelled(r"\d{8,17}")),
    st.tuples(st.sampled_from(["amount", "revenue", "confidence"]), amounts),
    st.tuples(st.sampled_from(["text", "target_id", "status", "user_id", "a"]), texts),
    st.tuples(st.sampled_from(INNER), values),
    st.tuples(names, values),
)
documents = st.builds(_changed, st.sampled_from(SEEDS), st.lists(st.tuples(st.booleans(), members), max_size=3))
# These stay on the decoder's quick way, which any other change would leave.
_plain = st.fixed_dictionaries({"timestamp": times}) | st.fixed_dictionaries({"amount": amounts})
encoded = (documents | _plain.map(EVENT.__or__)).map(to_json)
spliced = st.builds(lambda raw, at, new: raw[:at] + new + raw[at + 1 :], encoded, st.integers(0, 200), st.binary())
bodies = st.sampled_from([encoded] * 6 + [spliced, st.none() | st.binary()]).flatmap(lambda body: body)

_BINARY_MODE = [(f"ce_{name}", value.encode()) for name, value in CLOUD.items()]
_header = st.tuples(
    st.sampled_from([*(name for name, _ in _BINARY_MODE), "ce_time", "content-type"]),
    st.none() | st.binary() | st.sampled_from([b"text/plain", b"application/avro", b"application/x+json; a=b"]),
)
headers = st.just([]) | st.lists(_header, max_size=2).map(lambda more: _BINARY_MODE + more)
published = st.just(1_773_799_500_000) | st.integers(-1, 2**63 - 1)
records = st.builds(KeptRecord, st.just(0), st.just(0), published, st.just(b"u") | st.binary(), bodies, headers)

_FOUND = ["user_id", "userId", "id", "type", "metadata.a.1.a", "data.a.0", "properties.a", "context", "$kafka.key"]
_steps = names | st.sampled_from(["0", "٣", "$kafka", "headers", "timestamp", "ce_id", "", "9" * 5000])
paths = st.sampled_from(_FOUND) | words(_steps, most=3, between=".")
_targets = st.sampled_from([*TARGETS, "metadata.a", "metadata.b"])
tables = st.fixed_dictionaries(
    {"tenant": st.just("t")},
    optional={
        "id_from": st.lists(paths, max_size=2),
        "fields": st.dictionaries(_targets, paths | st.lists(paths, max_size=2), max_size=2),
        "constants": st.dictionaries(_targets, names | numbers, max_size=1),
    },
) | st.dictionaries(st.sampled_from(["tenant", "id_from", "fields", "constants", "field"]), values, max_size=2)

_dates = times | spelled(r"\d{1,4}[-/.年](\d\d?|jan|Sept)[-/.月]\d{1,4}( (下午)?\d\d?:\d\d(:\d\d)?( ?PM)?( \+08)?)?")
_money = spelled(r"[-(¥$]{0,2}\d{1,3}([., ']\d{2,3}){0,3}([.,]\d\d?)?(E\+\d\d?)?( CNY|[元)-])?")
_rows = st.tuples(st.just("2024-01-01") | _dates | spelled(r"\d{5,14}(\.5)?") | texts, _money | texts)
tabular = words(_rows.map("u;a;{0[0]};{0[1]}".format), most=3, between="\n").map(
    lambda rows: f"user_id;action_type;timestamp;amount\n{rows}".encode(errors="replace")
)
files = tabular | encoded | spliced | (encoded | spliced).map(lambda raw: b"[" + raw + b"]")

_PERIODS = (
    r"(19|20)\d\d[-/.]\d\d?([-/.]\d\d?)?|(20\d\d年|[今去前]年)?的?(\d\d?|十?[一二两九]|[二三]十)月(\d\d?[日号])?|第?[一四5]季度"
    r"|(\d\d?(st|th)? (of )?)?(May|Feb\.|Sept|december)( \d\d?,?)?( 20\d\d)?|(in|mid)[ -](mar|2025)|Q[1-5]( 1999)?"
    r"|(last|past|this)( \d{1,3})? (day|week|month|quarter|year)s?|(近|过去)(\d{1,3}|两)个?(天|周|月|年)"
    r"|(上上|[上本这])个?(星期|月|季度)|[今昨前]天|yesterday"
)
_CODES = r"#?([A-Za-z]{1,4}|\d{1,8})([-_/]?([a-z]{1,3}|\d{1,8})){0,6}"
_WORDS = [
    "bought",
    "running",
    "IT",
    "Alice's",
    "128,000",
    "ＰＯ－１７",
    "高铁",
    "我的",
    "ｶﾞ",
    "น้ำ",
    "한국",
    "ﷺ",
    "\u00ad",
    "「a」",
]
phrases = words(spelled(_PERIODS), spelled(_CODES), st.sampled_from(_WORDS), texts, most=5, between=" ")
prose = phrases | phrases.map(lambda text: text.replace(" ", ""))
