"""The limits and refusals that every store shares."""

from collections.abc import Sequence

import numpy as np

from lorelog_schemas.errors import Halt, Rejected, Unavailable
from lorelog_sinks.vectors.interface import Key, Vectors

SEARCH_SECONDS = 1.5  # A caller is waiting, and can answer without vectors.
CHANGE_SECONDS = 60
MOST_HITS = 10_000


def check_vectors(vectors: Vectors) -> None:
    """Weaviate would accept a NaN, and then rank by it."""
    if not np.allclose(np.linalg.norm(vectors, axis=-1), 1, atol=0.01):
        raise Rejected("A vector must be finite and of length 1.")


def last_by_key(keys: Sequence[Key], vectors: Vectors) -> list[tuple[Key, Vectors]]:
    """Each key once, in order, so that concurrent writers take their locks in one order."""
    latest = dict(zip(keys, vectors, strict=True))
    check_vectors(vectors)
    return [(key, latest[key]) for key in sorted(latest)]


def lost(store: str, name: str) -> Unavailable:
    return Unavailable(f"{store} has no vector index {name}. If it was lost, rebuild it with `lorelog reindex`.")


def other_dimensions(name: str, dimensions: int) -> Halt:
    return Halt(f"The vector index {name} exists, but not with {dimensions} dimensions. Run `lorelog reindex`.")
