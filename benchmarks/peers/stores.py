"""Times mem0 or LangGraph's PostgreSQL store, in process: `stores.py PEER RUNTIME JOB`. Prints the figures as JSON.

Both use pgvector on the same server as Lorelog, with the HNSW index and a pool as their docs recommend. mem0 runs with
`infer=False`, so without a language model, and without its optional spaCy models, which would make it slower.
"""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from langchain_core.embeddings import Embeddings

CALLERS = 16
BATCH = 256


class Usual(Embeddings):
    """What `langchain_huggingface.HuggingFaceEmbeddings` does."""

    def __init__(self, model):
        from sentence_transformers import SentenceTransformer

        self._model = SentenceTransformer(model, device="cpu")

    def embed_documents(self, texts):
        return self._model.encode(texts, show_progress_bar=False).tolist()

    def embed_query(self, text):
        return self.embed_documents([text])[0]


class Ours(Embeddings):
    def __init__(self, model):
        from lorelog_schemas.settings import Settings
        from lorelog_sinks.encoder import load_encoder

        self._encoder = load_encoder(Settings.load(), model)

    def embed_documents(self, texts):
        return self._encoder.encode(texts).tolist()

    def embed_query(self, text):
        return self._encoder.encode_query(text).tolist()


@contextmanager
def mem0(job, runtime):
    from mem0 import Memory

    if runtime == "usual":
        embedder = {"provider": "huggingface", "config": {"model": job["model"]}}
    else:
        embedder = {"provider": "langchain", "config": {"model": Ours(job["model"])}}
    vectors = {"connection_string": job["url"], "embedding_model_dims": job["dimensions"], "maxconn": CALLERS}
    memory = Memory.from_config(
        {
            "embedder": embedder,
            "vector_store": {"provider": "pgvector", "config": vectors | {"hnsw": True}},
            "llm": {"provider": "openai", "config": {"api_key": "never used"}},
        }
    )

    def add(user_id, texts):
        memory.add([{"role": "user", "content": text} for text in texts], user_id=user_id, infer=False)

    yield add, lambda user_id, query: memory.search(query, filters={"user_id": user_id}, top_k=10)["results"]


@contextmanager
def langgraph(job, runtime):
    from langgraph.store.base import PutOp
    from langgraph.store.postgres import PostgresStore

    embeddings = (Usual if runtime == "usual" else Ours)(job["model"])
    index, pool = {"dims": job["dimensions"], "embed": embeddings, "fields": ["text"]}, {"max_size": CALLERS}
    with PostgresStore.from_conn_string(job["url"], index=index, pool_config=pool) as store:
        store.setup()

        def add(user_id, texts):
            store.batch([PutOp(("memories", user_id), os.urandom(8).hex(), {"text": text}) for text in texts])

        yield add, lambda user_id, query: store.search(("memories", user_id), query=query, limit=10)


def measure(job, add, search):
    add("warm-up", [f"Warming up, step {number}." for number in range(50)])
    start = time.perf_counter()
    for user_id, texts in job["texts"].items():
        for first in range(0, len(texts), BATCH):
            add(user_id, texts[first : first + BATCH])
    adds = sum(map(len, job["texts"].values())) / (time.perf_counter() - start)
    analyze(job["url"])
    for user_id in job["texts"]:
        search(user_id, "warming up")
    milliseconds, answered = [], 0
    for user_id, query in job["queries"]:
        start = time.perf_counter()
        answered += bool(search(user_id, query))
        milliseconds.append((time.perf_counter() - start) * 1000)
    with ThreadPoolExecutor(CALLERS) as callers:
        start = time.perf_counter()
        list(callers.map(lambda asked: search(*asked), job["queries"]))
    searches = len(job["queries"]) / (time.perf_counter() - start)
    return {"adds": adds, "milliseconds": milliseconds, "searches": searches, "answered": answered}


def analyze(url):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("analyze")


if __name__ == "__main__":
    peer, runtime, path = sys.argv[1:]
    work = json.loads(Path(path).read_text("utf-8"))
    with {"mem0": mem0, "langgraph": langgraph}[peer](work, runtime) as (add_texts, search_texts):
        print(json.dumps(measure(work, add_texts, search_texts)))
