"""Calendar periods, as the keys of grouped answers."""

from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

UNITS = ("day", "week", "month", "quarter", "year")
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


class CalendarPeriod(NamedTuple):
    key: str
    since: datetime
    until: datetime


def calendar_period(unit: str, first: date, zone: tzinfo) -> CalendarPeriod:
    """The period that begins on that day. Weeks are those of ISO 8601."""
    if unit in _MONTHS:
        year, month = divmod(first.year * 12 + first.month - 1 + _MONTHS[unit], 12)
        following = date(year, month + 1, 1)
    else:
        following = first + timedelta(days=7 if unit == "week" else 1)
    quarter = f"%Y-Q{(first.month + 2) // 3}"
    pattern = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "quarter": quarter, "year": "%Y"}[unit]
    since, until = (datetime.combine(day, time(), zone).astimezone(UTC) for day in (first, following))
    return CalendarPeriod(first.strftime(pattern), since, until)
