"""Whose a dead letter is, when its record could not be read. The ids sought are known only by their hashes."""

import re
from collections.abc import Callable, Collection, Container, Iterator
from functools import cached_property

from lorelog_schemas.hashing import Hasher
from lorelog_schemas.records import Headers
from lorelog_sinks.privacy.journal import Subject

_ESCAPE = re.compile(r'\\(?:u([0-9a-fA-F]{4})|(["\\/bfnrt]))')
_ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
_FIELD = r"""["']%s["']\s{0,40}:\s{0,40}(?:"((?:[^"\\]|\\.){1,4000})"|'([^']{1,512})'|(-?\d{1,512})\b)"""
# `li_na` is no part of `li_nan`, `wechat:li_na` or `li_na@example.com`.
_WHOLE = r"(?<!\w)(?:(?<!\w[-.@:+|])|(?<=user:)|(?<=_id:))(?=(.{%d})(?![-.@:+|]?\w))"
_QUOTES = ('"', "'")


class Letter:
    """A record that names another tenant or user is theirs, whoever else it mentions."""

    def __init__(self, tenant_name: str | None, key: bytes | None, headers: Headers, record: bytes | None) -> None:
        self._tenant_name = tenant_name
        self._key = _text(key)
        self._headers = [(name, _text(value)) for name, value in headers]
        self._record = _text(record)

    def is_of_user(self, hasher: Hasher, tenant: str, subjects: Collection[Subject], tenants: Container[str]) -> bool:
        """`tenants` are the names of all tenants."""
        prefix, slash, _ = self._key.partition("/")
        named = self._tenants or ([prefix] if slash and prefix in tenants else [])
        if named and tenant not in named:
            return False
        labels = [self._key, self._key.removeprefix(f"{tenant}/"), *self._labelled("user")]
        return self._names(subjects, lambda user: hasher.owner(tenant, user), self._users, labels)

    def is_of_tenant(self, hasher: Hasher, subjects: Collection[Subject]) -> bool:
        return self._names(subjects, hasher.owner, self._tenants, self._labelled("tenant"))

    def _names(
        self, subjects: Collection[Subject], hashed: Callable[[str], bytes], declared: list[str], labels: list[str]
    ) -> bool:
        owners = {subject.owner for subject in subjects}
        if declared:
            return any(hashed(name) in owners for name in declared)
        texts = [*self._spellings, self._key, *(part for header in self._headers for part in header)]
        lengths = {subject.length for subject in subjects}
        words = (word for text in texts for length in lengths for word in _words(text, length))
        return any(hashed(name) in owners for names in (labels, words) for name in names)

    def _labelled(self, word: str) -> list[str]:
        return [value for name, value in self._headers if word in name.lower()]

    @cached_property
    def _tenants(self) -> list[str]:
        return [self._tenant_name] if self._tenant_name else self._values("tenant_id")

    @cached_property
    def _users(self) -> list[str]:
        return self._values("user_id")

    @cached_property
    def _spellings(self) -> list[str]:
        """JSON may have been encoded twice."""
        once = _unescape(self._record)
        return list(dict.fromkeys((self._record, once, _unescape(once))))

    def _values(self, field: str) -> list[str]:
        for text in self._spellings:
            if found := re.findall(_FIELD % field, text):
                return [_unescape(quoted) or single or number for quoted, single, number in found]
        return []


def _text(raw: bytes | None) -> str:
    """Without its NULs, an ASCII id in UTF-16 reads as usual."""
    return (raw or b"").decode(errors="replace").replace("\0\0", " ").replace("\0", "")


def _unescape(text: str) -> str:
    plain = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else _ESCAPED.get(found[2], found[2]), text)
    return plain.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")  # Joins surrogate pairs.


def _words(text: str, length: int) -> Iterator[str]:
    """The pieces of this length that could be an id. A short one is too likely to be something else."""
    for found in re.finditer(_WHOLE % length, text, re.ASCII | re.DOTALL):
        word, (start, end) = found[1], found.span(1)
        before, after = text[start - 1 : start], text[end : end + 1]
        if word.isdigit() and length < 7:
            continue
        quoted = before in _QUOTES and after in _QUOTES
        if quoted or (length >= 4 and not _runs_on(before + word[0]) and not _runs_on(word[-1] + after)):
            yield word


def _runs_on(pair: str) -> bool:
    """Whether two characters are of one word in a script other than ASCII."""
    return len(pair) == 2 and all(letter.isalnum() and not letter.isascii() for letter in pair)
