"""One person's keyword index in memory. A corpus never changes, so any thread may read it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lorelog_schemas.entries import COUNT_BITS, FACTS, TERM_BYTES, Entry
from lorelog_schemas.errors import Rejected
from lorelog_sinks.postgres.embedding_queue import Work
from lorelog_sinks.postgres.search import Seqs
from lorelog_sinks.vectors.interface import Key

Numbers = NDArray[np.int64]
Mask = NDArray[np.bool_]
Scores = NDArray[np.float64]
Postings = NDArray[np.uint64]  # sorted; from the top bit down: a term's hash, its count, and a memory's position

_POSITION_BITS = 64 - 8 * TERM_BYTES
_TERM_SHIFT = _POSITION_BITS + COUNT_BITS
_SEQ_BITS = 40
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SMALL = 1 << 16


class Facts(NamedTuple):
    """A column for each fact, and a row for each memory."""

    number: Numbers  # the place of its UID in the corpus, above its sequence number
    time: Numbers
    scope: Numbers
    action_type: Numbers
    conversation: Numbers
    speaker: Numbers
    length: Numbers


@dataclass(frozen=True)
class Corpus:
    uids: tuple[int, ...]
    facts: Facts
    by_number: Numbers
    segments: tuple[Postings, ...] = ()

    @classmethod
    def empty(cls, uids: tuple[int, ...]) -> Self:
        none = np.empty(0, np.int64)
        return cls(uids, Facts(*[none] * len(Facts._fields)), none)

    def __len__(self) -> int:
        return len(self.by_number)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (*self.facts, self.by_number, *self.segments))

    def extended(self, pages: Sequence[tuple[int, Entry]]) -> "Corpus":
        """With these entries, given by UID, added."""
        if not pages:
            return self
        rows = np.frombuffer(b"".join(entry.facts for _, entry in pages), "<i8").reshape(-1, len(FACTS))
        if len(self) + len(rows) > 1 << _POSITION_BITS:
            raise Rejected(f"A person with more than {1 << _POSITION_BITS:,} searchable memories cannot be searched.")
        sizes = [len(entry.facts) // (8 * len(FACTS)) for _, entry in pages]
        seqs, *others, term_counts = rows.T
        numbers = np.repeat([self._base(uid) for uid, _ in pages], sizes) | seqs
        facts = Facts(*map(np.concatenate, zip(self.facts, (numbers, *others), strict=True)))
        postings = _postings([entry.terms for _, entry in pages], term_counts, len(self))
        return Corpus(self.uids, facts, np.argsort(facts.number, kind="stable"), _merged(self.segments, postings))

    def postings(self, terms: Sequence[int]) -> list[Postings]:
        """For each term, where it occurs."""
        lows = np.array(terms, np.uint64) << np.uint64(_TERM_SHIFT)
        highs = lows | np.uint64((1 << _TERM_SHIFT) - 1)
        by_segment = [
            [
                segment[low:high]
                for low, high in zip(
                    segment.searchsorted(lows).tolist(), segment.searchsorted(highs, "right").tolist(), strict=True
                )
            ]
            for segment in self.segments
        ]
        return by_segment[0] if len(by_segment) == 1 else [*map(np.concatenate, zip(*by_segment, strict=True))]

    def find(self, keys: Iterable[Key]) -> Numbers:
        """The position of each, or -1."""
        bases = {uid: self._base(uid) for uid in self.uids}
        return self._locate(np.array([bases[uid] | seq for uid, seq in keys], np.int64))

    def mask_of(self, seqs: Seqs) -> Mask:
        mask = np.zeros(len(self), bool)
        for uid, numbers in seqs.items():
            positions = self._locate(numbers | self._base(uid))
            mask[positions[positions >= 0]] = True
        return mask

    def keys(self, positions: Numbers) -> list[Key]:
        numbers = self.facts.number[positions].tolist()
        return [Key(self.uids[number >> _SEQ_BITS], number & (1 << _SEQ_BITS) - 1) for number in numbers]

    def places(self, positions: Numbers) -> list[Work]:
        """With the time, PostgreSQL need look in only one month."""
        pairs = zip(self.keys(positions), self.facts.time[positions].tolist(), strict=True)
        return [Work(*key, _EPOCH + timedelta(microseconds=time)) for key, time in pairs]

    def _base(self, uid: int) -> int:
        return self.uids.index(uid) << _SEQ_BITS

    def _locate(self, numbers: Numbers) -> Numbers:
        at = self.facts.number.searchsorted(numbers, sorter=self.by_number)
        positions = self.by_number[np.minimum(at, len(self) - 1)]
        return np.where(self.facts.number[positions] == numbers, positions, -1)


def positions_of(postings: Postings) -> Numbers:
    return postings.view(np.int64) & (1 << _POSITION_BITS) - 1


def counts_of(postings: Postings) -> Numbers:
    return (postings.view(np.int64) >> _POSITION_BITS & (1 << COUNT_BITS) - 1) + 1


def _postings(pages: Sequence[bytes], term_counts: Numbers, first: int) -> Postings:
    postings = np.repeat(np.arange(first, first + len(term_counts), dtype="<u8"), term_counts)
    upper, start = postings.view(np.uint8).reshape(-1, 8)[:, -TERM_BYTES:], 0
    for page in pages:
        terms = np.frombuffer(page, np.uint8).reshape(-1, TERM_BYTES)
        upper[start : start + len(terms)] = terms
        start += len(terms)
    postings.sort()
    return postings


def _merged(segments: tuple[Postings, ...], new: Postings) -> tuple[Postings, ...]:
    """Each segment is kept well above the next, so that adding a memory seldom copies the large one."""
    while segments and len(segments[-1]) < max(8 * len(new), _SMALL):
        segments, new = segments[:-1], np.concatenate([segments[-1], new])
        new.sort(kind="stable")  # Merges two sorted runs in one pass.
    return (*segments, new)
