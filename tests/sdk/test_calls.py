"""Each call against the real API, through both clients."""

from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import pytest

from lorelog import BadRequest, Forbidden, NotFound, NotStored, Rejected, TooLarge, Unauthenticated
from tests.support.waiting import eventually

SHANGHAI = timezone(timedelta(hours=8))


def test_the_writers_make_valid_events(li_na):
    outcomes = [
        li_na.remember("我不吃香菜", scope="general", metadata={"from": "chat"}),
        li_na.remember_message("好的", role="assistant", session_id="s-1"),
        li_na.remember_preference("report_format", "Excel", valid_until=date(2099, 1, 1)),
        li_na.remember_signal("seat", "window", accepted=False),
        li_na.remember_fact("user", "works_in", "Shanghai", confidence=0.9),
        li_na.update_profile({"alias": "李总"}),
        li_na.record("approval", target_id="PO-1", status="approved", amount=100),
    ]
    assert {outcome.status for outcome in outcomes} == {"stored"}
    stored = {action.action_type: action for action in li_na.actions().items}
    assert stored["note"].metadata == {"from": "chat"}
    assert (stored["message"].metadata, stored["message"].session_id) == ({"role": "assistant"}, "s-1")
    assert stored["preference_signal"].metadata["accepted"] is False
    assert stored["fact"].metadata["confidence"] == Decimal("0.9")
    assert li_na.fate(outcomes[0].event_id).status == "stored"
    assert li_na.profile().alias == "李总"
    assert li_na.target("PO-1").status == "approved"
    assert [found.value for found in li_na.preferences(category="report_format").items] == ["Excel"]
    assert li_na.preferences(as_of=date(2020, 1, 1)).items == []
    assert [fact.object for fact in li_na.facts(predicate="works_in").items] == ["Shanghai"]
    assert li_na.habits().items == []


def test_money_is_exact(li_na):
    amounts = [Decimal("12345678901234567890.123456789"), 0.1, "0.2", Decimal("1E+3")]
    li_na.write({"action_type": "payment", "amount": amount, "metadata": {"rate": amount}} for amount in amounts)
    (total,) = li_na.aggregate().items
    assert (total.currency, total.sum) == ("CNY", Decimal("12345678901234568890.423456789"))
    (largest,) = li_na.actions(amount_gte=amounts[0]).items
    assert largest.amount == largest.metadata["rate"] == amounts[0]
    assert len(li_na.actions(metadata={"rate": amounts[0]}).items) == 1
    with pytest.raises(NotStored, match="finite"):
        li_na.record("payment", amount=float("nan"))


def test_filters_take_python_values(li_na):
    at = datetime(2026, 4, 1, 0, 30, tzinfo=SHANGHAI)
    li_na.record("submit", event_id="a&b=c", target_id="PO-1", timestamp=at - timedelta(hours=1))
    li_na.record("approval", event_id="二", target_id="PO-1", timestamp=at.replace(tzinfo=None))

    def ids(**filters):
        return [action.event_id for action in li_na.actions(**filters).items]

    assert ids(since=at) == ids(since=date(2026, 4, 1)) == ids(since=at.timestamp()) == ["二"]
    assert ids(event_id=("a&b=c", "二")) == ["二", "a&b=c"]
    assert li_na.actions(limit=1).items[0].timestamp == at.astimezone(UTC)
    assert li_na.insights("submit", "approval").items[0].avg_seconds == 3600
    with pytest.raises(Rejected, match="`status` is an empty list"):
        ids(status=[])
    with pytest.raises(BadRequest, match="amount_gt"):
        ids(amount_gt=1)


def test_paging_gives_each_item_once(li_na, wire, connect, tenant):
    events = [{"event_id": str(n), "action_type": "view", "timestamp": "2026-03-18"} for n in range(2100)]
    outcomes = connect(tenant.admin, wire, user_id="li_na").write(events)
    assert [outcome.event_id for outcome in outcomes] == [event["event_id"] for event in events]
    assert len(wire.requests) == 2
    for listing in li_na.actions, li_na.changes:
        assert sorted(int(item.event_id) for item in li_na.paginate(listing, limit=700)) == list(range(2100))


def test_search_recall_and_documents(li_na, admin):
    note = li_na.remember("我常坐高铁")
    assert [hit.event_id for hit in li_na.search("高铁", action_type="note").items] == [note.event_id]
    assert not admin.search("高铁", user_id="li_nan").found
    recall = li_na.recall("帮我订高铁", max_tokens=500)
    assert "我常坐高铁" in recall.context
    assert eventually(lambda: li_na.traces(trace_id=recall.trace_id).items)[0].query == "帮我订高铁"
    uploaded = li_na.upload_document("差旅.txt", "差旅报销上限是八百元。".encode("gb18030"), encoding="gb18030")
    assert [document.filename for document in li_na.documents().items] == ["差旅.txt"]
    assert "八百元" in next(iter(li_na.paginate(li_na.passages, uploaded.document_id))).text
    assert li_na.delete_document(uploaded.document_id).forgotten == uploaded.passages


def test_an_event_that_is_not_stored_is_an_error(li_na):
    li_na.remember("first", event_id="n1")
    assert li_na.remember("first", event_id="n1").status == "duplicate"
    with pytest.raises(NotStored, match="`n1` has the status `conflict`"):
        li_na.remember("second", event_id="n1")
    batch = [{"action_type": "view"}, {"action_type": "note"}, {"action_type": "view"}]
    with pytest.raises(NotStored, match=r"1 of 3 events.*`text` is missing") as raised:
        li_na.write(batch)
    assert [outcome.status for outcome in raised.value.outcomes] == ["stored", "rejected", "stored"]
    assert li_na.write(batch[1], check=False)[0].status == "rejected"
    assert batch[0] == {"action_type": "view"}


def test_half_an_emoji_costs_a_character_but_never_changes_a_name(li_na, admin):
    li_na.remember("half \ud83d", metadata={"a": ["\ud83d"]})
    assert li_na.actions().items[0].text == "half \ufffd"
    assert li_na.search("half \ud83d").found
    for attempt in lambda: admin.remember("x", user_id="li\ud83d"), lambda: admin.actions(user_id="li\ud83d"):
        with pytest.raises(Rejected, match="`user_id` holds"):
            attempt()


def test_subclasses_are_sent_as_their_plain_values(li_na):
    text, number, time = (type("Own", (kind,), {}) for kind in (str, float, datetime))
    li_na.remember(text("note"), timestamp=time(2026, 3, 18, tzinfo=UTC), metadata={"score": number(0.5)})
    (note,) = li_na.search(text("note")).items
    assert (note.text, note.timestamp.day, note.metadata) == ("note", 18, {"score": Decimal("0.5")})


def test_what_cannot_be_sent_is_named(li_na, admin):
    with pytest.raises(Rejected, match="object has no JSON form"):
        li_na.remember("x", metadata={"a": object()})
    with pytest.raises(Rejected, match="must be a mapping, not str"):
        li_na.write(["text"])
    with pytest.raises(Rejected, match="`user_id` is missing"):
        admin.for_user(None)


def test_problems_become_typed_errors(connect, tenant, admin, li_na):
    li_na.remember("x")
    failures = [
        (Unauthenticated, 401, connect("llk_" + "0" * 64).me),
        (Forbidden, 403, connect(tenant.token("wang")).for_user("li_na").actions),
        (NotFound, 404, lambda: admin.fate("unknown")),
        (BadRequest, 400, lambda: li_na.changes(cursor="made up")),
        (TooLarge, 413, lambda: li_na.search("x" * 2_000_000)),
    ]
    for kind, status, attempt in failures:
        with pytest.raises(kind) as raised:
            attempt()
        assert raised.value.status == status
        assert isinstance(raised.value, Rejected)


def test_administration(connect, admin, tenant):
    key = admin.create_key("agent", scopes=["hr"], name="bot")
    token = connect(key.api_key).create_token("li_na", expires_in=60)
    assert (connect(token.token).me().user_id, token.scopes) == ("li_na", ["hr"])
    assert connect(token.token).create_ticket().ticket
    assert admin.revoke_key(key.key_id).revoked_at
    assert key.key_id in {found.key_id for found in admin.paginate(admin.keys, limit=1)}
    assert admin.audit(credential=key.key_id, outcome="allowed").items

    admin.write([{"event_id": "e", "user_id": "u", "action_type": kind} for kind in "ab"], check=False)
    (letter,) = admin.dead_letters(kind="conflict").items
    assert admin.status().dead_letters == 1
    assert admin.replay_dead_letters([letter.id]).dead_letter == 1
    assert admin.discard_dead_letters(all=True).discarded == 1


def test_the_credential_may_be_a_function(connect, tenant):
    tokens = iter([tenant.token("li_na").secret, tenant.token("wang").secret + "\n"])
    client = connect(lambda: next(tokens))
    assert [client.me().user_id, client.me().user_id] == ["li_na", "wang"]
    with pytest.raises(Rejected, match="one line") as raised:
        connect("secret\nsecond line").me()
    assert "secret" not in str(raised.value)


def test_link_export_forget_and_erase(admin, li_na, tenant):
    first = li_na.remember("line\u2028separator " * 10_000, metadata={"rate": Decimal("0.1")})
    admin.remember("from WeChat", user_id="wechat:w1", target_id="t")
    assert sorted(admin.link("li_na", "wechat:w1").user_ids) == sorted(li_na.identities().user_ids)
    exported = {line["event_id"]: line for line in li_na.export() if "memory.kind" not in line}
    assert len(exported) == 2
    assert exported[first.event_id]["text"] == "line\u2028separator " * 10_000
    assert exported[first.event_id]["metadata"] == {"rate": Decimal("0.1")}
    assert li_na.forget(target_id="t").forgotten == 1
    assert admin.unlink("li_na", "wechat:w1").user_ids == ["li_na"]
    receipt = admin.erase("li_na")
    assert (receipt.events, li_na.actions().items) == (1, [])
    assert [found.kind for found in admin.erasures(receipt_id=receipt.receipt_id).items] == ["person"]
    assert admin.erase_tenant(confirm=tenant.name).kind == "tenant"
    with pytest.raises(Unauthenticated):
        list(li_na.export())


def test_events_with_many_small_values_are_split_below_the_servers_limit(li_na):
    outcomes = li_na.write([{"action_type": "survey", "metadata": {"answers": [1] * 100_000}}] * 11)
    assert [outcome.status for outcome in outcomes] == ["stored"] * 11
