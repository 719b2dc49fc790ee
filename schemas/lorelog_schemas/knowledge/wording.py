"""One line for a preference, a fact or a habit. It holds users' text as it is, so a prompt must fence it."""

from lorelog_schemas.api.knowledge import Fact, Habit, Preference
from lorelog_schemas.jsontext import encode_json

_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def describe(item: Preference | Fact | Habit, chinese: bool) -> str:
    if isinstance(item, Habit):
        return _chinese_habit(item) if chinese else _english_habit(item)
    if isinstance(item, Fact):
        return f"{item.subject} {item.predicate} {as_text(item.object)}"
    if item.value is None:
        return f"{item.category}{'：避免 ' if chinese else ': avoids '}{as_text(item.avoids)}"
    return f"{item.category}{'：' if chinese else ': '}{as_text(item.value)}"


def as_text(value: object) -> str:
    return value if isinstance(value, str) else encode_json(value).decode()


def _english_habit(habit: Habit) -> str:
    parts = [f"usually does {habit.action_type}"]
    if habit.within_seconds is not None:
        hours = habit.within_seconds // 3600
        span = {1: "an hour", 24: "a day"}.get(hours, f"{hours} hours")
        parts.append(f"within {span} of {habit.after_action}")
    if habit.weekday is not None:
        parts.append(f"on {_DAYS[habit.weekday - 1]}")
    if habit.from_hour is not None:
        parts.append(f"between {habit.from_hour:02}:00 and {habit.before_hour:02}:00")
    return f"{' '.join(parts)} ({habit.support} of {habit.occasions} days)"


def _chinese_habit(habit: Habit) -> str:
    when = ""
    if habit.within_seconds is not None:
        when += f" {habit.after_action} 之后 {habit.within_seconds // 3600} 小时内"
    if habit.weekday is not None:
        when += f"周{'一二三四五六日'[habit.weekday - 1]}"
    if habit.from_hour is not None:
        when += f" {habit.from_hour:02}:00 至 {habit.before_hour:02}:00 "
    return f"通常在{when}进行 {habit.action_type}（{habit.occasions} 天中有 {habit.support} 天）"
