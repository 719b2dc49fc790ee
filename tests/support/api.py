"""Fixtures for tests through HTTP: one installation for the whole run, in which each test makes its own tenants."""

import re
from functools import cached_property

import httpx
import pytest

from lorelog_sinks.postgres.keys import create_key
from lorelog_sinks.postgres.tenants import require_tenant
from tests.support.deployment import deployment, event


class Credential:
    """Calls the API as one credential. `get`, `post` and `delete` expect a 200, and return its JSON."""

    def __init__(self, api, secret, key_id=None):
        self.api = api
        self.secret = secret
        self.key_id = key_id
        self.headers = {} if secret is None else {"Authorization": f"Bearer {secret}"}

    def request(self, method, path, headers=None, **options):
        """The response, whatever its status. The options are those of httpx."""
        return self.api.http.request(method, path, headers=self.headers | (headers or {}), **options)

    def call(self, method, path, **fields):
        """The response, with the fields as a POST's body or else as the query."""
        return self.request(method, path, **{"json" if method == "POST" else "params": fields})

    def get(self, path, **fields):
        return ok(self.call("GET", path, **fields))

    def post(self, path, **fields):
        return ok(self.call("POST", path, **fields))

    def delete(self, path, **fields):
        return ok(self.call("DELETE", path, **fields))

    def write(self, *events, wait=True):
        """Returns the items. Each event needs only the fields that the test is about; the user is `li_na`."""
        body = [event(None, **fields) for fields in events]
        return ok(self.request("POST", "/v1/events", params={"wait": wait}, json=body))["items"]

    def token(self, user_id="li_na", **fields):
        return Credential(self.api, self.post("/v1/tokens", user_id=user_id, **fields)["token"])

    def on(self, api):
        """The same credential, at another replica."""
        return Credential(api, self.secret, self.key_id)


class ApiTenant:
    def __init__(self, api, name):
        self.api = api
        self.name = name

    @cached_property
    def admin(self):
        return self.key("admin")

    def key(self, role, *scopes, **options):
        async def create():
            async with self.api.deployment.database.writer() as db:
                return await create_key(db, await require_tenant(db, self.name), role, scopes, **options)

        key = self.api.deployment.call(create())
        return Credential(self.api, key.api_key, key.key_id)

    def token(self, user_id="li_na", **fields):
        return self.admin.token(user_id, **fields)

    def store(self, *events):
        """Writes as the admin, and returns the ids once all are stored."""
        items = self.admin.write(*events)
        assert {item["status"] for item in items} == {"stored"}, items
        return [item["event_id"] for item in items]


class Api:
    """Starts a process with the api role, and any other roles, on a deployment."""

    def __init__(self, deployment, *roles, **settings):
        self.deployment = deployment
        self.role = deployment.start("api", *roles, **settings)
        self.url = re.search(r"the API is at (http://[\d.:]+)", self.role.log)[1]
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)

    def tenant(self, name=None, timezone="UTC", currency=None):
        return ApiTenant(self, self.deployment.tenant(name, timezone, currency))

    def credential(self, secret):
        return Credential(self, secret)


def ok(response):
    assert response.status_code == 200, f"{response.status_code} {response.text}"
    return response.json()


@pytest.fixture(scope="session")
def shared_api(servers):
    with deployment(servers, api_kafka_timeout=60, api_wait_timeout=90, opa_timeout=30) as made:
        yield Api(made, "ingest", "notify")


@pytest.fixture
def api(shared_api):
    """The shared API. A failed test shows what it logged meanwhile."""
    start = len(shared_api.role.log)
    yield shared_api
    print(shared_api.role.log[start:])


@pytest.fixture
def tenant(api):
    return api.tenant(timezone="Asia/Shanghai", currency="CNY")
