import socket
from urllib.parse import urlsplit

import pytest
import redis

from tests.answers.profiles import cached, now, profile, sets
from tests.support.api import Api
from tests.support.servers import private_servers
from tests.support.waiting import eventually


def hits(api):
    return api.role.metric("lorelog_profile_cache_total", outcome="hit") or 0


def test_someone_who_was_away_for_years_is_known(tenant):
    tenant.store(sets("2021-03-01", department="采购部", desk=None), sets("2021-03-01", event_id="a", rank="M1"))
    tenant.store(sets("2020-01-01", alias="李经理", department="财务部", desk=7, tools=["Excel"]))
    tenant.store(sets("2021-03-01", event_id="b", rank="M2"))
    ids = tenant.store(*({"timestamp": f"2021-04-{day:02}"} for day in range(1, 13)))
    answer = profile(tenant.token())
    assert answer["alias"] == "李经理"
    assert answer["attributes"] == {"alias": "李经理", "department": "采购部", "rank": "M2", "tools": ["Excel"]}
    assert [item["event_id"] for item in answer["recent"]] == ids[:1:-1]
    assert cached(tenant) == {}


def test_an_unknown_user_has_an_empty_profile_and_a_cursor(tenant):
    answer = tenant.admin.get("/v1/profile", user_id="li_na")
    cursor = answer.pop("cursor")
    assert not any(answer.values())
    stored = tenant.store({})
    assert [c["event_id"] for c in tenant.admin.get("/v1/changes", user_id="li_na", cursor=cursor)["items"]] == stored


def test_the_cache_follows_version_and_permission(api, tenant):
    signal = {"category": "report", "value": {"scale": 1.5}, "accepted": True}
    tenant.store(sets(now(), alias="Lina"), sets(now(), "hr", rank="M2"), {"timestamp": now(), "amount": "0.10"})
    tenant.store({"action_type": "preference_signal", "timestamp": now(), "metadata": signal})
    agent, before = tenant.key("agent"), hits(api)
    whole, part = profile(tenant.admin), profile(agent)
    assert (whole["attributes"], part["attributes"]) == ({"alias": "Lina", "rank": "M2"}, {"alias": "Lina"})
    assert (profile(tenant.admin), profile(agent)) == (whole, part)
    assert hits(api) == before + 2
    assert not any(word in repr(cached(tenant)) for word in ("li_na", "Lina", whole["person"]))

    tenant.store(sets(now(), alias="Ms Li"))
    assert profile(agent)["alias"] == "Ms Li"
    assert [len(fields) for fields in cached(tenant).values()] == [2]  # The former version is gone.


def test_a_cached_preference_still_expires(api, tenant):
    stated = {"category": "desk", "value": "window", "valid_until": now(seconds=4)}
    tenant.store({"action_type": "preference", "timestamp": now(), "metadata": stated})
    token = tenant.token()
    profile(token)
    eventually(lambda: not profile(token)["preferences"])
    before = hits(api)
    assert profile(token)["preferences"] == []
    assert hits(api) == before + 1


def test_what_someone_else_put_into_redis_is_not_served(api, tenant):
    tenant.store(sets(now(), alias="Lina"))
    expected = profile(tenant.admin)
    with redis.Redis.from_url(api.deployment.settings.redis_url) as store:
        for key, fields in cached(tenant).items():
            store.hset(key, mapping=dict.fromkeys(fields, b"\xff{}"))
    assert profile(tenant.admin) == expected


@pytest.mark.parametrize("fault", ["killed", "silent"])
def test_a_dead_redis_costs_only_speed(deploy, fault):
    with private_servers("redis") as own:
        url = own.variables["LORELOG_REDIS_URL"]
        api = Api(deploy(vectors=False, redis_url=url, api_wait_timeout=90, opa_timeout=30), "ingest")
        tenant = api.tenant()
        tenant.store(sets(now(), alias="Lina"))
        assert profile(tenant.admin)["alias"] == "Lina"
        own.stop("redis", kill=True)
        tenant.store(sets(now(), alias="Ms Li"))
        with socket.create_server(("127.0.0.1", urlsplit(url).port if fault == "silent" else 0)):
            assert [profile(tenant.admin)["alias"] for _ in range(3)] == ["Ms Li"] * 3
            assert "Ms Li" in tenant.admin.post("/v1/recall", user_id="li_na")["context"]
        assert "Redis fails" in api.role.log
