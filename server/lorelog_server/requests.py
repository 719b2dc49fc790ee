"""From what a caller sent to a typed request that PostgreSQL can take. Every transport uses it."""

from typing import Any, TypeVar

import msgspec

from lorelog_schemas.errors import Rejected
from lorelog_schemas.jsontext import UNSTORABLE, check_depth, scrub

T = TypeVar("T")
_NAME_ENDINGS = ("_id", "_ids", "scope", "scopes", "actor")


def to_request(fields: Any, kind: type[T], *, from_text: bool = False) -> T:
    """`fields` is parsed JSON, or with `from_text` the strings of a query."""
    if not isinstance(fields, dict):
        raise Rejected("the request must be a JSON object")
    cleaned = {scrub(name): _clean(name, value) for name, value in fields.items()}
    try:
        request = msgspec.convert(cleaned, kind, strict=not from_text)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$.")
        raise Rejected(f"`{path}: {problem}" if path else problem) from None
    # msgspec reads the text "null" as None, which would drop a filter without a word.
    if from_text and (dropped := [name for name in cleaned if getattr(request, name, "") is None]):
        raise Rejected(f"`{dropped[0]}` may be left out, but may not be null")
    return request


def _clean(name: str, value: Any) -> Any:
    check_depth(value, name)
    if not name.endswith(_NAME_ENDINGS):
        return scrub(value)
    return [_exact(name, item) for item in value] if isinstance(value, list) else _exact(name, value)


def _exact(name: str, value: Any) -> Any:
    # Replacing a character in a name could make two users one.
    if isinstance(value, str) and UNSTORABLE.search(value):
        raise Rejected(f"`{name}` holds NUL or half of a surrogate pair")
    return str(value) if type(value) is int else value
