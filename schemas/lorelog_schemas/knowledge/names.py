"""When two names mean one entity, and when a text is about it."""

import re
from collections.abc import Set
from unicodedata import normalize

LONGEST_NAME = 512
_GAPS = re.compile(r"[\s_]+")
_ARTICLE = re.compile(r"^(an?|the) (?=..)")
_FILLERS = frozenset({"a", "an", "and", "are", "for", "in", "is", "my", "of", "on", "or", "the", "to", "what"})


def plain(text: str) -> str:
    """Without differences of case, width and spacing."""
    return _GAPS.sub(" ", normalize("NFKC", text).casefold()).strip()


def entity_key(name: str) -> str:
    return _ARTICLE.sub("", plain(name[:LONGEST_NAME]))


def keywords(text: str) -> set[str]:
    folded = plain(text)
    found = {word for word in re.findall("[a-z0-9]+", folded) if word not in _FILLERS}
    for run in re.findall("[\u3400-\u9fff]+", folded):
        found.update(map(str.__add__, run, run[1:]) if len(run) > 1 else run)
    return found


def is_mentioned(name: str, asked: Set[str]) -> bool:
    """Whether a text with these keywords holds half of the name, and all of its numbers."""
    own = keywords(name[:LONGEST_NAME])
    missing = own - asked
    return bool(own) and 2 * len(missing) <= len(own) and all(word.isalpha() for word in missing)
