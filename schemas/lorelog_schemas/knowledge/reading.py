"""The reading rule: what may be stated as known, and what the user should be asked first."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from msgspec.structs import replace

from lorelog_schemas.api.knowledge import Call, Confirmation, Fact, Preference, Version
from lorelog_schemas.knowledge.fold import Belief
from lorelog_schemas.knowledge.settings import KnowledgeSettings
from lorelog_schemas.knowledge.versions import current, doubted


class Reading(NamedTuple):
    preferences: list[Preference]
    needs_confirmation: list[Confirmation]


class FactReading(NamedTuple):
    facts: list[Fact]
    needs_confirmation: list[Confirmation]


def is_sure(version: Version, rules: KnowledgeSettings) -> bool:
    return version.confidence > rules.known_confidence


def read_preferences(
    beliefs: Sequence[Belief], rules: KnowledgeSettings, now: datetime, user_id: str | None
) -> Reading:
    best = sorted((v for v in _surest(beliefs, rules, now) if isinstance(v, Preference)), key=lambda v: v.category)
    unsure = [_confirm_preference(version, user_id) for version in best if not is_sure(version, rules)]
    unsure += _doubts(beliefs, rules, now, user_id)
    return Reading([version for version in best if is_sure(version, rules)], unsure)


def read_facts(beliefs: Sequence[Belief], rules: KnowledgeSettings, now: datetime, user_id: str | None) -> FactReading:
    """Keeps the order of the beliefs."""
    best = [version for version in _surest(beliefs, rules, now) if isinstance(version, Fact)]
    unsure = [_confirm_fact(version, user_id) for version in best if not is_sure(version, rules)]
    unsure += _doubts(beliefs, rules, now, user_id)
    return FactReading([version for version in best if is_sure(version, rules)], unsure)


def _surest(beliefs: Iterable[Belief], rules: KnowledgeSettings, now: datetime) -> list[Preference | Fact]:
    """For each topic the most confident valid version of any scope, and of equals the newest."""
    topics: dict[str, list[Preference | Fact]] = {}
    for belief in beliefs:
        if (version := current(belief, now, rules)) is not None:
            topics.setdefault(belief.topic, []).append(version)
    return [max(rivals, key=lambda v: (v.confidence, v.valid_from, v.scope)) for rivals in topics.values()]


def _doubts(
    beliefs: Iterable[Belief], rules: KnowledgeSettings, now: datetime, user_id: str | None
) -> Iterator[Confirmation]:
    for belief in beliefs:
        if (found := doubted(belief, now, rules)) is not None:
            asked = _confirm_fact(found, user_id) if isinstance(found, Fact) else _confirm_preference(found, user_id)
            no = asked.no | {"metadata": asked.no["metadata"] | {"basis": "extracted"}}
            yield replace(asked, contradicts=True, no=no)


def _confirm_preference(version: Preference, user_id: str | None) -> Confirmation:
    avoided = version.value is None
    said = {"category": version.category, "value": version.avoids if avoided else version.value}
    signals = said if avoided else {"category": version.category, "accepted": True}
    about = _about(version, user_id)
    group = "metadata.accepted" if avoided else "metadata.value"
    query = about | {"action_type": "preference_signal", "metadata": signals, "group_by": group}
    return Confirmation(
        preference=version,
        query=Call("POST", "/v1/aggregate", query),
        yes=about | {"action_type": "preference", "metadata": said | {"avoid": True} if avoided else said},
        no=about | {"action_type": "preference", "metadata": said | {"retracted": True}},
    )


def _confirm_fact(version: Fact, user_id: str | None) -> Confirmation:
    said = {"subject": version.subject, "predicate": version.predicate, "object": version.object, "many": version.many}
    about = _about(version, user_id)
    return Confirmation(
        fact=version,
        query=Call("POST", "/v1/search", about | {"query": f"{version.subject} {version.predicate}"}),
        yes=about | {"action_type": "fact", "metadata": said},
        no=about | {"action_type": "fact", "metadata": said | {"retracted": True}},
    )


def _about(version: Version, user_id: str | None) -> dict[str, Any]:
    return {"scope": version.scope} | ({} if user_id is None else {"user_id": user_id})
