"""What in a request may be the id of a target. Only a look-up can tell which of them are."""

import re

from lorelog_schemas.events import MAX_ID_LENGTH
from lorelog_schemas.terms import codes, identifiers, normalize

MOST_SPELLINGS = 48
_QUOTED = re.compile(r'["“「『《`]([^"“”「」『』《》`\n]{1,200})["”」』》`]')
_TOKEN = re.compile(r"#?[A-Za-z0-9]+(?:[-_./:#@]+[A-Za-z0-9]+)*")
_SMALL_NUMBER = re.compile(r"[0-9]{1,2}")
_RECENT = re.compile(r"\b(recent(ly)?|lately|latest|last time|left off)\b|最近|最新|近期|上次|上一次|刚才", re.I)


def possible_targets(request: str) -> list[str]:
    """The likeliest first, each as it is written and then in either case."""
    text = normalize(request)
    tokens = [token for token in _TOKEN.findall(text) if not token.isalpha()]
    named = [*identifiers(text), *_QUOTED.findall(request), *tokens, *codes(text)]
    named = [name for name in named if not _SMALL_NUMBER.fullmatch(name) and len(name) <= MAX_ID_LENGTH]
    spellings = [form for name in named for form in (name, name.removeprefix("#"), name.upper(), name.lower())]
    proper_names = [token for token in _TOKEN.findall(text)[1:] if token.isalpha() and token != token.lower()]
    return list(dict.fromkeys([*spellings, *proper_names]))[:MOST_SPELLINGS]


def is_named(target_id: str, request: str) -> bool:
    """Whether the request holds the id, and not just a longer one that begins or ends alike."""
    whole = rf"(?<![A-Za-z0-9_-]){re.escape(normalize(target_id))}(?![A-Za-z0-9_]|-[A-Za-z0-9])"
    return len(target_id) > 2 and re.search(whole, normalize(request), re.I) is not None


def asks_for_recent(request: str) -> bool:
    return _RECENT.search(request) is not None
