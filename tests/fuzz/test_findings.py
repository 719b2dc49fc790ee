"""A short seeded run of each fuzz target, and inputs that once broke one."""

import json

import pytest
from hypothesis import given

from lorelog_sinks.postgres.dead_letters import KeptRecord
from tests.fuzz.targets import FUZZED, SEEDS


def record(value, *headers):
    return KeptRecord(0, 0, 0, None, value, headers)


FINDINGS = [
    ("decoder", record(json.dumps(SEEDS[0]).encode(), ("ce_specversion", b"1.0"), ("content-type", b"\0"))),
    ("field-maps", ({"id_from": ["a." + "9" * 5000]}, record(b'{"a": []}'))),
]


@pytest.mark.parametrize("name", FUZZED)
def test_a_short_run_finds_nothing(name):
    strategy, check = FUZZED[name]
    given(strategy)(check)()


@pytest.mark.parametrize(("name", "case"), FINDINGS)
def test_a_finding_stays_mended(name, case):
    FUZZED[name][1](case)
