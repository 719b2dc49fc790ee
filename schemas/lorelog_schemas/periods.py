"""The days, months and other periods that a question names, in English or Chinese."""

import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from lorelog_schemas.terms import normalize

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH = "(?P<m>" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS) + r"|sept)\b\.?"
_YEAR = r"(?P<y>(?:19|20)[0-9]{2})"
_DAY = r"(?P<d>[0-9]{1,2})(?:st|nd|rd|th)?"
_NUMBER = "[0-9]{1,2}|[一二三]?十[一二三四五六七八九]?|[一二两三四五六七八九]"
_CHINESE_YEAR = f"(?:{_YEAR} ?年|(?P<ry>[今去前])年)"
_BEFORE, _AFTER = r"(?<![a-z0-9_/-])", r"(?![a-z0-9_/-])"  # so that no part of an id is taken for a date
_DIGITS = dict(zip("一二三四五六七八九两", [*range(1, 10), 2], strict=True))
_MONTHS_IN = {"month": 1, "月": 1, "quarter": 3, "季度": 3, "year": 12, "年": 12}
_DAYS_IN = {"day": 1, "天": 1, "week": 7, "周": 7, "星期": 7}
_STEPS_BACK = {"this": 0, "本": 0, "这": 0, "今": 0, "last": 1, "上": 1, "去": 1, "昨": 1, "上上": 2, "前": 2}
_HINT = re.compile(r"[0-9年月周天季期]|day|week|month|quarter|year|" + "|".join(name[:3] for name in _MONTHS))
_MOST_PERIODS = 16

Days = tuple[date, date]
Mention = tuple[dict[str, str], Callable[[dict[str, str], date], Days]]  # its parts, and what reads them


class Period(NamedTuple):
    since: datetime
    until: datetime  # exclusive
    yearly: bool = False  # No year was named. This is the latest that has begun, but an earlier one may be meant.


def named_periods(text: str, now: datetime) -> list[Period]:
    """`now` is in the zone that the asker means."""
    periods = []
    for found, read in _mentions(text)[0]:
        try:
            days = read(found, now.date())
        except (ValueError, OverflowError):
            continue  # such as 30 February
        since, until = (datetime.combine(day, time(), now.tzinfo) for day in days)
        periods.append(Period(since, until, read is _calendar and not (found.get("y") or found.get("ry"))))
    return list(dict.fromkeys(periods))[:_MOST_PERIODS]


def without_periods(text: str) -> str:
    """The rest of the text, normalized and in lower case."""
    return _mentions(text)[1]


def _mentions(text: str) -> tuple[list[Mention], str]:
    """Longer forms come first, and use up their words."""
    text = normalize(text).casefold()
    mentions: list[Mention] = []
    for pattern, read in _FORMS if _HINT.search(text) else ():
        if matches := list(pattern.finditer(text)):
            mentions += [({name: part for name, part in match.groupdict().items() if part}, read) for match in matches]
            text = pattern.sub("|", text)
    return mentions, text


def _calendar(found: dict[str, str], today: date) -> Days:
    year = int(found["y"]) if "y" in found else today.year - _STEPS_BACK.get(found.get("ry", ""), 0)
    days = _in_year(found, year)
    return _in_year(found, year - 1) if days[0] > today and not found.keys() & {"y", "ry"} else days


def _in_year(found: dict[str, str], year: int) -> Days:
    if "q" in found:
        return _months(date(year, _number(found["q"]) * 3 - 2, 1), 0, 3)
    if "m" not in found:
        return _months(date(year, 1, 1), 0, 12)
    first = date(year, _number(found["m"]), _number(found.get("d", "1")))
    return (first, first + timedelta(1)) if "d" in found else _months(first, 0, 1)


def _relative(found: dict[str, str], today: date) -> Days:
    unit, back = found.get("unit", "day"), 1 if "yester" in found else _STEPS_BACK[found.get("step", "this")]
    if months := _MONTHS_IN.get(unit):
        return _months(today, -((today.month - 1) % months) - back * months, months)
    days = _DAYS_IN[unit]
    first = today - timedelta(today.weekday() % days + back * days)
    return first, first + timedelta(days)


def _recent(found: dict[str, str], today: date) -> Days:
    days = _DAYS_IN.get(found["unit"]) or _MONTHS_IN[found["unit"]] * 365 / 12
    return today - timedelta(round(_number(found["n"]) * days)), today + timedelta(1)


def _months(day: date, shift: int, count: int) -> Days:
    start = day.year * 12 + day.month - 1 + shift
    return date(start // 12, start % 12 + 1, 1), date((start + count) // 12, (start + count) % 12 + 1, 1)


def _number(word: str) -> int:
    if word.isdigit():
        return int(word)
    if word.isascii():
        return [name[:3] for name in _MONTHS].index(word[:3]) + 1
    tens, ten, ones = word.rpartition("十")
    return (_DIGITS.get(tens, 1) * 10 if ten else 0) + _DIGITS.get(ones, 0)


_FORMS = [
    (re.compile(pattern), read)
    for pattern, read in (
        (rf"{_BEFORE}{_YEAR}[-/.](?P<m>0?[1-9]|1[0-2])(?:[-/.](?P<d>[0-9]{{1,2}}))?{_AFTER}", _calendar),
        (f"{_CHINESE_YEAR}?的? ?(?<![0-9])(?P<m>{_NUMBER}) ?月(?: ?(?P<d>{_NUMBER}) ?[日号])?", _calendar),
        (f"{_CHINESE_YEAR}?的?第?(?<![上这近去])(?P<q>[一二三四1-4])季度", _calendar),
        (rf"{_BEFORE}{_DAY}(?: of)? {_MONTH}(?:,? ?{_YEAR}{_AFTER})?", _calendar),
        (rf"{_BEFORE}{_MONTH} {_DAY}{_AFTER}(?:,? ?{_YEAR}{_AFTER})?", _calendar),
        (rf"{_BEFORE}{_MONTH}(?: of|,)? ?{_YEAR}{_AFTER}", _calendar),
        (rf"\b(?:in|during|of|last|this|early|late|mid)[ -]{_MONTH}", _calendar),
        (rf"{_BEFORE}q(?P<q>[1-4])(?:(?: of)? {_YEAR})?{_AFTER}", _calendar),
        (_CHINESE_YEAR, _calendar),
        (rf"\b(?:in|during|of) {_YEAR}{_AFTER}", _calendar),
        (r"\b(?:last|past) (?P<n>[0-9]{1,3}) (?P<unit>day|week|month|year)s?\b", _recent),
        (f"(?:近|过去)的? ?(?P<n>[0-9]{{3}}|{_NUMBER}) ?个?(?P<unit>天|周|星期|月|年)", _recent),
        (r"(?<!the )\b(?P<step>this|last) (?P<unit>week|month|quarter|year)\b", _relative),
        (r"\b(?:today|(?P<yester>yester)day)\b", _relative),
        ("(?P<step>上上|[上本这])一?个?(?P<unit>周|星期|月|季度)", _relative),
        ("(?P<step>[今昨前])(?P<unit>天)", _relative),
    )
]
