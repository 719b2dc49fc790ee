"""The collection that holds one index."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lorelog_schemas.errors import Halt
from lorelog_sinks.vectors.rules import other_dimensions

if TYPE_CHECKING:
    from weaviate import WeaviateAsyncClient

UID = "uid"
VECTOR = "default"
_PROBE = "LorelogAsyncIndexingProbe"


def definition(collection: str, dimensions: int, replication: int) -> dict[str, Any]:
    index = {
        "distance": "cosine",
        "rq": {"enabled": True, "bits": 8},
        # Each candidate is read from disk and scored again, and the default asks for eight for each hit.
        "dynamicEfFactor": 2,
        # A user with fewer memories is scanned whole, so a small user beside large ones misses nothing.
        "flatSearchCutoff": 40_000,
    }
    return {
        "class": collection,
        "description": f"Lorelog memories, {dimensions} dimensions",
        # Automatic creation would let a late write bring back an erased tenant unasked.
        "multiTenancyConfig": {"enabled": True, "autoTenantCreation": False, "autoTenantActivation": True},
        # Without a strategy, a replica that missed a deletion keeps the vector.
        "replicationConfig": {"factor": replication, "deletionStrategy": "TimeBasedResolution"},
        "vectorConfig": {VECTOR: {"vectorizer": {"none": {}}, "vectorIndexType": "hnsw", "vectorIndexConfig": index}},
        # Text, because numbers pass through a float, which would merge neighbouring UIDs.
        "properties": [{"name": UID, "dataType": ["text"], "tokenization": "field", "indexSearchable": False}],
    }


async def ensure_collection(client: WeaviateAsyncClient, collection: str, dimensions: int, replication: int) -> None:
    from weaviate.exceptions import UnexpectedStatusCodeError

    wanted = definition(collection, dimensions, replication)
    if not await client.collections.exists(collection):
        try:
            await client.collections.create_from_dict(wanted)
        except UnexpectedStatusCodeError:
            if not await client.collections.exists(collection):  # Another process may have been first.
                raise
    found = await client.collections.use(collection).config.get(simple=True)
    if found.description != wanted["description"]:
        raise other_dimensions(collection.lower(), dimensions)


async def require_async_indexing(client: WeaviateAsyncClient) -> None:
    """Weaviate does not report the setting, but refuses a dynamic index without it."""
    from weaviate.exceptions import UnexpectedStatusCodeError

    probe = {"class": _PROBE, "vectorIndexType": "dynamic", "multiTenancyConfig": {"enabled": True}}
    try:
        await client.collections.create_from_dict(probe)
    except UnexpectedStatusCodeError as error:
        if "async indexing" in str(error):
            raise Halt(
                "Weaviate runs without ASYNC_INDEXING=true, so a crash would drop stored vectors from search. "
                "Set it in Weaviate's environment, and restart Weaviate."
            ) from error
        # Any other refusal, such as for a key that may not make this collection, says nothing either way.
        if "already exists" not in str(error):
            return
    await client.collections.delete(_PROBE)
