"""OPA and Redis."""

import ssl
from collections.abc import AsyncIterator

import httpx
from redis import RedisError
from redis.asyncio import Redis

from lorelog_sinks.doctor.findings import Finding, Patient, failed, skipped, warning

_SECONDS = 5
_NOBODY = {
    "action": "read",
    "caller": {"tenant": "a", "kind": "key", "credential": "doctor", "roles": [], "scopes": [], "user_id": None},
    "resource": {"tenant": "b", "user_id": "doctor", "own": False},
}


async def opa(patient: Patient) -> AsyncIterator[Finding]:
    if not (url := patient.settings.opa_url):
        yield skipped("LORELOG_OPA_URL is not set; the api role needs it")
        return
    try:
        # As the api role does, it trusts the system's authorities and SSL_CERT_FILE, and ignores proxy variables.
        async with httpx.AsyncClient(timeout=_SECONDS, verify=ssl.create_default_context(), trust_env=False) as http:
            answer = await http.post(f"{url.rstrip('/')}/v1/data/lorelog/decision", json={"input": _NOBODY})
        decision = answer.raise_for_status().json().get("result")
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        detail = f"OPA does not answer ({type(error).__name__}), so every request is refused"
        yield failed(detail, "Start it, and check LORELOG_OPA_URL.")
        return
    if not isinstance(decision, dict):
        yield failed("OPA has no `lorelog.decision`", "Load Lorelog's policy, or your own (docs/access-control.md).")
    elif decision.get("allow"):
        yield failed("the policy lets a caller without a role read another tenant", "Make it deny by default.")


async def redis(patient: Patient) -> AsyncIterator[Finding]:
    if not (url := patient.settings.redis_url):
        yield skipped("LORELOG_REDIS_URL is not set; profiles are read from PostgreSQL")
        return
    try:
        async with Redis.from_url(url, socket_timeout=_SECONDS, socket_connect_timeout=_SECONDS) as client:
            await client.exists("lorelog")
    except (RedisError, OSError, ValueError) as error:
        detail = f"Redis does not answer ({type(error).__name__}); profiles are slower, and erasures wait"
        yield warning(detail, "Start it, or unset LORELOG_REDIS_URL.")
