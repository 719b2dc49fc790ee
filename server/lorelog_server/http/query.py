"""Query strings. A repeated parameter is a list, and an object is written as JSON."""

from functools import cache
from typing import Any
from urllib.parse import parse_qsl

from msgspec import inspect

from lorelog_schemas.errors import Rejected
from lorelog_schemas.jsontext import parse_json


def query_fields(query: bytes, kind: type) -> dict[str, Any]:
    try:
        pairs = parse_qsl(query.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise Rejected("the query is not UTF-8") from None
    given: dict[str, list[str]] = {}
    for name, text in pairs:
        given.setdefault(name, []).append(text)
    shapes = field_shapes(kind)
    return {name: _value(name, texts, shapes.get(name, frozenset())) for name, texts in given.items()}


@cache
def field_shapes(kind: type) -> dict[str, frozenset[type]]:
    """For each field, the kinds of value that it takes besides null."""
    struct = inspect.type_info(kind)
    assert isinstance(struct, inspect.StructType)
    return {field.encode_name: _shapes(field.type) - {inspect.NoneType} for field in struct.fields}


def _shapes(info: inspect.Type) -> frozenset[type]:
    if isinstance(info, inspect.Metadata):
        return _shapes(info.type)
    if isinstance(info, inspect.UnionType):
        return frozenset().union(*map(_shapes, info.types))
    return frozenset({type(info)})


def _value(name: str, texts: list[str], shapes: frozenset[type]) -> Any:
    if inspect.ListType in shapes:
        return texts
    if len(texts) > 1:
        raise Rejected(f"`{name}` is given more than once")
    if inspect.DictType not in shapes:
        return texts[0]
    try:
        return parse_json(texts[0])
    except Rejected as error:
        raise Rejected(f"`{name}` must be a JSON object: {error}") from None
