"""Generated histories, with a planted habit or none. Each is a list of action types and times."""

from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from lorelog_schemas.knowledge.habits import SAMPLE, mine

ZONE = ZoneInfo("Asia/Shanghai")
START = datetime(2026, 1, 5, tzinfo=ZONE)  # a Monday
_TYPES = ("view", "create", "payment", "comment", "search", "export")
STYLES = ("any_time", "office_hours", "sittings", "around_noon")
PLANTS = ("weekly", "daily", "follow_up")


class Planted(NamedTuple):
    actions: list
    expected: dict  # fields of the habit
    hours: range | None = None  # which its own must overlap


def random_history(rng, style, weeks=None):
    """From 2 to 40 actions a week, of one to six types, of which some are commoner."""
    weeks = weeks or rng.randint(8, 26)
    types = _TYPES[: rng.randint(1, len(_TYPES))]
    weights = [rng.uniform(0.2, 1) for _ in types]
    count, times = int(weeks * 2 * 20 ** rng.random()), []
    while len(times) < count:
        if style == "any_time":
            times.append(START + timedelta(weeks=rng.uniform(0, weeks)))
        elif style == "around_noon":
            times.append(_at(rng.randrange(weeks), rng.randrange(5), rng.gauss(13, 2.5)))
        else:
            first = _office_time(rng, weeks)
            burst = rng.randint(1, 8) if style == "sittings" else 1
            times += [first + timedelta(minutes=rng.uniform(0, 30)) for _ in range(burst)]
    return list(zip(rng.choices(types, weights, k=len(times)), times, strict=True))


def planted_history(rng, plant):
    """A habit of 12 to 26 weeks that is kept 85% of the time, with strays, in a random history."""
    weeks, actions = rng.randint(12, 26), []
    first = rng.randint(9, 14)
    if plant == "weekly":
        day, hours = rng.randrange(7), range(first, first + rng.randint(1, 4))
        times = [_at(week, day, rng.uniform(hours.start, hours.stop)) for week in range(weeks)]
        expected = {"kind": "weekly", "action_type": "review", "weekday": day + 1}
    elif plant == "daily":
        hours = range(first, first + rng.randint(1, 2))
        times = [_at(week, day, rng.uniform(hours.start, hours.stop)) for week in range(weeks) for day in range(5)]
        expected = {"kind": "daily", "action_type": "review"}
    else:
        hours, longest = None, rng.choice((1, 4, 20))
        actions = [("approval", _office_time(rng, weeks)) for _ in range(int(weeks * rng.uniform(1.5, 4)))]
        times = [at + timedelta(hours=rng.uniform(0.05, longest)) for _, at in actions]
        expected = {"kind": "follow_up", "action_type": "mail", "after_action": "approval"}
    kept = [at for at in times if rng.random() < 0.85] + [_office_time(rng, weeks) for _ in range(len(times) // 7)]
    actions += [(expected["action_type"], at) for at in kept]
    return Planted(actions + random_history(rng, rng.choice(STYLES), weeks), expected, hours)


def habits_of(actions, zone=ZONE):
    samples = {}
    for kind, at in actions:
        samples.setdefault(kind, set()).add(int(at.timestamp() * 10**6))
    return [found.habit for found in mine("general", {k: sorted(v)[-SAMPLE:] for k, v in samples.items()}, zone)]


def is_found(planted):
    for habit in habits_of(planted.actions):
        if all(getattr(habit, name) == value for name, value in planted.expected.items()):
            return habit.from_hour is None or bool(set(range(habit.from_hour, habit.before_hour)) & set(planted.hours))
    return False


def _at(week, day, hour):
    return START + timedelta(weeks=week, days=day, hours=hour)


def _office_time(rng, weeks):
    return _at(rng.randrange(weeks), rng.randrange(5), rng.uniform(9, 17))
