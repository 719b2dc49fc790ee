"""The memories that are nearest to a query: from the vector store, and from those that still await the batch."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lorelog_schemas.searchable import embedded_text
from lorelog_server.search.corpus import Corpus, Mask, Numbers, Scores
from lorelog_server.search.shelves import Shelf
from lorelog_sinks.encoder import Encoder
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.embedding_queue import load_events
from lorelog_sinks.vectors.interface import Hit, Key, Vectors, VectorStore
from lorelog_sinks.vectors.rules import MOST_HITS

_KEYS_AT_ONCE = 2000
_KEPT_FOR_OTHER_FILTERS = 512


class Near(NamedTuple):
    positions: Numbers
    cosines: Scores

    def joined(self, other: "Near") -> "Near":
        """Each position once."""
        if not len(other.positions):
            return self
        positions, first = np.unique(np.concatenate([self.positions, other.positions]), return_index=True)
        return Near(positions, np.concatenate([self.cosines, other.cosines])[first])

    def best(self, count: int) -> "Near":
        chosen = np.argsort(-self.cosines, kind="stable")[:count]
        return Near(self.positions[chosen], self.cosines[chosen])


NOTHING = Near(np.empty(0, np.int64), np.empty(0))


class StoredVectors(NamedTuple):
    store: VectorStore
    tenant: int
    corpus: Corpus
    vector: Vectors

    async def nearest(self, allowed: Mask, count: int) -> Near:
        """The store knows neither permissions nor filters. It is asked for more, or else about each allowed key."""
        size, candidates = len(self.corpus), int(np.count_nonzero(allowed))
        limit = count if candidates == size else 2 * count * size // candidates
        while limit <= min(candidates, MOST_HITS) or candidates == size:
            hits = await self.store.search(self.tenant, self.corpus.uids, self.vector, limit)
            near = self._placed(hits, allowed)
            if len(hits) < limit or len(near.positions) >= count or candidates == size:
                return near.best(count)
            limit *= 8
        return await self.among(np.flatnonzero(allowed), allowed, count)

    async def among(self, positions: Numbers, allowed: Mask, count: int) -> Near:
        hits = []
        for start in range(0, len(positions), _KEYS_AT_ONCE):
            keys = self.corpus.keys(positions[start : start + _KEYS_AT_ONCE])
            hits += await self.store.search_among(self.tenant, keys, self.vector, count)
        return self._placed(hits, allowed).best(count)

    def _placed(self, hits: Sequence[Hit], allowed: Mask) -> Near:
        positions = self.corpus.find(hit.key for hit in hits)
        known = (positions >= 0) & allowed[positions]
        return Near(positions[known], np.array([hit.cosine for hit in hits])[known])


async def unembedded(
    database: Database, encoder: Encoder, shelf: Shelf, corpus: Corpus, positions: Numbers, vector: Vectors
) -> Near:
    """Embeds these memories here. Their vectors stay on the shelf for the next search."""
    keys = corpus.keys(positions)
    async with shelf.embedding:
        known = shelf.vectors if shelf.fingerprint == encoder.fingerprint else {}
        vectors = {key: known[key] for key in keys if key in known}
        missing = corpus.places(positions[[key not in known for key in keys]])
        while missing:
            async with database.reader(shelf.tenant) as db:
                events, count = await load_events(db, shelf.tenant, missing)
            made = await asyncio.to_thread(encoder.encode, [embedded_text(event) for event in events.values()])
            vectors.update(zip(events, map(np.copy, made), strict=True))
            missing = missing[count:]
        others = [(key, kept) for key, kept in known.items() if key not in vectors][-_KEPT_FOR_OTHER_FILTERS:]
        shelf.vectors, shelf.fingerprint = dict(others) | vectors, encoder.fingerprint
    return _near(positions, keys, vectors, vector)


def _near(positions: Numbers, keys: list[Key], vectors: dict[Key, Vectors], vector: Vectors) -> Near:
    if not vectors:
        return NOTHING
    cosines = np.stack([vectors[key] for key in keys if key in vectors]) @ vector
    return Near(positions[[key in vectors for key in keys]], cosines.astype(np.float64))
