"""Generated requests, valid and not, for every call in the OpenAPI document."""

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from lorelog_server.features import all_routes
from lorelog_server.http.route import Route

ROUTES = [route for route in all_routes() if isinstance(route, Route)]
CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]
EXAMPLES = 30


@pytest.fixture(scope="module")
def schema(shared_api):
    return schemathesis.openapi.from_dict(shared_api.http.get("/openapi.json").json())


def test_the_document_is_valid_openapi(schema):
    schema.validate()


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: f"{route.method} {route.path}")
def test_no_request_gets_a_server_error(api, tenant, schema, route):
    tenant.store({"action_type": "approval", "text": "批准采购", "amount": 1, "target_id": "PO-1"})
    operation = schema[route.path][route.method]

    @settings(max_examples=EXAMPLES, phases=[Phase.generate])
    @given(st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode), st.booleans())
    def check(case, known_user):
        for fields in case.query, case.body:
            if isinstance(fields, dict):
                _aim(fields, route, known_user)
        case.headers.pop("Authorization", None)
        if route.produces == "text/event-stream":
            with api.http.stream("GET", route.path, params=case.query, headers=tenant.admin.headers) as response:
                assert response.status_code < 500
        else:
            case.call_and_validate(base_url=api.url, headers=tenant.admin.headers, checks=CHECKS, timeout=120)

    check()


def _aim(fields, route, known_user):
    if known_user and "user_id" in route.request_type.__struct_fields__:
        fields["user_id"] = "li_na"  # Or nearly every request would meet an empty memory.
    if "url" in fields:
        fields["url"] = ""  # The server would look up, and call, whatever address was generated.
