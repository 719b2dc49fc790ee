"""The OpenAPI document, made from the same types that read the requests."""

from collections.abc import Sequence
from importlib.metadata import version
from inspect import getdoc
from typing import Any

import msgspec

from lorelog_schemas.api.wire import Problem, describe_amount
from lorelog_server.http.problems import MEDIA_TYPE
from lorelog_server.http.query import field_shapes
from lorelog_server.http.route import Route, Streamed

Schema = dict[str, Any]
_ERRORS = {
    "4XX": "Refused: 400 invalid, 401 no valid credential, 403 not allowed, 413 too large, 429 too many.",
    "503": "A server behind the API does not answer. Try again after `Retry-After` seconds.",
}


def openapi_document(routes: Sequence[Route]) -> Schema:
    kinds = [Problem, *(route.request_type for route in routes), *(route.response_type for route in routes)]
    kinds = [kind for kind in kinds if kind is not Streamed]
    references, components = msgspec.json.schema_components(
        kinds, ref_template="#/components/schemas/{name}", schema_hook=describe_amount
    )
    schemas = dict(zip(kinds, references, strict=True))
    paths: dict[str, Schema] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas, components)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Lorelog", "version": version("lorelog"), "summary": "Long-term user memory for AI agents"},
        "paths": paths,
        "security": [{"bearer": []}],
        "components": {"schemas": components, "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(route: Route, schemas: dict[Any, Schema], components: Schema) -> Schema:
    summary, _, description = (getdoc(route.operation) or "").partition("\n\n")
    result = {"schema": schemas.get(route.response_type, {"type": "string"})}
    problem = {MEDIA_TYPE: {"schema": schemas[Problem]}}
    operation: Schema = {
        "operationId": route.method.lower() + route.path.removeprefix("/v1").replace("/", "_").replace("-", "_"),
        "summary": summary,
        "description": description,
        "responses": {"200": {"description": "Done.", "content": {route.produces: result}}}
        | {status: {"description": text, "content": problem} for status, text in _ERRORS.items()},
    }
    request = schemas[route.request_type]
    if route.takes_json:
        operation["requestBody"] = {"content": {"application/json": {"schema": request}}, "required": True}
    else:
        operation["parameters"] = _parameters(route, components[request["$ref"].rpartition("/")[2]])
    if route.takes_bytes:
        accepts = route.accepts or {"application/octet-stream": {"type": "string", "format": "binary"}}
        content = {media_type: {"schema": schema} for media_type, schema in accepts.items()}
        operation["requestBody"] = {"content": content, "required": True}
    return operation


def _parameters(route: Route, request: Schema) -> list[Schema]:
    parameters = []
    for name, schema in request["properties"].items():
        value: Schema = {"schema": _without_null(schema)}
        if msgspec.inspect.DictType in field_shapes(route.request_type)[name]:
            value = {"content": {"application/json": value}}
        parameters.append({"name": name, "in": "query", "required": name in request["required"], **value})
    return parameters + [{"name": header, "in": "header", "schema": {"type": "string"}} for header in route.headers]


def _without_null(schema: Schema) -> Schema:
    """A query has no null: the parameter is left out."""
    rest = {key: value for key, value in schema.items() if key != "anyOf" and value is not None}
    options = [option for option in schema.get("anyOf", ()) if option != {"type": "null"}]
    if len(options) > 1:
        return rest | {"anyOf": options}
    return rest | (options[0] if options else {})
