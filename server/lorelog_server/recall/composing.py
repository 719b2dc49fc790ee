"""From what was gathered to the answer: what matters most, what fits, and the reason for each choice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo

import msgspec

from lorelog_schemas.api.knowledge import Confirmation, Fact, Habit, Preference
from lorelog_schemas.api.recall import Reason, Recall, Recalled, RecallRequest, TraceScores
from lorelog_schemas.knowledge.reading import read_facts, read_preferences
from lorelog_schemas.knowledge.settings import KnowledgeSettings
from lorelog_schemas.recall.block import Line, Part, Written, write_block
from lorelog_schemas.recall.language import Language, choose_language
from lorelog_schemas.recall.targets import asks_for_recent
from lorelog_schemas.recall.tokens import estimate_tokens
from lorelog_server.access.grants import Grant
from lorelog_server.recall import lines
from lorelog_server.recall.gathering import Gathered, Memory
from lorelog_server.recall.profiles import Stored
from lorelog_sinks.postgres.traces import Step

# When each part's first line gets its turn, and how much later each next one. A tight budget thus holds the best of
# every part, and what the request names comes before what is true of the user in general.
_TURNS: dict[Part, tuple[float, float]] = {
    "notice": (0, 0),
    "timeline": (1, 1.5),
    "relevant": (2, 2),
    "preference": (3, 1),
    "unconfirmed": (3.5, 1),
    "fact": (3.5, 1.5),
    "profile": (4, 1.5),
    "similar": (5, 1),
    "period": (5, 2),
    "recent": (5, 2),
    "habit": (8, 2),
}
_TODAY_TURN = 7
_FIRST_ATTRIBUTES = ("alias", "name", "department", "rank", "tools")
_MOST_OF_A_PART = 50


@dataclass
class _Entry:
    line: Line
    turn: float
    sources: Sequence[str] = ()
    scores: TraceScores = field(default_factory=TraceScores)
    memory: Memory | None = None
    dropped: Reason | None = None


def compose(
    grant: Grant, request: RecallRequest, stored: Stored, gathered: Gathered, rules: KnowledgeSettings, now: datetime
) -> tuple[Recall, list[Step]]:
    language, zone = request.language or _language(request.query, stored), grant.tenant.zone
    preferences, unsure = read_preferences(stored.preferences, rules, now, grant.user_id)
    standing = read_facts(stored.facts, rules, now, grant.user_id)
    facts = [*gathered.facts.facts]
    facts += [fact for fact in standing.facts if fact.kind == "constraint" and fact not in facts]
    unsure = [*gathered.facts.needs_confirmation, *unsure]
    recent = stored.recent if asks_for_recent(request.query) else []
    memories = [*gathered.memories, *(Memory("recent", action, rank) for rank, action in enumerate(recent))]

    entries = [*_events(memories, zone, language), *_attributes(stored)]
    found = any(entry.memory and not entry.dropped for entry in entries) or any(gathered.facts)
    entries += _knowledge("preference", preferences, zone, language)
    entries += _knowledge("unconfirmed", list(map(_in_question, unsure)), zone, language)
    entries += _knowledge("fact", facts, zone, language)
    entries += _knowledge("habit", stored.habits, zone, language)
    entries.append(_Entry(lines.today_line(now, zone, language), _TODAY_TURN))
    for needed, notice in (request.query and not found, lines.NOTHING_FOUND), (gathered.degraded, lines.DEGRADED):
        entries += [_Entry(Line("notice", notice[language]), 0)] if needed else []

    order = sorted((n for n, entry in enumerate(entries) if not entry.dropped), key=lambda n: entries[n].turn)
    block = write_block([entry.line for entry in entries], order, language, request.max_tokens)
    answer = Recall(
        context=block.context,
        tokens=estimate_tokens(block.context),
        language=language,
        found=found,
        degraded=gathered.degraded,
        items=[_recalled(entry.memory) for n, entry in enumerate(entries) if entry.memory and n in block.written],
        preferences=preferences,
        facts=facts,
        habits=stored.habits,
        needs_confirmation=unsure,
        trace_id=None,
    )
    return answer, [_step(entry, block.written.get(n)) for n, entry in enumerate(entries) if entry.sources]


def _language(query: str, stored: Stored) -> Language:
    remembered = [str(stored.attribute("alias") or ""), *((action.text or "")[:200] for action in stored.recent)]
    return choose_language(query, stored.attribute("language") or stored.attribute("locale"), " ".join(remembered))


def _events(memories: list[Memory], zone: tzinfo, language: Language) -> list[_Entry]:
    """An event of several parts stays in one that goes by time, where a gap would mislead, with its earliest turn."""
    entries = [_event(memory, zone, language) for memory in memories]
    first: dict[str, _Entry] = {}
    for entry in sorted((e for e in entries if not e.dropped), key=lambda e: e.line.part in ("similar", "relevant")):
        if (kept := first.setdefault(entry.sources[-1], entry)) is not entry:
            entry.dropped, kept.turn = "repeated", min(kept.turn, entry.turn)
    return entries


def _event(memory: Memory, zone: tzinfo, language: Language) -> _Entry:
    action, dropped = memory.action, memory.dropped
    line = lines.event_line(memory.kind, action, memory.later, zone, language)
    if dropped is None and action.action_type in ("message", "note") and line.text is None:
        dropped = "recalled_text"
    sources = [cited.event_id for cited in (memory.later, action) if cited]
    return _Entry(line, _turn(memory.kind, memory.rank), sources, memory.scores, memory, dropped)


def _attributes(stored: Stored) -> Iterator[_Entry]:
    places = {name: place for place, name in enumerate(_FIRST_ATTRIBUTES)}
    ordered = sorted(stored.attributes, key=lambda attribute: places.get(attribute.name, len(places)))
    for rank, attribute in enumerate(ordered[:_MOST_OF_A_PART]):
        yield _Entry(lines.attribute_line(attribute), _turn("profile", rank), [attribute.event_id])


def _knowledge(
    part: Part, items: Sequence[Preference | Fact | Habit], zone: tzinfo, language: Language
) -> Iterator[_Entry]:
    for rank, item in enumerate(items[:_MOST_OF_A_PART]):
        line = lines.knowledge_line(part, item, zone, language)
        yield _Entry(line, _turn(part, rank), item.sources, TraceScores(score=item.confidence))


def _in_question(confirmation: Confirmation) -> Preference | Fact:
    item = confirmation.preference or confirmation.fact
    assert item is not None
    return item


def _turn(part: Part, rank: int) -> float:
    first, pace = _TURNS[part]
    return first + rank * pace


def _recalled(memory: Memory) -> Recalled:
    return Recalled(**msgspec.structs.asdict(memory.action), kind=memory.kind, score=memory.scores.score)


def _step(entry: _Entry, written: Written | None) -> Step:
    reason: Reason = entry.dropped or ("over_budget" if written is None else "kept" if written.whole else "shortened")
    scores = msgspec.structs.asdict(entry.scores)
    tokens = 0 if written is None else written.tokens
    return Step(kind=entry.line.part, sources=list(entry.sources), reason=reason, tokens=tokens, **scores)
