"""When two names mean one entity, and when a text is about it."""

import re
from collections.abc import Set

from lorelog_schemas.terms import bigrams, normalize, runs, stem, words

LONGEST_NAME = 512
_GAPS = re.compile(r"[\s_]+")
_BREAKS = re.compile(r"-|(?<=[a-z])(?=[A-Z][a-z])")  # depends-on, dependsOn
_ARTICLE = re.compile(r"^(an?|the) (?=..)")
_FILLERS = frozenset({"a", "an", "and", "are", "for", "in", "is", "my", "of", "on", "or", "the", "to", "what"})


def plain(text: str) -> str:
    """Without differences of case, width and spacing."""
    return _GAPS.sub(" ", normalize(text).casefold()).strip()


def entity_key(name: str) -> str:
    return _ARTICLE.sub("", plain(name[:LONGEST_NAME]))


def predicate_key(predicate: str) -> str:
    return plain(_BREAKS.sub(" ", predicate))


def keywords(text: str) -> set[str]:
    folded = plain(text)
    found = {stem(word) for word in words(folded) if word not in _FILLERS}
    for run in runs(folded):
        found.update(bigrams(run) if len(run) > 1 else run)
    return found


def is_mentioned(name: str, asked: Set[str]) -> bool:
    """Whether a text with these keywords holds half of the name, and all of its numbers."""
    own = keywords(name[:LONGEST_NAME])
    missing = own - asked
    return bool(own) and 2 * len(missing) <= len(own) and all(word.isalpha() for word in missing)
