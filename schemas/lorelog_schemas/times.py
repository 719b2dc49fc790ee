"""Reading points in time."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal

from lorelog_schemas.errors import Rejected

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FIRST_MILLISECOND = 10**11  # as seconds this is the year 5138, and as milliseconds 1973
_EPOCH_TEXT = re.compile(r"[0-9]{9,16}(\.[0-9]{1,9})?")  # eight digits are an ISO date


def parse_time(value: object, field: str) -> datetime:
    """ISO 8601, or epoch seconds or milliseconds. The result is naive if the text has no offset."""
    with suppress(ValueError, ArithmeticError):
        if isinstance(value, datetime):
            return value
        if isinstance(value, str):
            if not _EPOCH_TEXT.fullmatch(value):
                return datetime.fromisoformat(value.upper())  # RFC 3339 allows a small z.
            value = Decimal(value)
        if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
            return EPOCH + timedelta(microseconds=round(value * (1000 if value >= _FIRST_MILLISECOND else 10**6)))
    raise Rejected(f"`{field}` must be ISO 8601 (2026-03-18T10:05:00+08:00), or epoch seconds or milliseconds")


def to_utc(moment: datetime, zone: tzinfo, field: str) -> datetime:
    """Reads a naive time in the zone. A local time that occurs twice is the first of the two."""
    try:
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except OverflowError:
        raise Rejected(f"`{field}` is out of range") from None
