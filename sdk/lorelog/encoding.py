"""From Python values to a query or a JSON body."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import Any

import msgspec

from lorelog_schemas.errors import Rejected
from lorelog_schemas.jsontext import TOO_DEEP, UNSTORABLE, scrub

_MONEY = ("amount", "amount_gte", "amount_lte")
_PROSE = ("text", "query", "metadata", "filename")


def _plain(value: Any) -> object:
    """msgspec takes no subclasses, and LangChain's text, NumPy's floats and pandas's times are such."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    for kind in Decimal, float, int:
        if isinstance(value, kind):
            return kind(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")


_encode = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number").encode


def to_json(fields: Mapping[str, Any]) -> bytes:
    """A field that is None is left out."""
    # As text, an amount that is not a number is refused. As a float it would turn into null.
    given = {name: str(value) if name in _MONEY else value for name, value in fields.items() if value is not None}
    try:
        try:
            return _encode(given)
        except UnicodeEncodeError:
            return _encode({name: _storable(name, value) for name, value in given.items()})
    except RecursionError:
        raise Rejected(f"a value is {TOO_DEEP}") from None
    except (TypeError, UnicodeEncodeError) as error:
        raise Rejected(f"a value cannot be sent as JSON: {error}") from None


def to_query(fields: Mapping[str, Any]) -> tuple[tuple[str, str], ...]:
    pairs = []
    for name, value in fields.items():
        values = value if isinstance(value, list | tuple | set | frozenset) else [] if value is None else [value]
        if value is not None and not values:
            raise Rejected(f"`{name}` is an empty list")  # Left out of the query, it would match everything.
        pairs += [(name, _storable(name, _text(item))) for item in values]
    return tuple(pairs)


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return to_json({"metadata": dict(value)}).decode().removeprefix('{"metadata":')[:-1]
    return f"{value:f}" if isinstance(value, Decimal) else str(value)


def _storable(name: str, value: Any) -> Any:
    """Half an emoji has no UTF-8 form. It costs a character of prose, but in a name it could make two users one."""
    if name in _PROSE:
        return scrub(value)
    if isinstance(value, str) and UNSTORABLE.search(value):
        raise Rejected(f"`{name}` holds NUL or half of a surrogate pair")
    return value
