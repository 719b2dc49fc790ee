"""What all requests and responses are made of, and their JSON."""

from decimal import Decimal
from functools import cache
from typing import Annotated, Any, Generic, TypeVar

import msgspec

T = TypeVar("T")

MAX_PAGE = 1000
Limit = Annotated[int, msgspec.Meta(ge=1, le=MAX_PAGE)]
Cursor = Annotated[str, msgspec.Meta(min_length=1)]
Time = Annotated[
    str | int | float,
    msgspec.Meta(
        description="ISO 8601, or epoch seconds or milliseconds. Without an offset it is in the tenant's time zone.",
        examples=["2026-03-18T10:05:00+08:00"],
    ),
]


class Amount(Decimal):
    """Money in a response. It travels as a string without an exponent, while any other Decimal is a JSON number."""

    def __str__(self) -> str:
        return f"{self:f}"


class Request(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """The base of every request, and by itself one that takes nothing."""


class Page(msgspec.Struct, Generic[T]):
    items: list[T]
    next_cursor: str | None = None


class Problem(msgspec.Struct):
    """An error, as RFC 9457 describes it."""

    type: str
    title: str
    status: int
    detail: str


def _encode_amount(value: object) -> str:
    if isinstance(value, Amount):
        return str(value)
    raise NotImplementedError(f"{type(value).__name__} has no JSON form")


def _decode_amount(kind: type, value: Any) -> Amount:
    if kind is Amount:
        return Amount(value)
    raise NotImplementedError(f"{kind.__name__} has no JSON form")


def describe_amount(kind: type) -> dict[str, Any]:
    """The `schema_hook` for msgspec's JSON Schema."""
    if kind is Amount:
        return {"type": "string", "format": "decimal"}
    raise NotImplementedError


encode = msgspec.json.Encoder(enc_hook=_encode_amount, decimal_format="number").encode


@cache
def decoder(kind: Any) -> "msgspec.json.Decoder[Any]":
    """Reads responses of a type. Fractions in metadata become Decimals, so they stay exact."""
    return msgspec.json.Decoder(kind, dec_hook=_decode_amount, float_hook=Decimal)
