"""Decisions from Open Policy Agent. None is cached: without an answer there is no access."""

from typing import Literal, Self

import aiohttp
import msgspec

from lorelog_schemas.errors import Unavailable
from lorelog_server.access.caller import Caller
from lorelog_sinks.metrics.api import POLICY_SECONDS
from lorelog_sinks.postgres.filters import View

Action = Literal[
    "read",
    "aggregate",
    "search",
    "insights",
    "targets",
    "profile",
    "recall",
    "preferences",
    "facts",
    "habits",
    "documents",
    "traces",
    "changes",
    "identities",
    "outcome",
    "write",
    "forget",
    "tokens",
    "link",
    "unlink",
    "export",
    "erase",
    "erase_tenant",
    "erasures",
    "audit",
    "status",
    "keys",
    "create_key",
    "revoke_key",
    "webhooks",
    "change_webhook",
    "dead_letters",
    "replay_dead_letters",
    "discard_dead_letters",
]
_JSON = {"Content-Type": "application/json"}
_HINTS = {
    ("GET", 500): "its bundles are not loaded yet",
    ("POST", 500): "the policy failed, as when two rules give different decisions",
}


class Decision(msgspec.Struct, frozen=True):
    allow: bool = False
    person: View | None = None
    others: View | None = None
    reason: str = "the policy does not allow that"


class _Answer(msgspec.Struct):
    result: Decision = Decision()  # An undefined rule is answered with {}.


_decode = msgspec.json.Decoder(_Answer).decode


class Policy:
    def __init__(self, url: str, timeout: float) -> None:
        self._url = url.rstrip("/")
        self._session = aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(total=timeout),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept-Encoding", "User-Agent"),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def decide(self, caller: Caller, action: Action, user_id: str | None, own: bool) -> Decision:
        question = {
            "action": action,
            "caller": {
                "tenant": caller.tenant.name,
                "kind": caller.kind,
                "credential": caller.credential,
                "roles": caller.roles,
                "scopes": caller.scopes,
                "user_id": caller.user_id,
            },
            "resource": {"tenant": caller.tenant.name, "user_id": user_id, "own": own},
        }
        with POLICY_SECONDS.time():
            answer = await self._ask("POST", "/v1/data/lorelog/decision", msgspec.json.encode({"input": question}))
        try:
            return _decode(answer).result
        except msgspec.DecodeError as error:
            raise Unavailable(f"OPA's decision cannot be read, so access is denied: {error}") from None

    async def check(self) -> None:
        # Without the parameter, an OPA that has yet to download its policy says that it is healthy.
        await self._ask("GET", "/health?bundles", None)

    async def _ask(self, method: str, path: str, body: bytes | None) -> bytes:
        try:
            async with self._session.request(
                method, self._url + path, data=body, headers=_JSON, raise_for_status=True
            ) as response:
                return await response.read()
        except aiohttp.ClientResponseError as error:
            hint = _HINTS.get((method, error.status), "check LORELOG_OPA_URL, and that OPA lets us ask")
            raise Unavailable(f"OPA answers with an error, so access is denied: HTTP {error.status}; {hint}") from error
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(f"OPA does not answer, so access is denied: {type(error).__name__}") from error
