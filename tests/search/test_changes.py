"""A warm cache follows every change to a person."""

from tests.support.searching import found, message, note, search


def terms_of(api, tenant):
    count = "select count(*) from search_terms where tenant = (select id from tenants where name = $1)"
    return api.deployment.value(count, tenant.name)


def test_a_forgotten_memory_leaves_no_trace_in_a_search(api, tenant, settle):
    asked, _ = tenant.store(message("Which airline do you prefer?", 1), message("The green one, without a doubt.", 2))
    settle()
    assert len(found(tenant.admin, "airline")) == 2
    tenant.admin.post("/v1/forget", user_id="li_na", event_id=asked)
    tenant.store(note("我不吃香菜"))  # The number of rows is as it was.
    assert found(tenant.admin, "airline") == []
    api.deployment.flush()
    assert terms_of(api, tenant) == 2


def test_someone_erased_starts_afresh(api, tenant, settle):
    tenant.store(note("我常坐高铁"))
    settle()
    assert search(tenant.admin, "高铁")["found"]
    tenant.admin.post("/v1/erase", user_id="li_na")
    api.deployment.flush()
    assert found(tenant.admin, "高铁") == []
    assert terms_of(api, tenant) == 0


def test_linked_ids_are_searched_together_until_they_are_unlinked(tenant, settle):
    tenant.store(note("Green tea", user_id="wechat:w1"), note("Black tea", user_id="feishu:f1"))
    settle()
    ids = {"user_id": "wechat:w1", "other_id": "feishu:f1"}
    assert found(tenant.admin, "tea", user_id="wechat:w1") == ["Green tea"]
    tenant.admin.post("/v1/identities/link", **ids)
    for user_id in ids.values():
        assert sorted(found(tenant.admin, "tea", user_id=user_id)) == ["Black tea", "Green tea"]
    tenant.store(note("White tea", user_id="feishu:f1"))
    assert len(found(tenant.admin, "tea", user_id="wechat:w1")) == 3
    tenant.admin.post("/v1/identities/unlink", **ids)
    assert found(tenant.admin, "tea", user_id="wechat:w1") == ["Green tea"]
