import http.client
import json
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lorelog_server.access.rates import BURST_SECONDS, RateLimiter
from tests.support.api import Api


@given(st.integers(1, 20), st.lists(st.floats(0, 0.3), max_size=300))
def test_the_rate_holds_over_any_run_of_requests(rate, pauses):
    limiter, now, admitted = RateLimiter(rate), 0.0, 0
    for pause in pauses:
        now += pause
        admitted += limiter.admits("busy", now)
        assert admitted <= rate * (now + BURST_SECONDS) + 1e-6
    assert limiter.admits("calm", now)


def test_the_limiter_forgets_idle_credentials():
    limiter = RateLimiter(10)
    assert all(limiter.admits(number, number / 100) for number in range(10_000))
    assert len(limiter) < 20


def test_a_flood_is_refused_for_that_credential_alone(api, tenant):
    strict = Api(api.deployment, api_rate_limit=1, api_cors_origins="https://app.example.com")
    key = tenant.key("agent")
    flooder = key.token("li_na").on(strict)
    refused = next(answer for _ in range(500) if (answer := flooder.call("GET", "/v1/me")).status_code != 200)
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    assert "1 requests a second" in refused.json()["detail"]
    assert key.token("wang").on(strict).get("/v1/me")["user_id"] == "wang"
    assert strict.role.metric("lorelog_refusals_total", reason="rate") == 1
    assert strict.role.metric("lorelog_http_requests_total", route="/v1/me", status="429") == 1

    for origin, allowed in ("https://app.example.com", True), ("https://other.example.com", False):
        answer = strict.http.get("/v1/me", headers={"Origin": origin})
        assert ("access-control-allow-origin" in answer.headers) == allowed
    strict.role.stop()


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ({"json": {"user_id": "li_na", "colour": "red"}}, 400, "colour"),
        ({"json": {"user_id": "li_na"}, "params": {"scopes": "hr"}}, 400, "`scopes`"),
        ({"json": {"user_id": "li_na"}, "params": {"user_id": "wang"}}, 400, "differs"),
        ({"json": []}, 400, "JSON object"),
        ({"json": {}}, 400, "`user_id`"),
        ({"content": '{"user_id": "\\ud83d"}'}, 400, "surrogate"),
        ({"content": '{"user_id": "li_na", "\\ud83d_id": "\\u0000"}'}, 400, "NUL"),
        ({"content": '{"user_id": ' + "[" * 65 + "]" * 65 + "}"}, 400, "nested"),
        ({"content": '{"user_id": "a", "expires_in": 1e400}'}, 400, "`expires_in`"),
        ({"content": b" " * (1024 * 1024 + 1)}, 413, "1,048,576 bytes"),
        ({"content": [b" " * 65_536] * 17}, 413, "1,048,576 bytes"),
    ],
    ids=range(11),
)
def test_a_bad_body_is_refused_with_its_cause(tenant, options, status, cause):
    response = tenant.admin.request("POST", "/v1/tokens", **options)
    assert (response.status_code, cause in response.json()["detail"]) == (status, True), response.text


def test_a_post_may_name_its_user_in_the_query(tenant):
    assert tenant.admin.request("POST", "/v1/tokens?user_id=li_na").json()["user_id"] == "li_na"


def test_filters_in_the_body_of_a_get_are_not_ignored(tenant):
    assert tenant.admin.request("GET", "/v1/actions", json={"user_id": "li_na"}).status_code == 400


def test_an_announced_large_body_is_refused_before_it_is_sent(api, tenant):
    connection = http.client.HTTPConnection(urlsplit(api.url).netloc, timeout=60)
    connection.request("POST", "/v1/events", headers=tenant.admin.headers | {"Content-Length": str(10**12)})
    assert connection.getresponse().status == 413
    connection.close()


def test_headers_are_bounded_for_each_request_of_a_connection(api):
    connection = http.client.HTTPConnection(urlsplit(api.url).netloc, timeout=60)
    for size, status in (60_000, 200), (60_000, 200), (66_000, 431):
        connection.request("GET", "/healthz", headers={"X-Filler": "x" * size})
        response = connection.getresponse()
        assert (response.status, "status" in json.load(response)) == (status, True)
    connection.close()


@pytest.mark.parametrize(("method", "path", "status"), [("GET", "/v1/nothing", 404), ("PUT", "/v1/actions", 405)])
def test_unknown_calls_get_problem_documents(api, method, path, status):
    response = api.http.request(method, path)
    assert (response.json()["status"], response.headers["content-type"]) == (status, "application/problem+json")


def test_an_offer_of_http2_as_java_makes_it_does_not_cost_the_body(api, tenant):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAEAAEAA"}
    body = b'{"user_id": "li_na"}'
    for content in body, body + b" " * 200_000, [body[:5], body[5:]]:
        assert tenant.admin.request("POST", "/v1/tokens", offer, content=content).json()["user_id"] == "li_na"
    assert tenant.admin.request("GET", "/v1/me", offer | {"Connection": "Upgrade, close"}).status_code == 200
    assert tenant.admin.request("CONNECT", "/").status_code == 400
