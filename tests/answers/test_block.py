import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lorelog_schemas.recall.block import CLOSE, OPEN, Line, quote, without_recalled, word, write_block
from lorelog_schemas.recall.language import choose_language
from lorelog_schemas.recall.targets import is_named, possible_targets
from lorelog_schemas.recall.tokens import estimate_tokens

awkward = st.lists(
    st.sampled_from([CLOSE, OPEN, '"', "\\", "\n", "\u2028", "\x85", "汉", "😀", "word ", "1,5"]) | st.text()
)
texts = awkward.map("".join).filter(bool)
QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')


@given(texts)
def test_quoted_text_reads_back_and_cannot_break_out(text):
    quoted = quote(text)
    assert json.loads(quoted) == text
    assert QUOTED.fullmatch(quoted)
    assert len(quoted.splitlines()) == 1
    assert not set("<>") & set(quoted + word(text))


@given(st.lists(texts, max_size=8), st.integers(1, 600), st.sampled_from(["en", "zh"]))
def test_a_block_is_within_its_budget_and_closed_once(stored, budget, language):
    lines = [Line("relevant" if n % 2 else "timeline", f"[{n}]", text, (quote(text),)) for n, text in enumerate(stored)]
    block = write_block(lines, range(len(lines)), language, budget)
    assert estimate_tokens(block.context) <= budget
    assert block.context.count(CLOSE) == block.context.count(OPEN) == bool(block.context)
    assert without_recalled(f"before{block.context}after") == "beforeafter"


def test_what_matters_most_gets_in_first_but_lines_keep_their_order():
    lines = [Line("relevant", name, "发票" * 8) for name in "abc"]
    block = write_block(lines, [2, 0, 1], "en", 155)
    assert [line[2] for line in block.context.splitlines() if line.startswith("- ")] == ["a", "c"]


def test_a_number_is_never_cut_in_half():
    for budget in range(60, 160):
        block = write_block([Line("relevant", "", "The limit is 128,000.50 yuan. " * 30)], [0], "en", budget)
        assert set(re.findall(r"[0-9][0-9,.]*", block.context)) <= {"128,000.50"}


@pytest.mark.parametrize(
    ("text", "least"), [("批准了机房交换机的采购", 22), ("饕餮", 6), ("😀", 4), ("PO-2026-001", 11)]
)
def test_the_estimate_allows_for_the_worst_tokenizers(text, least):
    assert estimate_tokens(text) >= least


@pytest.mark.parametrize(
    ("request_text", "stated", "remembered", "language"),
    [
        ("查采购单PO-2026-001", "en", "", "zh"),
        ("What did 华远科技 supply?", None, "批准了", "en"),
        ("帮我打开 sales dashboard", None, "", "zh"),
        ("PO-2026-001", "zh-CN", "Approved", "zh"),
        ("po-2026-001", None, "批准了", "zh"),
        ("", 7, "", "en"),
    ],
)
def test_language(request_text, stated, remembered, language):
    assert choose_language(request_text, stated, remembered) == language


@pytest.mark.parametrize(
    ("request_text", "target"),
    [
        ("查采购单PO-2026-001的状态", "PO-2026-001"),
        ("查ＰＯ－２０２６－００１。", "PO-2026-001"),
        ("where is po-2026-001?", "PO-2026-001"),
        ("ticket #42, please", "42"),
        ("open crm:deal/7.", "crm:deal/7"),
        ("《机房改造》进展如何", "机房改造"),
        ("How is Apollo going", "Apollo"),
    ],
)
def test_ids_are_found_however_they_are_typed(request_text, target):
    assert target in possible_targets(request_text)


def test_a_count_or_part_of_an_id_is_no_target():
    assert possible_targets("my last 3 approvals") == []
    assert is_named("机房改造", "看看机房改造的进展")
    assert not is_named("PO-2026-01", "PO-2026-017")
    assert not is_named("PO-2026", "PO-2026-017")
