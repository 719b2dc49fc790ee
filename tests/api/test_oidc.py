import hmac
import json
import threading
import time
from base64 import urlsafe_b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from lorelog_schemas.errors import Rejected
from lorelog_server.access.oidc import signing_keys
from tests.support.oidc import Issuer
from tests.support.waiting import eventually


def status(credential):
    return credential.call("GET", "/v1/me").status_code


@pytest.fixture
def issuer(tenant):
    issuer = Issuer()
    issuer.serve(tenant)
    return issuer


@pytest.mark.parametrize("algorithm", ["RS256", "ES256", "EdDSA"])
def test_a_user_reads_their_own_memory(tenant, algorithm):
    issuer = Issuer(algorithm=algorithm)
    issuer.serve(tenant, user_prefix="sso:")
    stored = tenant.store({"user_id": "sso:42"}, {"user_id": "42"})
    items = issuer.login(tenant, "42", aud=["portal", tenant.name]).get("/v1/actions")["items"]
    assert [item["event_id"] for item in items] == stored[:1]


@pytest.mark.parametrize(
    "claims",
    [
        {"iss": "https://elsewhere.example.com"},
        {"iss": None},
        {"aud": "portal"},
        {"aud": None},
        {"aud": [{}]},
        {"aud": "\0"},
        {"exp": None},
        {"exp": "soon"},
        {"exp": 10**30},
        {"nbf": 4_000_000_000},
        {"sub": None},
        {"sub": ""},
        {"sub": "li\0"},
        {"sub": ["li_na"]},
    ],
    ids=str,
)
def test_a_token_with_a_wrong_claim_is_refused(tenant, issuer, claims):
    assert status(issuer.login(tenant, **claims)) == 401


def test_a_token_ends_exactly_when_it_expires(tenant, issuer):
    assert status(issuer.login(tenant, exp=int(time.time()) - 1)) == 401


def test_unsigned_tokens_and_the_public_key_as_a_secret_are_refused(api, tenant):
    issuer = Issuer(algorithm="RS256")
    issuer.serve(tenant)
    payload = issuer.sign(tenant).split(".")[1]
    public = issuer.key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)

    def encode(raw):
        return urlsafe_b64encode(raw).rstrip(b"=").decode()

    for algorithm in "none", "HS256", ["RS256"], None:
        signed = encode(json.dumps({"alg": algorithm, "kid": issuer.key_id}).encode()) + "." + payload
        for signature in b"", hmac.digest(public, signed.encode(), "sha256"):
            assert status(api.credential(f"{signed}.{encode(signature)}")) == 401


def test_one_tenants_provider_cannot_sign_for_another(api, tenant, issuer):
    other = api.tenant()
    Issuer().serve(other)
    assert status(issuer.login(other)) == 401
    assert status(issuer.login(tenant, aud=[tenant.name, other.name])) == 401
    assert issuer.login(tenant, tenant_id=other.name).get("/v1/me")["tenant_id"] == tenant.name


def test_only_mapped_roles_count(tenant):
    issuer = Issuer()
    issuer.serve(tenant, role_claim="realm_access.roles", roles={"finance": "approver", "it": "admin"})
    login = issuer.login(tenant, realm_access={"roles": ["admin", "finance"]}, roles=["it"])
    assert login.get("/v1/me")["roles"] == ["user", "approver"]
    admin = issuer.login(tenant, realm_access={"roles": ["it"]})
    assert admin.call("POST", "/v1/tokens", user_id="wang").status_code == 403


def test_an_unverified_address_is_no_user_id(tenant):
    issuer = Issuer()
    issuer.serve(tenant, user_claim="email")
    assert status(issuer.login(tenant, email="li@example.com", email_verified=True)) == 200
    assert status(issuer.login(tenant, email="li@example.com", email_verified=False)) == 401


def test_a_key_set_with_a_secret_in_it_is_refused():
    private = jwt.get_algorithm_by_name("ES256").to_jwk(Issuer().key, as_dict=True)
    for key in private, {"kty": "oct", "k": "c2VjcmV0"}:
        with pytest.raises(Rejected, match="private or shared"):
            signing_keys({"keys": [key]})


@pytest.fixture
def provider():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            about = {"issuer": server.url, "jwks_uri": f"{server.url}/keys"}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(server.issuer.jwks if self.path == "/keys" else about).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", 0
        server.issuer = Issuer(server.url)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_discovery_rotation_and_removal(api, tenant, provider):
    cli = api.deployment.cli_json
    cli(
        "oidc", "set", "--tenant", tenant.name, "--issuer", provider.url, "--audience", tenant.name, "--role", "a=admin"
    )
    assert cli("oidc", "show", "--tenant", tenant.name)["jwks_url"] == f"{provider.url}/keys"
    old = provider.issuer.login(tenant, roles="a")
    assert old.get("/v1/me")["roles"] == ["user", "admin"]

    before = provider.requests
    assert {status(Issuer(provider.url).login(tenant)) for _ in range(20)} == {401}
    assert provider.requests - before < 20

    provider.issuer = Issuer(provider.url)
    new = provider.issuer.login(tenant)
    eventually(lambda: status(new) == 200, pause=0.5)
    assert status(old) == 401
    cli("oidc", "remove", "--tenant", tenant.name)
    assert status(new) == 401


def test_keys_from_a_file_and_an_audience_that_is_taken(api, tenant, tmp_path):
    issuer = Issuer()
    (file := tmp_path / "keys.json").write_text(json.dumps(issuer.jwks))
    options = "--issuer", issuer.url, "--audience", tenant.name, "--jwks-file", file
    api.deployment.cli("oidc", "set", "--tenant", tenant.name, *options)
    assert status(issuer.login(tenant)) == 200
    taken = api.deployment.cli("oidc", "set", "--tenant", api.tenant().name, *options, check=False)
    assert (taken.returncode, "Another tenant" in taken.stderr) == (1, True)
