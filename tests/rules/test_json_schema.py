import json
import re
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from lorelog_schemas.changes import ERASED, Change
from lorelog_schemas.decoding import decode
from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import Event, Tenant
from lorelog_schemas.json_schema import files
from lorelog_schemas.rules import normalize

ROOT = Path(__file__).parents[2]
EVENT, CHANGE = (Draft202012Validator(json.loads(text)) for text in files().values())
BASE = {"event_id": "e", "tenant_id": "bank_a", "user_id": "u", "action_type": "view", "timestamp": 1773799500}
FIELDS = [*Event.__struct_fields__, "metadata_json", "other"]
VALUES = [
    *(None, True, 0, -1, 7, 7.0, 1.5, [], {}, {"a": 1}),
    *("", "a", "cny", "a\0", "-1.50", "1e3", "NaN", '{"a": 1}', "memory.x", "memoryx", "2026-03-18T10:05+08:00"),
    *("x" * length for length in (128, 129, 512, 513)),
]
CLAIM = {"category": "c", "value": 1, "accepted": True, "subject": "s", "predicate": "p", "object": "o"}


def accepted(fields):
    try:
        normalize(decode(json.dumps(fields).encode()), Tenant(1, "bank_a", ZoneInfo("UTC")), datetime.now(UTC))
    except Rejected:
        return False
    return True


def test_the_files_are_current():
    kept = {path.name: path.read_text("utf-8") for path in (ROOT / "schemas/json").iterdir()}
    assert kept == files(), "Run: python -m lorelog_schemas.json_schema schemas/json"
    for validator in EVENT, CHANGE:
        validator.check_schema(validator.schema)


@pytest.mark.parametrize("name", FIELDS)
def test_the_schema_and_the_decoder_agree_on_each_field(name):
    events = [BASE | {name: value} for value in VALUES] + [{k: v for k, v in BASE.items() if k != name}]
    assert [fields for fields in events if EVENT.is_valid(fields) != accepted(fields)] == []


@given(
    st.sampled_from(["message", "note", "profile", "preference", "preference_signal", "fact"]),
    st.sampled_from([None, "", "a"]),
    st.fixed_dictionaries({name: st.sampled_from(["metadata", "metadata_json", "beside", None]) for name in CLAIM}),
)
def test_they_agree_on_what_each_personal_type_needs(kind, text, places):
    parts = {place: {name: CLAIM[name] for name in CLAIM if places[name] == place} for place in set(places.values())}
    parts.pop(None, None)
    fields = BASE | {"action_type": kind, "text": text} | parts.pop("beside", {}) | parts
    assert EVENT.is_valid(fields) == accepted(fields)


def test_changes_and_the_manuals_examples_are_valid():
    event, change = map(
        json.loads, re.findall(r"```json\n(.*?)```", (ROOT / "docs/events.md").read_text("utf-8"), re.S)
    )
    EVENT.validate(event)
    CHANGE.validate(change)
    erased = Change(None, "bank_a", None, "p_1", ERASED, None, None, datetime.now(UTC), 3)
    CHANGE.validate(json.loads(msgspec.json.encode(erased)))
    assert not CHANGE.is_valid(change | {"version": "42"})
