import pytest

from tests.support.api import Api
from tests.support.waiting import eventually


def status(credential):
    return credential.call("GET", "/v1/me").status_code


def test_a_key_is_shown_once_and_kept_only_as_a_digest(api, tenant):
    made = tenant.admin.post("/v1/keys", role="agent", name="HR bot")
    me = api.credential(made["api_key"]).get("/v1/me")
    assert (me["tenant_id"], me["roles"], me["scopes"]) == (tenant.name, ["agent"], ["general"])
    first = tenant.admin.get("/v1/keys", limit=1)
    second = tenant.admin.get("/v1/keys", cursor=first["next_cursor"])
    assert second == {"items": [{k: v for k, v in made.items() if k != "api_key"}], "next_cursor": None}
    assert made["api_key"][4:] not in api.deployment.value("select string_agg(k::text, '') from api_keys k")


def test_an_admin_key_cannot_be_given_scopes(tenant):
    assert tenant.admin.call("POST", "/v1/keys", role="admin", scopes=["hr"]).status_code == 400


def test_revocation_ends_a_key_and_its_tokens_at_once_on_every_replica(api, tenant):
    replica = Api(api.deployment)
    key = tenant.key("agent")
    credentials = [credential.on(where) for credential in (key, key.token()) for where in (api, replica)]
    assert [status(credential) for credential in credentials] == [200] * 4
    assert tenant.admin.delete("/v1/keys", key_id=key.key_id)["revoked_at"]
    assert [status(credential) for credential in credentials] == [401] * 4
    assert replica.role.stop() == 0


def test_an_admin_cannot_revoke_another_tenants_key(api, tenant):
    assert api.tenant().admin.call("DELETE", "/v1/keys", key_id=tenant.admin.key_id).status_code == 404
    assert status(tenant.admin) == 200


def test_a_token_never_exceeds_its_key(tenant):
    key = tenant.key("agent", "hr", "travel")
    assert key.token().get("/v1/me")["scopes"] == ["hr", "travel"]
    assert key.token(scopes=["hr"]).get("/v1/me")["scopes"] == ["hr"]
    assert key.call("POST", "/v1/tokens", user_id="li_na", scopes=["hr", "sales"]).status_code == 403
    assert tenant.token().get("/v1/me")["roles"] == ["user"]


def test_a_token_expires(tenant):
    token = tenant.token(expires_in=1)
    eventually(lambda: status(token) == 401, pause=0.2)


def test_neither_an_altered_token_nor_a_cursor_is_a_credential(api, tenant):
    secret = tenant.token().secret
    tenant.key("agent")
    cursor = tenant.admin.get("/v1/keys", limit=1)["next_cursor"]
    for forged in secret[:10] + secret[10:].swapcase(), secret[:-4], "llt_" + cursor:
        assert status(api.credential(forged)) == 401


@pytest.mark.parametrize(
    "header", ["", "Bearer", "Basic YTpi", "Bearer llt_", "Bearer a.b.c", "Bearer llk_\xe9", "Bearer \xe9.."]
)
def test_a_malformed_credential_is_a_401(api, header):
    response = api.http.get("/v1/me", headers={"Authorization": header.encode("latin-1")})
    assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")


def test_keys_on_the_command_line(api, tenant):
    cli = api.deployment.cli_json
    made = cli("key", "create", "--tenant", tenant.name, "--role", "agent", "--scope", "hr", "--scope", "差旅")
    key = api.credential(made["api_key"])
    assert key.get("/v1/me")["scopes"] == ["hr", "差旅"]
    cli("key", "revoke", made["key_id"])
    assert status(key) == 401
    [listed] = cli("key", "list", "--tenant", tenant.name)["items"]
    assert (listed["key_id"], bool(listed["revoked_at"]), "api_key" in listed) == (made["key_id"], True, False)
    records = tenant.admin.get("/v1/audit", credential="operator")["items"]
    assert [(r["action"], r["item"]) for r in records] == [
        ("revoke_key", made["key_id"]),
        ("create_key", made["key_id"]),
    ]
