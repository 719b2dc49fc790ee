from tests.devices.support import derived, names, poll


def test_a_change_is_the_one_that_kafka_gets(api, tenant):
    order = {"action_type": "approval", "target_id": "采购\n1", "status": "approved", "amount": 5, "text": "secret"}
    tenant.store(order, {})
    derived(tenant, target_id="format")

    changes, _ = poll(tenant.token())

    assert changes == api.deployment.changes(tenant.name)
    assert [change["version"] for change in changes] == [1, 2, 3]


def test_pages_follow_arrival_and_not_event_time(tenant):
    ids = tenant.store(*({"timestamp": f"2026-{month:02}-05T10:00:00Z"} for month in (9, 2, 5, 2, 11, 1, 5)))
    phone = tenant.token()

    changes, cursor = poll(phone, limit=2)

    assert names(changes) == ids
    assert poll(phone, cursor) == ([], cursor)
    later = tenant.store({"timestamp": "2025-01-01T00:00:00Z"})
    assert names(poll(phone, cursor)[0]) == later


def test_now_skips_the_past(tenant):
    tenant.store({})
    changes, cursor = poll(tenant.token(), "now")
    later = tenant.store({})

    assert changes == []
    assert names(poll(tenant.token(), cursor)[0]) == later


def test_the_cursor_of_an_unknown_user_misses_nothing(tenant):
    _, cursor = poll(tenant.token(), "now")
    first = tenant.store({})

    assert names(poll(tenant.token(), cursor)[0]) == first


def test_policy_filters_before_the_limit(tenant):
    ids = tenant.store(*[{"scope": "sales"}] * 5, {"scope": "hr"}, {"scope": "sales"})
    derived(tenant, scope="sales")

    page = tenant.key("agent", "hr").get("/v1/changes", user_id="li_na", limit=1)

    assert names(page["items"]) == [ids[5]]
    assert not page["more"]


def test_a_cursor_opens_nothing_of_anyone_else(api, tenant):
    tenant.store({}, {"user_id": "li_nan"})
    _, cursor = poll(tenant.token())

    assert tenant.token("li_nan").call("GET", "/v1/changes", cursor=cursor).status_code == 410
    assert tenant.token("li_nan").call("GET", "/v1/changes", user_id="li_na").status_code == 403
    assert api.tenant().token().call("GET", "/v1/changes", cursor=cursor).status_code == 400
    for bad in cursor[:-2], "昨天", "0":
        assert tenant.token().call("GET", "/v1/changes", cursor=bad).status_code == 400


def test_a_restore_ends_cursors_and_streams(api, tenant, connect):
    tenant.store({})
    phone = tenant.token()
    device = connect(phone)
    device.wait(1)

    api.deployment.rows("update installation set epoch = epoch + 1")

    device.wait_ended()
    for path in "/v1/changes", "/v1/changes/stream":
        assert phone.call("GET", path, cursor=device.cursor).status_code == 410
    assert len(poll(phone)[0]) == 1
