"""What Lorelog needs of a vector store. One contract suite runs on every implementation."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


class Key(NamedTuple):
    """Names one memory: its owner's internal UID, and its sequence number under that UID."""

    uid: int
    seq: int


class Hit(NamedTuple):
    key: Key
    cosine: float


class VectorStore(Protocol):
    """One index: the vectors of one model, with tenants kept apart by the store itself.

    It holds vectors and opaque numbers only. Every call ends in bounded time, and raises `Unavailable` when the
    store is down or refuses any part of a write. A tenant that does not exist reads as empty.
    """

    async def create(self, dimensions: int) -> None:
        """Makes the index unless it exists."""

    async def drop(self) -> None:
        """Removes the index if it exists."""

    async def index_names(self) -> list[str]:
        """Of all indexes on this index's server, perhaps among other names."""

    async def write(self, tenant: int, keys: Sequence[Key], vectors: Vectors) -> None:
        """Stores one unit vector for each key, replacing any other, and makes the tenant if needed."""

    async def settle(self, tenant: int) -> None:
        """Returns once all that was written to the tenant can be found, and will be after a crash."""

    async def search(self, tenant: int, uids: Sequence[int], vector: Vectors, limit: int) -> list[Hit]:
        """The nearest memories of those UIDs, nearest first."""

    async def search_among(self, tenant: int, keys: Sequence[Key], vector: Vectors, limit: int) -> list[Hit]:
        """The nearest of exactly those memories, nearest first. Meant for up to a few thousand keys."""

    async def delete(self, tenant: int, keys: Sequence[Key]) -> None: ...

    async def delete_users(self, tenant: int, uids: Sequence[int]) -> None:
        """Removes all their vectors, however many."""

    async def delete_tenant(self, tenant: int) -> None: ...

    async def count(self, tenant: int) -> int: ...

    async def close(self) -> None: ...
