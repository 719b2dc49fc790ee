"""Setting profiles, and looking at them in the API and in Redis."""

from datetime import UTC, datetime, timedelta

import redis


def now(**later):
    return (datetime.now(UTC) + timedelta(**later)).isoformat()


def sets(at="2026-01-01", scope="general", event_id=None, **attributes):
    named = {"event_id": event_id} if event_id else {}
    return {"action_type": "profile", "timestamp": at, "scope": scope, "metadata": attributes, **named}


def profile(credential, user="li_na"):
    answer = credential.get("/v1/profile", user_id=user)
    del answer["cursor"]
    return answer


def cached(tenant):
    deployment = tenant.api.deployment
    name = deployment.value("select name from installation")
    number = deployment.value("select id from tenants where name = $1", tenant.name)
    with redis.Redis.from_url(deployment.settings.redis_url) as store:
        return {key: store.hgetall(key) for key in store.scan_iter(f"lorelog:{name}:profile:{number}:*")}
