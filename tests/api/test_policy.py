import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from lorelog_cli.launcher.opa import default_policy
from lorelog_sinks.postgres.filters import Arguments, View, Visibility
from tests.support.api import Api
from tests.support.servers import opa_program, private_servers
from tests.support.waiting import eventually

OPERATORS_POLICY = """
package lorelog

decision := {"allow": true, "person": {"scopes": ["hr"], "action_types": null}} if input.resource.user_id == "li_na"

decision := {"allow": true} if input.resource.user_id == "no_view"

decision := {"allow": true, "person": {"scope": ["hr"]}} if input.resource.user_id == "misspelt"

decision := {"allow": "yes"} if input.resource.user_id == "vague"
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

        opa.stop("opa", kill=True)
        denied = admin.call("GET", "/v1/actions", user_id="li_na")
        assert (denied.status_code, "access is denied" in denied.json()["detail"]) == (503, True)
        assert tenant.admin.get("/v1/audit", action="read", user_id="li_na")["items"][0]["outcome"] == "refused"
        eventually(lambda: replica.http.get("/readyz").status_code == 503)

        opa.start("opa")
        eventually(lambda: replica.http.get("/readyz").status_code == 200)
        assert admin.get("/v1/actions", user_id="li_na")["items"]
        replica.role.stop()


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
