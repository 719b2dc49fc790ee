"""A short seeded run of each fuzz target, and inputs that once broke one."""

import pytest
from hypothesis import given

from lorelog_schemas.decoding import decode
from lorelog_sinks.postgres.dead_letters import KeptRecord
from tests.fuzz.inputs import EVENT, to_json
from tests.fuzz.targets import FUZZED


def record(value, *headers):
    return KeptRecord(0, 0, 0, None, value, headers)


FINDINGS = [
    ("decoder", record(to_json(EVENT), ("ce_specversion", b"1.0"), ("content-type", b"\0"))),
    ("decoder", record(to_json(EVENT | {"timestamp": "2026-03-18t02:05:00z"}))),
    ("field-maps", ({"id_from": ["a." + "9" * 5000]}, record(b'{"a": []}'))),
    ("tokenizer", "1900/01900/0ß"),
]


@pytest.mark.parametrize("name", FUZZED)
def test_a_short_run_finds_nothing_and_gets_past_the_first_check(name):
    (strategy, check), taken = FUZZED[name], []
    given(strategy)(lambda case: taken.append(bool(check(case))))()
    assert sum(taken) >= 10


@pytest.mark.parametrize(("name", "case"), FINDINGS)
def test_a_finding_stays_mended(name, case):
    FUZZED[name][1](case)


def test_the_last_instant_of_a_quarter_stays_in_it():
    event = decode(to_json(EVENT | {"timestamp": "2026-03-31T23:59:59.9999999Z"}))
    assert event.timestamp.isoformat() == "2026-03-31T23:59:59.999999+00:00"
