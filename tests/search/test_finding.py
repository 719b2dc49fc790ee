import pytest

from tests.support.searching import found, message, note, order, search

HANDFUL = [
    "我常坐高铁",
    "我不吃香菜",
    "My daughter Mia starts primary school in September.",
    "I am allergic to penicillin.",
    "家里养了一只猫，叫年糕",
    "We renewed the office lease for three years.",
]


def test_words_and_meaning_find_the_right_one_among_a_handful(tenant, settle):
    tenant.store(*map(note, HANDFUL))
    settle()
    queries = {
        "高铁": 0,
        "出行喜欢什么交通工具": 0,
        "travel by train": 0,
        "香菜": 1,
        "有什么忌口的食物": 1,
        "STARTED SCHOOLS": 2,
        "孩子什么时候上学": 2,
        "which medicines must be avoided?": 3,
        "ｐｅｎｉｃｉｌｌｉｎ": 3,
        "猫": 4,
        "Do I have a pet?": 4,
        "办公室租约": 5,
    }
    firsts = {query: found(tenant.admin, query)[:1] for query in queries}
    assert firsts == {query: [HANDFUL[place]] for query, place in queries.items()}


def test_an_unrelated_query_finds_nothing(tenant, settle):
    tenant.store(*map(note, HANDFUL))
    settle()
    for query in "quantum chromodynamics", "Who won the football world cup?", "量子力学的基本原理", "比特币价格", "?!":
        assert search(tenant.admin, query) == {"found": False, "degraded": False, "items": []}, query


def test_an_order_number_finds_that_order_or_nothing(tenant, settle):
    tenant.store(*(order(number) for number in range(1, 201)), note("PO-2026-017-A 是补充协议"))
    settle()
    for query in "PO-2026-017", "查采购单po-2026-017的状态", "ＰＯ－２０２６－０１７", "what about PO‑2026‑017?":
        assert found(tenant.admin, query, "target_id") == ["PO-2026-017", None]
    for query in "PO-2026-999", "查采购单PO-2026-999", "PO-2026-01", "PO-2026-0170":
        assert found(tenant.admin, query) == []
    assert set(found(tenant.admin, "PO-2026-017 和 PO-2026-042", "target_id")[:2]) == {"PO-2026-017", "PO-2026-042"}


def test_an_approval_without_text_is_found_by_its_summary(tenant, settle):
    fields = {
        "target_id": "合同七号",
        "status": "approved",
        "amount": "128000.50",
        "metadata": {"supplier": "华远科技"},
    }
    tenant.store({"action_type": "approval"} | fields, note("我常坐高铁"))
    settle()
    for query in "华远科技", "合同七号":
        hit = search(tenant.admin, query)["items"][0]
        assert hit["text"] == "approval approved 合同七号 128000.50 CNY 华远科技"
        assert {name: hit[name] for name in fields} == fields


def test_the_end_of_a_long_text_can_be_found(tenant, settle):
    [long, _] = tenant.store(note("The minutes go on. " * 20_000 + "Zanzibar"), note("我常坐高铁"))
    settle()
    assert found(tenant.admin, "zanzibar", "event_id") == [long]


def test_an_answer_is_found_by_its_question(tenant, settle):
    turns = ["Which airline do you prefer?", "Cathay, without a doubt."]
    tenant.store(message(turns[1], 2), message("Bye for now.", 1, "s2"), message(turns[0], 1), *map(note, HANDFUL))
    settle()
    assert found(tenant.admin, "preferred airline")[:2] == turns


def test_a_date_or_a_speaker_in_the_question_counts(tenant):
    days = "2026-01-05", "2026-02-11", "2026-03-18"
    ids = tenant.store(*(note("Went to the gym.", timestamp=f"{day}T09:00:00") for day in days))
    said = tenant.store(
        *(message("I play tennis.", 1, name, metadata={"speaker": name}) for name in ("Ann", "Bo", "Cy"))
    )
    assert found(tenant.admin, "gym", "event_id")[:3] == ids[::-1]
    assert found(tenant.admin, "gym on 11 February 2026", "event_id")[0] == ids[1]
    assert found(tenant.admin, "1月5日去gym了吗", "event_id")[0] == ids[0]
    assert found(tenant.admin, "What does Bo play?", "event_id")[0] == said[1]


def test_a_day_alone_finds_what_was_said_on_it(tenant):
    said = {
        "2026-03-01": "我买了一条白色连衣裙",
        "2026-03-02": "早上好，我们今天聊聊什么话题？",
        "2026-03-09": "我们聊聊电影吧",
    }
    tenant.store(*(message(text, 0, day, timestamp=f"{day}T09:00:00") for day, text in said.items()))
    assert found(tenant.admin, "2026年3月1日我们聊了什么话题？")[0] == said["2026-03-01"]


def test_like_an_event_or_a_target(tenant, settle):
    def approval(target, text):
        return {"action_type": "approval", "target_id": target, "text": text}

    first, *_ = tenant.store(
        approval("PO-1001", "批准了机房交换机的采购 PO-1001"),
        approval("PO-1001", "交换机已经到货"),
        approval("PO-1002", "批准了数据中心交换机和路由器的采购"),
        approval("TR-7001", "驳回了去三亚的差旅报销"),
    )
    settle()
    like_event = found(tenant.admin, field="event_id", like_event_id=first)
    assert like_event
    assert first not in like_event
    like_target = found(tenant.admin, field="target_id", like_target_id="PO-1001")
    assert like_target[0] == "PO-1002"
    assert "PO-1001" not in like_target
    assert found(tenant.admin, like_event_id="absent") == []
    assert found(tenant.admin, like_event_id=first, user_id="someone_else") == []


def test_a_fixed_certainty_takes_the_place_of_the_gate(tenant, settle):
    tenant.store(*map(note, HANDFUL))
    settle()
    [hit] = search(tenant.admin, "I have a penicillin allergy", min_certainty=0.85)["items"]
    assert hit["text"] == HANDFUL[3]
    assert 0.85 <= hit["certainty"] <= 1
    assert found(tenant.admin, "penicillin", min_certainty=0.99) == []
    assert sorted(found(tenant.admin, "quantum chromodynamics", min_certainty=0)) == sorted(HANDFUL)


def test_a_new_memory_is_found_at_once_beside_older_ones(api, tenant):
    for step, word in enumerate(["saffron", "obsidian", "kayak", "harpsichord"]):
        tenant.store(note(f"Remember the {word}."), {"action_type": "view"})
        assert found(tenant.admin, word)[0] == f"Remember the {word}."
        if step % 2:
            api.deployment.flush()
    assert len(found(tenant.admin, "remember")) == 4


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "exactly one"),
        ({"query": "a", "like_event_id": "e"}, "exactly one"),
        ({"query": " \n"}, "blank"),
        ({"query": "a" * 100_001}, "query"),
        ({"query": "a", "limit": 0}, "limit"),
        ({"query": "a", "min_certainty": 1.5}, "min_certainty"),
        ({"query": "a", "since": "soon"}, "since"),
        ({"query": "a", "colour": "red"}, "colour"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(tenant, fields, cause):
    response = tenant.admin.call("POST", "/v1/search", user_id="nobody", **fields)
    assert response.status_code == 400
    assert cause in response.json()["detail"]


def test_odd_queries_are_answered(tenant):
    tenant.store(note("我常坐高铁"), note("😀"))
    body = b'{"user_id": "li_na", "query": "\\ud83d \\u0000 \\u9ad8\\u94c1"}'
    headers = {"content-type": "application/json"}
    assert tenant.admin.request("POST", "/v1/search", headers, content=body).json()["items"][0]["text"] == "我常坐高铁"
    assert found(tenant.admin, "高铁 " * 30_000)[0] == "我常坐高铁"
    assert found(tenant.admin, "'; drop table users; --") == []


def test_the_command_prints_what_the_api_answers(api, tenant):
    tenant.store(*map(note, HANDFUL))
    arguments = "search", "高铁", "--tenant", tenant.name, "--user", "li_na"
    printed, answered = api.deployment.cli_json(*arguments), search(tenant.admin, "高铁")
    assert printed == answered
    other_model = api.deployment.cli(*arguments, embedding_model="another/model")
    assert "我常坐高铁" in other_model.stdout
    assert "another/model" in other_model.stderr
    assert "does not exist" in api.deployment.cli("search", "a", "--tenant", "none", "--user", "u", check=False).stderr
