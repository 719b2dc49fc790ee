"""Dates as spreadsheets spell them. One that can be read in two ways is never guessed."""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Literal

from lorelog_schemas.errors import Halt, Rejected
from lorelog_schemas.times import parse_time

Dates = Literal["dmy", "mdy", "ymd", "serial"]

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:size]: n for n, name in enumerate(_MONTHS.split(), 1) for size in (3, 4, 9)}
_SPELLED = re.compile(
    r"(?P<a>\d{1,4}|[a-z]{3,9})[-/.年 ] ?(?P<b>\d{1,2}|[a-z]{3,9})[-/.月 ,] ?(?P<c>\d{1,4})日?"
    r"(?:[ t,]*(?P<before>上午|下午)? ?(?<!\d)(?P<hour>\d{1,2})[:时](?P<minute>\d\d)分?"
    r"(?::?(?P<second>\d\d(?:\.\d{1,9})?)秒?)? ?(?P<after>am|pm)? ?(?P<offset>z|utc|gmt|[+-]\d\d(?::?\d\d)?)?)?",
    re.ASCII,
)
_COMPACT = re.compile(r"((?:19|20)\d{6})(\d{4}(?:\d\d)?)", re.ASCII)  # As milliseconds these would be in 1976, or 2600.
_SERIAL = re.compile(r"\d{5}(?:[.,]\d{1,20})?", re.ASCII)
_DAY_ZERO = datetime.fromisoformat("1899-12-30")


def read_date(cell: str, dates: Dates | None) -> datetime:
    """Raises `Halt` if only `--dates` can decide."""
    if cell[4:5] == "-":
        try:
            return datetime.fromisoformat(cell)
        except ValueError:
            pass
    text = " ".join(unicodedata.normalize("NFKC", cell).lower().split())
    with suppress(ValueError, Rejected):
        if spelled := _SPELLED.fullmatch(text):
            return datetime.fromisoformat(_day(cell, spelled["a"], spelled["b"], spelled["c"], dates) + _clock(spelled))
        if compact := _COMPACT.fullmatch(text):
            return datetime.fromisoformat("T".join(compact.groups()))
        if not _SERIAL.fullmatch(text):
            return parse_time(text.upper(), "timestamp")
        if dates != "serial":
            raise Halt(f"`{cell}` may be a spreadsheet's count of days. If it is, add --dates serial.")
        return _DAY_ZERO + timedelta(seconds=round(Decimal(text.replace(",", ".")) * 86400))
    order = f" in the order {dates}" if dates in ("dmy", "mdy") else ""
    raise Rejected(f"`timestamp`: `{cell[:60]}` is not a date{order}. Write it like 2026-03-18 10:05:00.")


def _day(cell: str, a: str, b: str, c: str, dates: Dates | None) -> str:
    orders = {"ymd": (a, b, c), "dmy": (c, b, a), "mdy": (c, a, b)}
    if (len(a) == 4 and a.isdigit()) or "年" in cell:
        dates = "ymd"
    elif a.isalpha():
        dates = "mdy"
    elif b.isalpha() and len(c) == 4:
        dates = "dmy"
    readings = {order: day for order, parts in orders.items() if (day := _iso_day(*parts))}
    if dates in orders:
        readings = {order: day for order, day in readings.items() if order == dates}
    if not readings:
        raise ValueError(cell)
    if len(set(readings.values())) > 1:
        choices = " or ".join(f"--dates {order} ({day})" for order, day in readings.items())
        raise Halt(f"the date `{cell}` can be read in more than one way. Add {choices}.")
    return next(iter(readings.values()))


def _iso_day(year: str, month: str, day: str) -> str | None:
    if len(year) not in (2, 4) or len(day) > 2:
        return None
    try:
        century = 0 if len(year) == 4 else 2000 if int(year) < 70 else 1900
        text = f"{century + int(year):04}-{_MONTH_NUMBERS.get(month) or int(month):02}-{int(day):02}"
        datetime.fromisoformat(text)
    except ValueError:
        return None
    return text


def _clock(spelled: re.Match[str]) -> str:
    if spelled["hour"] is None:
        return ""
    hour, offset = int(spelled["hour"]), spelled["offset"] or ""
    if half := spelled["before"] or spelled["after"]:
        afternoon = half in ("pm", "下午")
        if hour > 12 and not afternoon:
            raise ValueError(half)
        hour = hour if hour > 12 else hour % 12 + 12 * afternoon
    return f"T{hour:02}:{spelled['minute']}:{spelled['second'] or '00'}{'Z' if offset.isalpha() else offset}"
