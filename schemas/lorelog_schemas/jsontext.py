"""JSON with exact numbers, and text that PostgreSQL can hold."""

import json
import re
from decimal import Context, Decimal
from typing import Any

import msgspec

from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import MAX_DEPTH

MAX_DIGITS = 400  # every double fits
EXACT = Context(prec=MAX_DIGITS)
UNSTORABLE = re.compile("[\0\ud800-\udfff]")
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"


def exact_number(text: str) -> Decimal | int:
    """One value for each number however it is spelled, so that 1.0 and 1 are the same content."""
    _, _, exponent = text.lower().partition("e")
    if len(text) > MAX_DIGITS or (exponent and abs(int(exponent)) > MAX_DIGITS):
        raise Rejected(f"a number has more than {MAX_DIGITS} digits")
    number = Decimal(text).normalize(EXACT)
    return int(number) if number == number.to_integral_value() else number


def _refuse_constant(name: str) -> None:
    raise Rejected(f"not valid JSON: {name} is not a number")


# Unlike msgspec, the standard parser reads half an emoji, which costs a character and should not cost the event.
_parse = json.JSONDecoder(parse_float=exact_number, parse_constant=_refuse_constant).decode
encode_json = msgspec.json.Encoder(decimal_format="number", order="sorted").encode


def parse_json(raw: bytes | str) -> Any:
    """Any JSON value. Its strings may still need `scrub`."""
    try:
        return _parse(raw if isinstance(raw, str) else raw.decode())
    except RecursionError:
        raise Rejected(f"the JSON is {TOO_DEEP}") from None
    except UnicodeDecodeError as error:
        raise Rejected(f"not valid JSON: byte {error.start} is not UTF-8") from None
    except ValueError as error:
        raise Rejected(f"not valid JSON: {error}") from None


def scrub(value: Any) -> Any:
    """Replaces NUL and lone surrogates with U+FFFD, at any depth."""
    if isinstance(value, str):
        return UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, list):
        return [scrub(item) for item in value]
    if isinstance(value, dict):
        return {scrub(key): scrub(item) for key, item in value.items()}
    return value


def check_depth(value: Any, field: str) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item.values() if isinstance(item, dict) else item for item in level if type(item) in (dict, list)]
        if not containers:
            return
        level = [item for container in containers for item in container]
    raise Rejected(f"`{field}` is {TOO_DEEP}")
