"""The memories that are nearest to a query: from the vector store, and from those that still await the batch."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lorelog_schemas.searchable import embedded_text
from lorelog_server.search.corpus import Numbers, Scores
from lorelog_server.search.inquiry import Inquiry
from lorelog_server.search.ranking import NEAREST, best_of
from lorelog_server.search.shelves import Shelf
from lorelog_sinks.encoder import Encoder
from lorelog_sinks.postgres.embedding_queue import load_events
from lorelog_sinks.postgres.search import Standing
from lorelog_sinks.vectors.interface import Hit, Key, Vectors, VectorStore
from lorelog_sinks.vectors.rules import MOST_HITS

_KEYS_AT_ONCE = 2000
_KEPT_FOR_OTHER_FILTERS = 512


class Near(NamedTuple):
    positions: Numbers
    cosines: Scores

    def joined(self, other: "Near") -> "Near":
        """Each position once, and the nearest first."""
        positions, cosines = np.append(self.positions, other.positions), np.append(self.cosines, other.cosines)
        if len(self.positions):
            positions, first = np.unique(positions, return_index=True)
            cosines = cosines[first]
        return Near(positions, cosines).best(len(positions))

    def best(self, count: int) -> "Near":
        chosen = np.argsort(-self.cosines, kind="stable")[:count]
        return Near(self.positions[chosen], self.cosines[chosen])


NOTHING = Near(np.empty(0, np.int64), np.empty(0))


async def stored(store: VectorStore, inquiry: Inquiry, vector: Vectors) -> Near:
    count, least = max(inquiry.request.limit, NEAREST), inquiry.request.min_certainty
    near = await _nearest_allowed(store, inquiry, vector, count)
    if least is None or len(near.cosines) < count or (1 + near.cosines[-1]) / 2 < least:
        return near
    # More may reach that certainty than the list holds, and the best by keyword must have their chance.
    strength = inquiry.matches.scores + inquiry.matches.exact
    return near.joined(await _among(store, inquiry, vector, best_of(strength, np.flatnonzero(strength), count), count))


async def unembedded(
    encoder: Encoder, inquiry: Inquiry, shelf: Shelf, standing: Standing, vector: Vectors, most: int
) -> tuple[Near, bool]:
    """Compares the newest that await the batch, and says whether that was all of them."""
    if not standing.unembedded:
        shelf.vectors = {}
        return NOTHING, True
    corpus = inquiry.corpus
    waiting = np.flatnonzero(corpus.mask_of(standing.unembedded) & inquiry.allowed)
    newest = waiting[np.argsort(corpus.facts.time[waiting], kind="stable")[-most:]]
    async with shelf.embedding:
        vectors = await _embed(encoder, inquiry, shelf, newest)
    if not vectors:
        return NOTHING, True
    cosines = np.stack(list(vectors.values())) @ vector
    return Near(corpus.find(vectors), cosines.astype(np.float64)), len(newest) == len(waiting)


async def _nearest_allowed(store: VectorStore, inquiry: Inquiry, vector: Vectors, count: int) -> Near:
    """The store knows neither permissions nor filters. It is asked for more, or else about each allowed key."""
    tenant, corpus = inquiry.selection.tenant.id, inquiry.corpus
    size, allowed = len(corpus), int(np.count_nonzero(inquiry.allowed))
    if allowed == size:
        return _placed(await store.search(tenant, corpus.uids, vector, count), inquiry)
    limit = 2 * count * size // allowed
    while limit <= min(allowed, MOST_HITS):
        hits = await store.search(tenant, corpus.uids, vector, limit)
        if len((near := _placed(hits, inquiry)).positions) >= count or len(hits) < limit:
            return near.best(count)
        limit *= 8
    return await _among(store, inquiry, vector, np.flatnonzero(inquiry.allowed), count)


async def _among(store: VectorStore, inquiry: Inquiry, vector: Vectors, positions: Numbers, count: int) -> Near:
    hits = []
    for start in range(0, len(positions), _KEYS_AT_ONCE):
        keys = inquiry.corpus.keys(positions[start : start + _KEYS_AT_ONCE])
        hits += await store.search_among(inquiry.selection.tenant.id, keys, vector, count)
    return _placed(hits, inquiry).best(count)


def _placed(hits: Sequence[Hit], inquiry: Inquiry) -> Near:
    positions = inquiry.corpus.find(hit.key for hit in hits)
    known = (positions >= 0) & inquiry.allowed[positions]
    return Near(positions[known], np.array([hit.cosine for hit in hits])[known])


async def _embed(encoder: Encoder, inquiry: Inquiry, shelf: Shelf, positions: Numbers) -> dict[Key, Vectors]:
    """The vectors stay on the shelf for the next search."""
    keys, known = inquiry.corpus.keys(positions), shelf.vectors if shelf.fingerprint == encoder.fingerprint else {}
    vectors = {key: known[key] for key in keys if key in known}
    if len(vectors) == len(keys):
        return vectors
    missing = inquiry.corpus.places(positions[[key not in known for key in keys]])
    while missing:
        async with inquiry.selection.database.reader(shelf.tenant) as db:
            events, count = await load_events(db, shelf.tenant, missing)
        made = await asyncio.to_thread(encoder.encode, [embedded_text(event) for event in events.values()])
        vectors.update(zip(events, map(np.copy, made), strict=True))
        missing = missing[count:]
    others = [(key, kept) for key, kept in known.items() if key not in vectors][-_KEPT_FOR_OTHER_FILTERS:]
    shelf.vectors, shelf.fingerprint = dict(others) | vectors, encoder.fingerprint
    return vectors
