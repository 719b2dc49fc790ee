"""Finding habits in the times of one person's actions in one scope.

A day has one vote, so that a burst of clicks is not taken for many occasions. A pattern is a habit only if chance
would rarely give it to someone who works five days of eight hours: to keep office hours is no habit.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta, tzinfo
from itertools import permutations
from math import comb, inf
from typing import Any, NamedTuple

from lorelog_schemas.api.knowledge import Habit
from lorelog_schemas.times import EPOCH

SAMPLE = 1000  # the newest actions of each type. Listings take a shorter sample for whole: rebuild all to raise it.
FEWEST_DAYS = 5
_HOUR = 3600 * 10**6  # Moments are microseconds since 1970.
_DAY = 24 * _HOUR
_HORIZON = 182 * _DAY  # before the newest action of a type
_RISK = 0.004  # of a false habit of time, and again of a false follow-up, however many patterns are tried
_WORKDAYS, _WORK_HOURS = 5, 8
_SPANS = (1, 6, 24)  # hours within which an action may follow
_MOST_TYPES, _MOST_PAIRED = 50, 20
_CITED = 5


class Found(NamedTuple):
    habit: Habit  # without its sources
    evidence: list[tuple[str, int]]  # action type, moment


class _Day(NamedTuple):
    """The action that stands for a day."""

    moment: int
    weekday: int
    hour: int


def to_time(moment: int) -> datetime:
    return EPOCH + timedelta(microseconds=moment)


def mine(scope: str, samples: Mapping[str, Sequence[int]], zone: tzinfo) -> list[Found]:
    """Each sample is the rising moments of one action type."""
    days = {kind: _days(moments, zone) for kind, moments in samples.items() if len(moments) >= FEWEST_DAYS}
    kinds = sorted((kind for kind in days if len(days[kind]) >= FEWEST_DAYS), key=lambda k: (-len(days[k]), k))
    timed, pairs = kinds[:_MOST_TYPES], list(permutations(kinds[:_MOST_PAIRED], 2))
    found = [habit for kind in timed for habit in _of_time(scope, kind, days[kind], _RISK / len(timed))]
    for first, then in pairs:
        found += _follow_up(scope, first, then, days[first], samples[then], _RISK / len(pairs))
    return found


def _days(moments: Sequence[int], zone: tzinfo) -> list[_Day]:
    by_date: dict[int, list[_Day]] = {}
    for moment in moments[bisect_left(moments, moments[-1] - _HORIZON) :]:
        local = datetime.fromtimestamp(moment // 10**6, zone)
        by_date.setdefault(local.toordinal(), []).append(_Day(moment, local.isoweekday(), local.hour))
    # The first or the middle one of many would always be early, or at noon.
    return [actions[(date * 2654435761 >> 16) % len(actions)] for date, actions in by_date.items()]


def _of_time(scope: str, kind: str, days: list[_Day], risk: float) -> Iterator[Found]:
    """The risk is shared by three tests, and within each by the places that an office week has for the pattern."""
    total, weekly = len(days), False
    for weekday, count in sorted(Counter(day.weekday for day in days).items()):
        if count < max(FEWEST_DAYS, 0.35 * total):
            continue
        kept = [day for day in days if day.weekday == weekday]
        close = len(_busiest(kept, 3)[1])
        by_day = _chance(count, total, 1 / _WORKDAYS) * _WORKDAYS
        by_hours = _chance(close, total, 3 / (_WORKDAYS * _WORK_HOURS)) * _WORKDAYS * (_WORK_HOURS - 2)
        if min(by_day, by_hours) < risk / 3:
            weekly = True
            yield _timed(scope, kind, kept, total, "weekly", weekday=weekday, **_usual_hours(kept))
    for width in () if weekly else (2, 4):
        kept = _busiest(days, width)[1]
        share, places = width / _WORK_HOURS, _WORK_HOURS - width + 1
        if len(kept) >= (0.5 + share / 1.5) * total and _chance(len(kept), total, share) * places < risk / 6:
            yield _timed(scope, kind, kept, total, "daily", **_usual_hours(kept))
            return


def _busiest(days: list[_Day], width: int) -> tuple[int, list[_Day]]:
    """The first of those consecutive hours that hold the most, and what they hold."""
    counts = Counter(day.hour for day in days)
    start = max(sorted(counts), key=lambda first: sum(counts[(first + step) % 24] for step in range(width)))
    return start, [day for day in days if (day.hour - start) % 24 < width]


def _usual_hours(days: list[_Day]) -> dict[str, int]:
    """The fewest hours that hold nine in ten, unless that is most of a working day."""
    for width in range(1, _WORK_HOURS - 1):
        start, kept = _busiest(days, width)
        if len(kept) >= 0.9 * len(days):
            return {"from_hour": start, "before_hour": (start + width - 1) % 24 + 1}
    return {}


def _timed(scope: str, action_type: str, kept: list[_Day], total: int, kind: str, **when: int) -> Found:
    evidence = [(action_type, day.moment) for day in kept[-_CITED:]]
    return _found(evidence, len(kept), total, kind=kind, scope=scope, action_type=action_type, **when)


def _follow_up(scope: str, first: str, then: str, days: list[_Day], later: Sequence[int], risk: float) -> list[Found]:
    if len(later) == SAMPLE:
        days = [day for day in days if day.moment > later[0]]
    gaps = [_gaps(later, day.moment) for day in days]
    reached = sum(after <= _DAY for _, after in gaps)
    for hours in _SPANS:
        span = hours * _HOUR
        kept = [(day.moment, after) for day, (_, after) in zip(days, gaps, strict=True) if after <= span]
        if len(kept) < max(FEWEST_DAYS, 0.6 * len(days), 0.8 * reached):
            continue
        if _chance_of_following(days, gaps, later, span) * 2 * len(_SPANS) < risk:
            evidence = [end for at, gap in kept[-_CITED:] for end in ((first, at), (then, at + int(gap)))]
            names = {"scope": scope, "action_type": then, "after_action": first}
            return [_found(evidence, len(kept), len(days), kind="follow_up", within_seconds=hours * 3600, **names)]
    return []


def _chance_of_following(days: list[_Day], gaps: list[tuple[float, float]], later: Sequence[int], span: int) -> float:
    """The lesser of two. Each compares with the time before, because two actions may just share a sitting."""
    ahead = sum(after < before and after <= span for before, after in gaps)
    behind = sum(before <= after and before <= span for before, after in gaps)
    if ahead <= 2 * behind:
        return 1
    # How often it comes anyway: before the first action, or at that time on nearby working days. Few days stand
    # behind these shares, so each sign of a shared sitting counts twice.
    shifts = (-3, -2, -1, 1, 2, 3)
    others = [day.moment + by * _DAY for day in days for by in shifts if (day.weekday + by - 1) % 7 < _WORKDAYS]
    anyway = max(
        (sum((before <= span) + (before <= _HOUR) for before, _ in gaps) + 1) / (len(gaps) + 2),
        (sum(_gaps(later, moment)[1] <= span for moment in others) + 1) / (len(others) + 2),
    )
    followed = sum(after <= span for _, after in gaps)
    return min(_chance(ahead, ahead + behind, 0.5), _chance(followed, len(days), min(anyway, 1)))


def _gaps(moments: Sequence[int], moment: int) -> tuple[float, float]:
    """To the nearest before, and to the nearest after."""
    place = bisect_right(moments, moment)
    return moment - moments[place - 1] if place else inf, moments[place] - moment if place < len(moments) else inf


def _chance(hits: int, tries: int, share: float) -> float:
    """Of at least that many hits."""
    return sum(comb(tries, count) * share**count * (1 - share) ** (tries - count) for count in range(hits, tries + 1))


def _found(evidence: list[tuple[str, int]], support: int, occasions: int, **fields: Any) -> Found:
    fields |= {"support": support, "occasions": occasions, "confidence": round(support / occasions, 3)}
    return Found(Habit(last_seen=to_time(evidence[-1][1]), sources=[], **fields), evidence)
