"""Finding facts by their words, and following them from an entity to its neighbours."""

from collections.abc import Iterable, Set

from lorelog_schemas.api.knowledge import Fact
from lorelog_schemas.knowledge.names import LONGEST_NAME, entity_key, is_mentioned, keywords
from lorelog_schemas.knowledge.wording import as_text

_SEARCHED = 2000  # characters of an object


def entities(fact: Fact) -> set[str]:
    return {entity_key(name) for name in _names(fact)}


def fact_keywords(fact: Fact) -> set[str]:
    return keywords(f"{fact.subject} {fact.predicate} {as_text(fact.object)[:_SEARCHED]}")


def mentioned(fact: Fact, asked: Set[str]) -> bool:
    return any(is_mentioned(name, asked) for name in _names(fact))


def around(facts: Iterable[Fact], entity: str, depth: int) -> list[Fact]:
    """Those at most `depth` steps from the entity, in either direction."""
    ends = [(fact, entities(fact)) for fact in facts]
    reached = {entity_key(entity)}
    for _ in range(depth - 1):
        reached = reached.union(*(names for _, names in ends if names & reached))
    return [fact for fact, names in ends if names & reached]


def _names(fact: Fact) -> list[str]:
    named = isinstance(fact.object, str) and len(fact.object) <= LONGEST_NAME
    return [fact.subject, fact.object] if named else [fact.subject]
