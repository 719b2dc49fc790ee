import pytest

PO = "PO/2026 #1"


@pytest.fixture
def order(tenant):
    def step(event_id, user, kind, day, status=None):
        fields = {"event_id": event_id, "user_id": user, "action_type": kind, "status": status}
        return fields | {"target_id": PO, "timestamp": f"2026-03-{day}"}

    tenant.store(step("d", "li_na", "view", 20), step("c", "wang", "payment", 19, "paid"))
    tenant.store(step("b", "wang", "approval", 18, "approved"), step("a", "li_na", "create", 17, "pending"))
    return tenant


def look(credential, **fields):
    answer = credential.get("/v1/targets", target_id=PO, **fields)
    return answer["status"], "".join(item["event_id"] for item in answer["items"])


def test_the_status_is_the_latest_that_the_caller_may_see(order):
    assert look(order.admin) == ("paid", "dcba")
    assert look(order.key("approver")) == ("approved", "b")
    assert look(order.token()) == look(order.key("agent"), user_id="li_na") == ("pending", "da")
    assert look(order.token("zhao")) == look(order.api.tenant().admin) == (None, "")


def test_rows_with_one_timestamp_are_paged_once_each(tenant):
    ids = tenant.store(*({"target_id": PO, "status": f"s{n}", "event_id": f"e{n:02}"} for n in range(25)))
    seen, query = [], {}
    while query is not None:
        page = tenant.admin.get("/v1/targets", target_id=PO, limit=7, **query)
        assert page["status"] == "s24"
        seen += [item["event_id"] for item in page["items"]]
        query = page["next_cursor"] and {"cursor": page["next_cursor"]}
    assert seen == ids[::-1]
