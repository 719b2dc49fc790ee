import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lorelog_schemas.hashing import Hasher
from lorelog_sinks.privacy.journal import Subject
from lorelog_sinks.privacy.letter_search import Letter

HASHER = Hasher(b"k" * 32)
IDS = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=40)


def is_of(user, record=None, *, key=None, headers=(), tenant=None):
    letter = Letter(tenant, key, headers, record.encode() if isinstance(record, str) else record)
    return letter.is_of_user(HASHER, "bank_a", [Subject.of(HASHER, "bank_a", user)], {"bank_a", "bank_b"})


@pytest.mark.parametrize(
    ("user", "record"),
    [
        ("li_na", '{"tenant_id": "bank_a", "user_id": "li_na", "text": "cut of'),
        ("li_na", '{"user_id": "li_na'),
        ("li_na", "bank_a,li_na,note"),
        ("li_na", "user:li_na said so"),
        ("li_na", "用户li_na的记录"),
        ("li_na", "{'user_id': 'li_na'}"),
        ("li_na", '[{"user_id": "wang"}, {"user_id": "li_na"}]'),
        ("li_na", b"\xff\x0ali_na\x02"),
        ("li_na", "to li_na, 2".encode("utf-16")),
        ("li_na", json.dumps(json.dumps({"user_id": "li_na"}))),
        ("李娜", json.dumps({"userId": "李娜"})),
        ("a/b😀", r'["a\/b\uD83D\ude00"'),
        ("7", '{"user_id": 7, "amount": '),
    ],
)
def test_a_record_that_names_the_user_is_theirs(user, record):
    assert is_of(user, record)


@pytest.mark.parametrize(
    ("user", "record"),
    [
        ("li_na", '{"user_id": "li_nan", '),
        ("li_na", "li_nan,xli_na,wechat:li_na,li_na@example.com,li_na-2"),
        ("li_na", '{"tenant_id": "bank_b", "user_id": "li_na", '),
        ("li_na", '{"user_id": "wang", "text": "ask li_na'),
        ("7", '{"amount": 7, "event_id": "7", '),
        ("a", "this is a record"),
        ("欧阳娜娜", "欧阳娜娜娜来了"),
        ("li_na", None),
    ],
)
def test_a_stranger_keeps_their_record(user, record):
    assert not is_of(user, record)


def test_keys_and_headers_count():
    assert is_of("7", "junk", key=b"7")
    assert is_of("7", "junk", key=b"bank_a/7")
    assert is_of("7", "junk", headers=[("X-User", b"7")])
    assert is_of("li_na", "junk", headers=[("from", b"li_na"), ("empty", None)])
    assert not is_of("7", "junk", headers=[("retries", b"7")])
    assert not is_of("li_na", "junk", key=b"bank_b/li_na")
    assert not is_of("li_na", "li_na", tenant="bank_b")


@given(IDS, IDS, st.booleans())
def test_a_broken_event_belongs_to_its_user_alone(user, other, escaped):
    record = json.dumps({"user_id": user, "text": other}, ensure_ascii=escaped)[:-1]
    assert is_of(user, record)
    assert is_of(other, record) == (other == user)


@given(st.binary(max_size=200), IDS)
def test_any_bytes_can_be_searched(raw, user):
    assert is_of(user, raw, key=raw, headers=[("user", raw)]) in (True, False)
