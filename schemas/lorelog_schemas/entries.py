"""A memory's entry in the keyword index: all that ranking needs to know of it, packed, and without its text."""

import struct
from collections import Counter
from datetime import UTC, datetime, timedelta
from hashlib import blake2b
from typing import NamedTuple

from lorelog_schemas.events import Event
from lorelog_schemas.searchable import keyword_text, speaker
from lorelog_schemas.terms import index_terms, normalize, target_term

# Each is a little-endian 64-bit number. Names are hashed, and 0 stands for none.
FACTS = ("seq", "time", "scope", "action_type", "conversation", "speaker", "length", "terms")
TERM_BYTES = 5  # a hash of 38 bits, above two that count the term's occurrences from 1 to 4
COUNT_BITS = 2

_pack_facts = struct.Struct(f"<{len(FACTS)}q").pack
_MOST = 1 << COUNT_BITS
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Entry(NamedTuple):
    """Both parts of several entries may be joined end to end."""

    facts: bytes
    terms: bytes


def make_entry(seq: int, event: Event) -> Entry:
    terms = index_terms(keyword_text(event))
    counts = Counter(terms)
    if event.target_id is not None:
        counts[target_term(event.target_id)] = 1
    packed = b"".join(
        [
            (term_hash(term) << COUNT_BITS | min(count, _MOST) - 1).to_bytes(TERM_BYTES, "little")
            for term, count in counts.items()
        ]
    )
    names = event.scope, event.action_type, _conversation(event), normalize(speaker(event)).casefold()
    return Entry(
        _pack_facts(seq, microseconds(event.timestamp), *map(name_hash, names), len(terms), len(counts)), packed
    )


def term_hash(term: str) -> int:
    return int.from_bytes(blake2b(term.encode(errors="replace"), digest_size=TERM_BYTES).digest()) >> COUNT_BITS


def name_hash(name: str) -> int:
    return int.from_bytes(blake2b(name.encode(errors="replace"), digest_size=8).digest(), signed=True) if name else 0


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def _conversation(event: Event) -> str:
    """Messages without a session are taken a day at a time."""
    if event.action_type != "message":
        return ""
    return event.session_id or f"\0{event.timestamp.astimezone(UTC).date()}"
