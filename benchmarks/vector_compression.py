"""What 8-bit rotational quantization saves Weaviate in vector memory, and what it costs in recall.

./run python -m benchmarks.vector_compression [TEXTS]

The same embeddings go into Lorelog's collection with and without compression, each on a throwaway server. Vector
memory is the server's live heap after a restart, less that of the uncompressed index with its vector cache off.
Recall is against exact search, for a small user (scanned) and for one with nine tenths of the memories (through HNSW,
above 40,000).
"""

import argparse
import asyncio
import dataclasses
import json
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from weaviate.classes.config import Reconfigure

from benchmarks.embedding import generated, read
from lorelog_cli.launcher.servers import Servers
from lorelog_schemas.settings import Settings
from lorelog_sinks.encoder import load_encoder
from lorelog_sinks.vectors import open_store
from lorelog_sinks.vectors.interface import Key
from lorelog_sinks.vectors.weaviate_link import Link
from lorelog_sinks.vectors.weaviate_schema import VECTOR, definition

SAVING_TARGET = 0.68
RECALL_LOSS_TARGET = 0.01
NAME = "compression"
TENANT = 1
USERS = {"small_user": 1, "large_user": 2}
QUESTIONS = 200
TOP = 10


def owners(count):
    return np.where(np.arange(count) % 10 == 0, USERS["small_user"], USERS["large_user"])


async def load(link, store, vectors, compressed):
    collection = definition(NAME.capitalize(), vectors.shape[1], replication=1)
    index = collection["vectorConfig"][VECTOR]["vectorIndexConfig"]
    if not compressed:
        del index["rq"]
        index["skipDefaultQuantization"] = True
    async with link.client() as client:
        await client.collections.create_from_dict(collection)
    await store.write(TENANT, [Key(int(uid), seq) for seq, uid in enumerate(owners(len(vectors)))], vectors)
    await store.settle(TENANT)


async def search_quality(store, uid, vectors, questions):
    rows = np.flatnonzero(owners(len(vectors)) == uid)
    exact = rows[np.argsort(-(questions @ vectors[rows].T))[:, :TOP]]
    recalls, seconds = [], []
    for question, nearest in zip(questions, exact, strict=True):
        start = time.perf_counter()
        hits = await store.search(TENANT, [uid], question, TOP)
        seconds.append(time.perf_counter() - start)
        recalls.append(len({hit.key.seq for hit in hits} & set(nearest)) / TOP)
    return {"recall": round(statistics.mean(recalls), 4), "p50_ms": round(statistics.median(seconds) * 1000, 2)}


async def live_heap_mb(servers, store):
    """Go's collector reports the live heap. It is made to run often, and read once the cache has stopped filling."""
    service = servers.services["weaviate"]
    tracing = {**service.command.env, "GOGC": "2", "GODEBUG": "gctrace=1"}
    service.command = dataclasses.replace(service.command, env=tracing)
    await asyncio.to_thread(servers.start, "weaviate")
    readings = []
    while len(readings) < 5 or max(readings[-5:]) - min(readings[-5:]) > 1:
        await asyncio.sleep(1)
        for _ in range(50):
            await store.count(TENANT)  # loads the shard, and makes garbage to collect
        readings.append(int(re.findall(r"->(\d+) MB, \d+ MB goal", servers.site.home.log("weaviate").read_text())[-1]))
    return min(readings[-5:])


async def turn_cache_off(link):
    index = Reconfigure.VectorIndex.hnsw(vector_cache_max_objects=1)
    async with link.client() as client:
        change = Reconfigure.Vectors.update(name=VECTOR, vector_index_config=index)
        await client.collections.use(NAME.capitalize()).config.update(vector_config=change)


async def measure(servers, vectors, questions, compressed):
    settings = Settings.load(servers.variables)
    link, store = Link(settings), open_store(settings, "weaviate", NAME)
    try:
        await load(link, store, vectors, compressed)
        result = {user: await search_quality(store, uid, vectors, questions) for user, uid in USERS.items()}
        result["heap_mb"] = await live_heap_mb(servers, store)
        if not compressed:
            await turn_cache_off(link)
            result["heap_without_vectors_mb"] = await live_heap_mb(servers, store)
        return result
    finally:
        await store.close()
        await link.close()


def on_new_server(cache, vectors, questions, compressed):
    with tempfile.TemporaryDirectory() as home, Servers(Path(home), cache, only=["weaviate"]) as servers:
        return asyncio.run(measure(servers, vectors, questions, compressed))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("texts", nargs="?", type=Path)
    parser.add_argument("--count", type=int, default=50_000)
    arguments = parser.parse_args()
    wanted = arguments.count + QUESTIONS
    texts = list(dict.fromkeys(read(arguments.texts) if arguments.texts else generated(wanted)))[:wanted]

    settings = Settings.load()
    embedded = np.random.default_rng(0).permutation(load_encoder(settings).encode(texts))
    questions, vectors = embedded[:QUESTIONS], embedded[QUESTIONS:]
    plain, compressed = (on_new_server(settings.cache, vectors, questions, rq) for rq in (False, True))
    saving = (plain["heap_mb"] - compressed["heap_mb"]) / (plain["heap_mb"] - plain["heap_without_vectors_mb"])
    loss = max(plain[user]["recall"] - compressed[user]["recall"] for user in USERS)
    report = {
        "vectors": len(vectors),
        "uncompressed": plain,
        "compressed": compressed,
        "vector_memory_saved": round(saving, 3),
        "recall_lost": round(loss, 4),
        "targets_met": saving >= SAVING_TARGET and loss <= RECALL_LOSS_TARGET,
    }
    print(json.dumps(report, indent=2))
    return 0 if report["targets_met"] else 1


if __name__ == "__main__":
    sys.exit(main())
