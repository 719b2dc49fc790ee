"""What every runtime does around the model: clip texts, embed equal ones once, and make unit vectors."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from lorelog_sinks.vectors.interface import Vectors

CHARACTERS_PER_TOKEN = 16  # Far above any language's mean, so clipping never shortens what the model sees.
SCANNED_CHARACTERS = 1_000_000
TEXTS_AT_ONCE = 2048
_BLANK_RUN = re.compile(r"\s{16,}")


def clip(text: str, max_tokens: int) -> str:
    """Tokenizers read the whole text before they truncate it, and refuse lone surrogates."""
    limit = max_tokens * CHARACTERS_PER_TOKEN
    if len(text) > limit:
        start = text[:limit]
        text = _BLANK_RUN.sub(" ", text[:SCANNED_CHARACTERS])[:limit] if _BLANK_RUN.search(start) else start
    return text.encode(errors="replace").decode()


def embed_distinct(
    texts: Sequence[str], max_tokens: int, dimensions: int, embed: Callable[[list[str]], Vectors]
) -> Vectors:
    rows: dict[str, int] = {}
    positions = [rows.setdefault(text, len(rows)) for text in texts]
    distinct = list(rows)
    vectors = np.empty((len(distinct), dimensions), np.float32)
    for start in range(0, len(distinct), TEXTS_AT_ONCE):
        part = slice(start, start + TEXTS_AT_ONCE)
        vectors[part] = unit(embed([clip(text, max_tokens) for text in distinct[part]]))
    return vectors if len(distinct) == len(texts) else vectors[positions]


def by_length(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Groups positions, longest first, so that a group padded to its longest stays within the budget."""
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    start = 0
    while start < len(order):
        size = max(1, budget // max(1, lengths[order[start]]))
        yield order[start : start + size]
        start += size


def unit(vectors: Vectors) -> Vectors:
    """Scales rows to length 1. A row without a direction gets a fixed one, since a NaN would spoil an index."""
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    usable = np.isfinite(norms) & (norms > 0)
    scaled = np.full(vectors.shape, vectors.shape[1] ** -0.5, np.float32)
    np.divide(vectors, norms, out=scaled, where=usable)
    return scaled
