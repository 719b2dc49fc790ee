import socket
import subprocess
from contextlib import closing
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lorelog_cli.launcher import opa as opa_server
from lorelog_cli.launcher.opa import default_policy
from lorelog_schemas.errors import Unavailable
from lorelog_schemas.settings import Settings
from lorelog_server.access.opa import Policy
from lorelog_sinks.doctor import services as doctor
from lorelog_sinks.postgres.filters import Arguments, View, Visibility
from tests.devices.support import Receiver
from tests.support.api import Api
from tests.support.servers import opa_program, own_opa, private_servers
from tests.support.waiting import eventually

OPERATORS_POLICY = """
package lorelog

decision := {"allow": true, "person": {"scopes": ["hr"], "action_types": null}} if input.resource.user_id == "li_na"

decision := {"allow": true} if input.resource.user_id == "no_view"

decision := {"allow": true, "person": {"scope": ["hr"]}} if input.resource.user_id == "misspelt"

decision := {"allow": "yes"} if input.resource.user_id == "vague"

decision := {"allow": true} if input.resource.user_id == "torn"

decision := {"allow": false} if input.resource.user_id == "torn"
"""


def test_the_policys_own_tests_pass():
    for command in ["check", "--strict"], ["fmt", "--fail", "--list"], ["test", "--fail-on-empty"]:
        done = subprocess.run([opa_program(), *command, default_policy()], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_an_operators_policy_decides_and_anything_but_a_clear_yes_denies(api, tenant, tmp_path):
    (tmp_path / "own.rego").write_text(OPERATORS_POLICY)
    users = "li_na", "no_view", "misspelt", "vague", "undefined"
    tenant.store(*({"user_id": user, "scope": scope} for user in users for scope in ("hr", "sales")))
    with private_servers("opa", policy=tmp_path) as opa:
        replica = Api(api.deployment, opa_url=opa.variables["LORELOG_OPA_URL"], opa_timeout=30)
        admin = tenant.admin.on(replica)
        answers = [admin.call("GET", "/v1/actions", user_id=user) for user in users]
        assert [answer.status_code for answer in answers] == [200, 200, 503, 503, 403]
        assert [[item["scope"] for item in answer.json()["items"]] for answer in answers[:2]] == [["hr"], []]
        torn = admin.call("GET", "/v1/actions", user_id="torn")
        assert (torn.status_code, torn.json()["detail"]) == (503, "OPA answers with an error, so access is denied")
        assert "two rules give different decisions" in replica.role.log

        opa.stop("opa", kill=True)
        denied = admin.call("GET", "/v1/actions", user_id="li_na")
        assert (denied.status_code, "access is denied" in denied.json()["detail"]) == (503, True)
        assert tenant.admin.get("/v1/audit", action="read", user_id="li_na")["items"][0]["outcome"] == "refused"
        eventually(lambda: replica.http.get("/readyz").status_code == 503)

        opa.start("opa")
        eventually(lambda: replica.http.get("/readyz").status_code == 200)
        assert admin.get("/v1/actions", user_id="li_na")["items"]
        replica.role.stop()


async def test_an_opa_that_still_waits_for_its_bundle_is_not_ready(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        source = f"--set=services.own.url=http://127.0.0.1:{silent.getsockname()[1]}"
        monkeypatch.setattr(opa_server, "OPTIONS", (*opa_server.OPTIONS, source, "--set=bundles.lorelog.service=own"))
        with own_opa() as url:
            async with Policy(url, 30) as policy:
                with pytest.raises(Unavailable, match="bundles are not loaded"):
                    await policy.check()


async def test_the_doctor_trusts_the_authorities_that_the_api_does(issued, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(issued.authority))
    with closing(Receiver(lambda _: (200, {}, b'{"result": {}}'), tls=issued.server_context())) as stand_in:
        patient = SimpleNamespace(settings=Settings(opa_url=stand_in.url))
        assert [finding async for finding in doctor.opa(patient)] == []


NAMES = ["a", "b", "c"]
ROWS = """(select * from unnest(array[1, 2]) tenant, unnest(array[1, 2, 3]::bigint[]) uid,
                         unnest(array['a', 'b', 'c']) scope, unnest(array['a', 'b', 'c']) action_type) a"""
limits = st.none() | st.frozensets(st.sampled_from(NAMES))
views = st.builds(View, limits, limits)


@settings(max_examples=60)
@given(st.builds(Visibility, st.just(1), st.sets(st.integers(1, 3)).map(tuple), views, st.none() | views))
def test_sql_and_python_agree_on_what_is_visible(shared_api, visible):
    args = Arguments()
    rows = shared_api.deployment.rows(f"select * from {ROWS} where {visible.condition(args)}", *args)
    everything = [(uid, scope, action_type) for uid in (1, 2, 3) for scope in NAMES for action_type in NAMES]
    assert set(map(tuple, rows)) == {(1, *row) for row in everything if visible.allows(*row)}
