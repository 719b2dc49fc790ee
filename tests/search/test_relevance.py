"""Unrelated memories stay out of an answer, however few or alike a person's memories are."""

import numpy as np
import pytest

from lorelog_server.search.gate import ACTION, NOTE, TURN, Evidence, admitted
from tests.support import topics
from tests.support.searching import found, message, note

TRAIN = "我常坐高铁"
PURCHASES = [
    "批准了机房交换机的采购",
    "批准了办公桌椅的采购",
    "批准了笔记本电脑的采购订单",
    "驳回了年会酒店的预订，预算不足",
    "批准了打印耗材的采购，发票已收到",
]


def approval(text):
    return {"action_type": "approval", "text": text}


def verdicts(*candidates, memories):
    """Each candidate is its kind, its closeness and its share of the query's words."""
    kinds, closeness, coverage = map(np.array, zip(*candidates, strict=True))
    counts = np.array([memories.get(kind, 0) for kind in (ACTION, NOTE, TURN)])
    return admitted(Evidence(closeness, coverage, np.zeros(len(kinds), bool), kinds), counts, 0).tolist()


def test_a_request_for_a_ticket_finds_no_purchases(tenant, settle):
    tenant.store(*map(approval, PURCHASES), note(TRAIN))
    settle()
    assert set(found(tenant.admin, "帮我订去上海的票")) <= {TRAIN}  # The model hardly sees the link.
    for query in "帮我订去上海的火车票", "帮我订高铁":
        assert found(tenant.admin, query) == [TRAIN]
    recalled = tenant.admin.post("/v1/recall", user_id="li_na", query="帮我订去上海的票")
    assert "similar" not in {item["kind"] for item in recalled["items"]}
    assert found(tenant.admin, "交换机")[0] == PURCHASES[0]
    assert set(found(tenant.admin, "批准了哪些采购")) >= {text for text in PURCHASES if "批准" in text}


def test_one_shared_character_does_not_ride_on_a_true_answer(tenant):
    tenant.store(note("我常坐高铁"), note("我有高血压"), note("铁锅生锈了"))
    assert found(tenant.admin, "高铁") == [TRAIN]


def test_each_of_several_keywords_finds_its_memory(tenant):
    texts = "I take insulin for my diabetes.", "I love listening to jazz.", TRAIN, "我不吃香菜"
    tenant.store(*map(note, texts))
    assert set(found(tenant.admin, "insulin jazz")) == set(texts[:2])
    assert set(found(tenant.admin, "高铁 香菜")) == set(texts[2:])


def test_a_note_does_not_let_a_chat_in(tenant):
    turns = "你好，我叫周立。", "很高兴认识你！", "谢谢你的建议，我会去尝试一下。", "不客气，祝你玩得开心。"
    tenant.store(note(TRAIN), *(message(text, minute) for minute, text in enumerate(turns)))
    assert found(tenant.admin, "我坐高铁的习惯") == [TRAIN]


@pytest.mark.parametrize("shape", ["6 notes", "6 approvals, 1 note", "12 approvals, 16 notes"])
def test_few_answers_hold_an_unrelated_memory(tenant, shape):
    persons = topics.people("untuned", shape, 8)
    tenant.store(*(event for person in persons for event in person.events))
    figures = topics.judge(persons, lambda person, query: found(tenant.admin, query, user_id=person.user_id))
    assert figures.found >= 0.5
    assert figures.padded <= 0.25
    assert figures.passed <= 0.2


def test_one_memorys_words_do_not_add_to_anothers_meaning():
    assert verdicts((TURN, 3.0, 0.0), (TURN, 0.5, 0.4), memories={TURN: 80}) == [False, False]
    assert verdicts((TURN, 3.0, 0.4), (TURN, 0.5, 0.0), memories={TURN: 80}) == [True, False]


def test_the_bar_rises_with_the_memories_of_the_same_kind_only():
    assert verdicts((NOTE, 3.0, 0.0), (ACTION, 3.5, 0.0), memories={NOTE: 2, ACTION: 1000}) == [True, False]
    assert verdicts((NOTE, 3.0, 0.0), (ACTION, 3.5, 0.0), memories={NOTE: 1000, ACTION: 2}) == [False, True]


def test_weaker_memories_follow_one_that_passed_but_strangers_do_not():
    assert verdicts((NOTE, 6.0, 0.0), (NOTE, 3.0, 0.0), (NOTE, 2.0, 0.05), memories={NOTE: 1000}) == [True, True, False]


def test_words_decide_where_meaning_could_not_be_compared():
    candidates = (NOTE, np.nan, 0.3), (NOTE, np.nan, 0.1), (ACTION, 0.0, 0.3)
    assert verdicts(*candidates, memories={NOTE: 2, ACTION: 1}) == [True, False, False]
