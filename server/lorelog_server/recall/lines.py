"""How each kind of memory reads in the prompt block: when, its source, and what."""

from datetime import datetime, tzinfo
from itertools import islice

from lorelog_schemas.api.actions import Action
from lorelog_schemas.api.documents import DOCUMENT_PREFIX
from lorelog_schemas.api.knowledge import Fact, Habit, Preference
from lorelog_schemas.knowledge.wording import as_text, describe
from lorelog_schemas.recall.block import Line, Part, brief, without_recalled, word
from lorelog_schemas.recall.language import Language
from lorelog_sinks.postgres.profiles import Attribute

UNSURE = {"en": "[needs confirmation]", "zh": "[需要确认]"}
NOTHING_FOUND = {"en": "No stored record matches the request.", "zh": "没有找到与请求相关的记录。"}
DEGRADED = {"en": "The search was incomplete, so more may be stored.", "zh": "本次检索不完整，可能还有其他记录。"}
_LATER = {"en": "({} since {:%Y-%m-%d})", "zh": "（{1:%Y-%m-%d} 起为 {0}）"}
_MOST_DETAILS = 8
_SPEAKER = ("role", "speaker")


def today_line(now: datetime, zone: tzinfo, language: Language) -> Line:
    today = f"{now.astimezone(zone):%Y-%m-%d}"
    return Line("notice", f"今天是 {today}（{zone}）。" if language == "zh" else f"Today is {today} ({zone}).")


def event_line(part: Part, action: Action, later: Action | None, zone: tzinfo, language: Language) -> Line:
    cited = f"{action.timestamp.astimezone(zone):%Y-%m-%d %H:%M} [{word(action.event_id)}]"
    text = None if action.text is None else without_recalled(action.text).strip() or None
    if action.action_type == "note" and (action.target_id or "").startswith(DOCUMENT_PREFIX):
        return Line(part, f"{cited} {_place_in_document(action, language)}", text)
    labels = [word(label) for label in (action.action_type, action.target_id, action.status) if label is not None]
    if action.amount is not None:
        labels += filter(None, (str(action.amount), action.currency))
    if later is not None and later.status is not None:
        labels.append(_LATER[language].format(word(later.status), later.timestamp.astimezone(zone)))
    # Who spoke decides whose claim it is, so that is never cut.
    labels += [_pair(name, action.metadata[name]) for name in _SPEAKER if name in action.metadata]
    # A leading underscore marks what a program keeps for itself.
    others = (_pair(name, value) for name, value in action.metadata.items() if name not in _SPEAKER and name[:1] != "_")
    return Line(part, " ".join([cited, *labels]), text, tuple(islice(others, _MOST_DETAILS)))


def attribute_line(attribute: Attribute) -> Line:
    values = attribute.value if isinstance(attribute.value, list) else [attribute.value]
    return Line("profile", f"{word(attribute.name)}:", ", ".join(map(as_text, values)))


def knowledge_line(part: Part, item: Preference | Fact | Habit, zone: tzinfo, language: Language) -> Line:
    day = (item.last_seen if isinstance(item, Habit) else item.valid_from).astimezone(zone)
    head = [UNSURE[language]] if part == "unconfirmed" else []
    head += [f"{day:%Y-%m-%d}", *(f"[{word(source)}]" for source in item.sources[-1:])]
    return Line(part, " ".join(head), describe(item, language == "zh"))


def _place_in_document(action: Action, language: Language) -> str:
    place = [brief(action.metadata.get("filename", action.target_id))]
    if type(page := action.metadata.get("page")) is int:
        place.append(f"第{page}页" if language == "zh" else f"page {page}")
    if (section := action.metadata.get("section")) is not None:
        place.append(f"§{brief(section)}")
    return " ".join(place)


def _pair(name: str, value: object) -> str:
    return f"{word(name)}={brief(value)}"
