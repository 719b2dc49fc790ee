from tests.devices.support import names


def ticket(credential, **fields):
    return credential.post("/v1/changes/ticket", **fields)["ticket"]


def test_a_ticket_opens_one_stream_and_nothing_else(api, tenant, connect):
    _, visible = tenant.store({"scope": "sales"}, {"scope": "hr"})
    issued, browser = ticket(tenant.key("agent", "hr"), user_id="li_na"), api.credential(None)

    assert names(connect(browser, ticket=issued).wait(1)) == [visible]
    assert browser.call("GET", "/v1/changes/stream", ticket=issued, user_id="li_nan").status_code == 403
    assert browser.call("GET", "/v1/actions", ticket=issued).status_code == 401
    assert api.credential(issued).call("GET", "/v1/changes").status_code == 401


def test_no_other_credential_works_in_a_url(api, tenant):
    for secret in tenant.admin.secret, tenant.token().secret, "票":
        assert api.credential(None).call("GET", "/v1/changes/stream", ticket=secret).status_code == 401


def test_a_ticket_ends_with_its_credential(api, tenant, connect):
    key, browser = tenant.key("agent"), api.credential(None)
    issued = ticket(key.token())
    device = connect(browser, ticket=issued)

    tenant.admin.delete("/v1/keys", key_id=key.key_id)

    device.wait_ended()
    assert browser.call("GET", "/v1/changes/stream", ticket=issued).status_code == 401


def test_a_ticket_expires_no_later_than_its_token(api, tenant, connect):
    issued, browser = ticket(tenant.token(expires_in=3)), api.credential(None)
    connect(browser, ticket=issued).wait_ended()

    assert "expired" in browser.call("GET", "/v1/changes/stream", ticket=issued).json()["detail"]


def test_an_allowed_origin_may_read_and_resume_the_stream(api, tenant, connect):
    origin, token = {"Origin": "https://app.example"}, tenant.token()
    asking = {"Access-Control-Request-Method": "GET", "Access-Control-Request-Headers": "authorization,last-event-id"}
    preflight = api.http.options("/v1/changes/stream", headers=origin | asking)
    token.headers |= origin

    assert "last-event-id" in preflight.headers["access-control-allow-headers"].lower()
    assert connect(token).response.headers["access-control-allow-origin"] == origin["Origin"]
