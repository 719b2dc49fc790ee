import unicodedata
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lorelog_schemas.entries import make_entry, term_hash
from lorelog_schemas.events import Event
from lorelog_schemas.searchable import embedded_text
from lorelog_schemas.terms import identifiers, index_terms
from lorelog_server.search.question import read_example, read_question

NOW = datetime(2026, 3, 18, tzinfo=UTC)
TEXTS = st.text(st.sampled_from("aB19 -_/.,，高铁的ＡßΣİ\u200b😀") | st.characters(codec="utf-8"), min_size=1)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("我常坐高铁", {"高铁", "铁", "常坐"}),
        ("Approving the PURCHASES", {"approv", "purchas"}),
        ("I bought it", {"buy"}),
        ("采购单ＰＯ－２０２６－００１已批", {"=po-2026-001", "po-2026-001", "po-2026", "001", "采购", "已批"}),
        ("see orders/PO-2026-001.pdf", {"po-2026-001"}),
        ("128,000 CNY", {"128000"}),
        ("Straße", {"strass"}),
        ("用Excel发", {"excel", "用", "发"}),
    ],
)
def test_terms(text, terms):
    assert terms <= set(index_terms(text))


@pytest.mark.parametrize(
    "code",
    [
        "PO-2026-001",
        "INV/2026/0017",
        "G1234",
        "20260318001",
        "100234",
        "po_7_1",
        "3f2a9c1e-77aa-4b1c-9e21-0c5d1f6b8a90",
    ],
)
def test_ids_are_recognised(code):
    assert identifiers(f"查{code}的状态") == identifiers(f"Where is {code}?") == [code]


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-18, 18/03/2026, 20260318, 2026-03, 2026-03-18T10:05, 2025-2026, mid-2025, 2026Q1, Q3-2026, FY2026",
        "covid-19, GPT-4, mp3, 3D, B2B, the 1990s, the 100th, a 100-page report, 120km/h, top-100",
        "128,000 or 5000000 or 3.14159 or CNY5000 or 100-200",
    ],
)
def test_dates_quantities_and_words_are_no_ids(text):
    assert identifiers(text) == []


@given(TEXTS)
def test_a_text_has_every_term_and_id_of_itself_as_a_query(text):
    indexed, question = set(map(term_hash, index_terms(text))), read_question(text, NOW)
    assert set(question.weights) <= indexed
    assert set(question.ids) <= indexed
    assert not read_example(text).ids
    assert len(make_entry(1, Event("e", "t", "u", "note", NOW, text=text)).terms) == 5 * len(set(index_terms(text)))


@pytest.mark.parametrize("unit", ["1-", "a", "1", "a1", "高", "1,", "5月", "may ", "a-", " "])
def test_the_longest_input_is_read_in_linear_time(unit):
    # Quadratic work would run into the suite's time-out.
    assert index_terms(f"{unit * (1_000_000 // 3 // len(unit))}x")
    assert read_question(f"{unit * (100_000 // len(unit))}x", NOW).weights


def test_the_model_is_told_the_speaker_once():
    def said(text, **metadata):
        return embedded_text(Event("e", "t", "u", "message", NOW, text=text, metadata=metadata))

    assert said("Hi", speaker="Ann") == said("Ann: Hi", speaker="Ann") == said("Ann: Hi") == "Ann: Hi"
    assert said("Hi", speaker=["Ann"]) == "Hi"


@pytest.mark.parametrize("marks", ["\u0315\u0316", "\u0f73\u0f71", "\u0315\uff9e"])
def test_a_pile_of_combining_marks_is_normalized_in_short_pieces(marks, monkeypatch):
    real, longest = unicodedata.normalize, []

    def watched(form, text):
        longest.append(max(map(len, text.split("\u200b"))))
        return real(form, text)

    monkeypatch.setattr(unicodedata, "normalize", watched)
    assert index_terms("x" + marks[0] * 5000 + marks[1] * 5000 + " PO-17")[-1] == "po-17"
    assert max(longest) <= 40
