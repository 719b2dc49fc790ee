"""An index as a Weaviate collection, with a native tenant for each tenant."""

import asyncio
import random
import re
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
from uuid import UUID

import numpy as np

from lorelog_schemas.errors import Unavailable
from lorelog_schemas.settings import Settings
from lorelog_sinks.vectors import rules
from lorelog_sinks.vectors.interface import Hit, Key, Vectors
from lorelog_sinks.vectors.weaviate_link import Link, failure
from lorelog_sinks.vectors.weaviate_messages import aggregate_pb2, base_pb2, batch_delete_pb2, batch_pb2, search_get_pb2
from lorelog_sinks.vectors.weaviate_schema import UID, VECTOR, ensure_collection, require_async_indexing

if TYPE_CHECKING:
    from weaviate import WeaviateAsyncClient

QUORUM = base_pb2.CONSISTENCY_LEVEL_QUORUM
OBJECTS_AT_ONCE = 500
SETTLE_SECONDS = 300
_POLL_SECONDS = 0.1
_NO_TENANT = re.compile(r"tenant not found")
_NO_COLLECTION = re.compile(r"could not find class|class not found")


class WeaviateStore:
    def __init__(self, settings: Settings, name: str) -> None:
        self._name = name
        self._collection = name.capitalize()
        self._replication = settings.weaviate_replication
        self._link = Link(settings)
        self._server_checked = False

    async def create(self, dimensions: int) -> None:
        async with self._link.client() as client:
            await self._check_server(client)
            await ensure_collection(client, self._collection, dimensions, self._replication)

    async def drop(self) -> None:
        async with self._link.client() as client:
            await client.collections.delete(self._collection)

    async def index_names(self) -> list[str]:
        async with self._link.client() as client:
            return [collection.lower() for collection in await client.collections.list_all(simple=True)]

    async def write(self, tenant: int, keys: Sequence[Key], vectors: Vectors) -> None:
        if not (pairs := rules.last_by_key(keys, vectors)):
            return
        await self._ensure_tenant(tenant)
        for start in range(0, len(pairs), OBJECTS_AT_ONCE):
            await self._insert(tenant, pairs[start : start + OBJECTS_AT_ONCE])

    async def settle(self, tenant: int) -> None:
        deadline = time.monotonic() + SETTLE_SECONDS
        while waiting := await self._unready_states(tenant):
            if "READONLY" in waiting:
                raise failure("the tenant's shard is read-only, as happens when its disk is 90% full")
            if time.monotonic() > deadline:
                raise failure(f"the tenant's shard is still {', '.join(sorted(waiting))} after {SETTLE_SECONDS} s")
            await asyncio.sleep(_POLL_SECONDS)

    async def search(self, tenant: int, uids: Sequence[int], vector: Vectors, limit: int) -> list[Hit]:
        return await self._nearest(tenant, UID, [str(uid) for uid in uids], vector, limit)

    async def search_among(self, tenant: int, keys: Sequence[Key], vector: Vectors, limit: int) -> list[Hit]:
        return await self._nearest(tenant, "_id", [object_id(key) for key in keys], vector, limit)

    async def delete(self, tenant: int, keys: Sequence[Key]) -> None:
        await self._delete_matches(tenant, "_id", [object_id(key) for key in keys])

    async def delete_users(self, tenant: int, uids: Sequence[int]) -> None:
        await self._delete_matches(tenant, UID, [str(uid) for uid in uids])

    async def delete_tenant(self, tenant: int) -> None:
        await self._require_collection()
        async with self._link.client() as client:
            await client.collections.use(self._collection).tenants.remove(str(tenant))

    async def count(self, tenant: int) -> int:
        reply = await self._ask("Aggregate", tenant, aggregate_pb2.AggregateRequest(objects_count=True))
        return int(reply.single_result.objects_count) if reply else 0

    async def close(self) -> None:
        await self._link.close()

    async def _nearest(self, tenant: int, field: str, values: list[str], vector: Vectors, limit: int) -> list[Hit]:
        if not values or limit < 1:
            return []
        rules.check_vectors(vector)
        request = search_get_pb2.SearchRequest(
            consistency_level=QUORUM,
            filters=_any_of(field, values),
            near_vector={"vectors": [_packed(vector)], "targets": {"target_vectors": [VECTOR]}},
            limit=min(limit, rules.MOST_HITS),
            metadata={"uuid": True, "distance": True},
            properties={},  # Left out, it would mean all of them.
            uses_127_api=True,
        )
        reply = await self._ask("Search", tenant, request, rules.SEARCH_SECONDS)
        found = [result.metadata for result in reply.results] if reply else []
        return [Hit(key_of(hit.id_as_bytes), 1 - hit.distance) for hit in found]

    async def _ensure_tenant(self, tenant: int) -> None:
        await self._require_collection()
        async with self._link.client() as client:
            await self._check_server(client)
            tenants = client.collections.use(self._collection).tenants
            if not await tenants.exists(str(tenant)):
                await tenants.create(str(tenant))

    async def _check_server(self, client: "WeaviateAsyncClient") -> None:
        if not self._server_checked:
            await require_async_indexing(client)
            self._server_checked = True

    async def _insert(self, tenant: int, pairs: list[tuple[Key, Vectors]]) -> None:
        # Weaviate does not index a vector equal to the stored one, even if a crash came before that one was queued.
        # Another length makes every write count, and leaves cosines as they are.
        scale = np.float32(random.uniform(1, 2))
        request = batch_pb2.BatchObjectsRequest(consistency_level=QUORUM)
        for key, vector in pairs:
            stored = request.objects.add(
                collection=self._collection, tenant=str(tenant), uuid=object_id(key), vectors=[_packed(vector * scale)]
            )
            stored.properties.non_ref_properties[UID] = str(key.uid)
        reply = await self._link.call("BatchObjects", request)
        if reply.errors:
            raise failure(f"it refused {len(reply.errors)} of {len(pairs)} vectors: {reply.errors[0].error}")

    async def _delete_matches(self, tenant: int, field: str, values: list[str]) -> None:
        for start in range(0, len(values), OBJECTS_AT_ONCE):
            matching = _any_of(field, values[start : start + OBJECTS_AT_ONCE])
            request = batch_delete_pb2.BatchDeleteRequest(filters=matching, consistency_level=QUORUM)
            # One call deletes no more than the server's limit, 10,000 by default.
            while (reply := await self._ask("BatchDelete", tenant, request)) and reply.matches:
                if reply.failed or not reply.successful:
                    raise failure(f"it deleted only {reply.successful} of {reply.matches} vectors")

    async def _ask(self, method: str, tenant: int, request: Any, seconds: float = rules.CHANGE_SECONDS) -> Any:
        """The reply, or None if there is no such tenant."""
        request.collection, request.tenant = self._collection, str(tenant)
        try:
            return await self._link.call(method, request, seconds)
        except Unavailable as error:
            if _NO_TENANT.search(str(error)):
                return None
            if _NO_COLLECTION.search(str(error)):
                raise rules.lost("Weaviate", self._name) from error
            raise

    async def _require_collection(self) -> None:
        async with self._link.client() as client:
            if not await client.collections.exists(self._collection):
                raise rules.lost("Weaviate", self._name)

    async def _unready_states(self, tenant: int) -> set[str]:
        """Asks every node, since a search may go to any replica. The queue's length reads 0 too early to be of use."""
        await self._require_collection()
        async with self._link.client() as client:
            nodes = await client.cluster.nodes(self._collection, str(tenant), output="verbose")
            shards = [shard for node in nodes for shard in node.shards or () if shard.name == str(tenant)]
            if not shards:
                exists = await client.collections.use(self._collection).tenants.exists(str(tenant))
                return {"UNREACHABLE"} if exists else set()
        states: list[str] = [shard.vector_indexing_status for shard in shards]
        if "LAZY_LOADING" in states:
            await self.count(tenant)  # After a restart, a shard resumes its queue only once something uses it.
        return set(states) - {"READY"}


def object_id(key: Key) -> str:
    return str(UUID(int=key.uid << 64 | key.seq))


def key_of(id_bytes: bytes) -> Key:
    """Weaviate leaves out an id's leading zero bytes."""
    return Key(*divmod(int.from_bytes(id_bytes), 1 << 64))


def _packed(vector: Vectors) -> Any:
    data = vector.astype("<f4", copy=False).tobytes()
    return base_pb2.Vectors(name=VECTOR, vector_bytes=data, type=base_pb2.Vectors.VECTOR_TYPE_SINGLE_FP32)


def _any_of(field: str, values: list[str]) -> Any:
    return base_pb2.Filters(
        operator=base_pb2.Filters.OPERATOR_CONTAINS_ANY, target={"property": field}, value_text_array={"values": values}
    )
