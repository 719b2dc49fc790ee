"""The models that searches share, and the queries that they are embedding."""

import asyncio
import importlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from lorelog_schemas.errors import Halt
from lorelog_schemas.settings import Settings
from lorelog_server.search.gate import Calibration
from lorelog_server.search.settings import SearchSettings
from lorelog_sinks.encoder import Encoder, Reranker, load_reranker
from lorelog_sinks.indexes import Indexes
from lorelog_sinks.postgres.generations import Generation
from lorelog_sinks.vectors.interface import Vectors, VectorStore

_RETRY_SECONDS = 300


class Model(NamedTuple):
    """All that is needed to search one generation of vectors."""

    generation: Generation
    encoder: Encoder
    calibration: Calibration
    store: VectorStore


class Models:
    def __init__(self, settings: Settings, indexes: Indexes) -> None:
        self._settings = settings
        self._reranker: asyncio.Future[Reranker] | None = None
        self._reranker_asked_at = 0.0
        self._indexes = indexes
        self._current: Model | None = None
        self._loading = asyncio.Lock()
        self._early: dict[tuple[str, str], asyncio.Future[Vectors]] = {}

    async def of(self, generation: Generation | None) -> Model:
        if generation is None:
            raise Halt("There is no vector index yet. Run `lorelog migrate`.")
        if self._current is None or self._current.generation != generation:
            async with self._loading:
                if self._current is None or self._current.generation != generation:
                    self._current = await self._load(generation)
        return self._current

    async def reranker(self) -> Reranker:
        """Loaded on first use. After a failure, the same error is raised for a while."""
        failed = self._reranker is not None and self._reranker.done() and self._reranker.exception() is not None
        if self._reranker is None or (failed and time.monotonic() > self._reranker_asked_at + _RETRY_SECONDS):
            model = self._settings.section(SearchSettings).rerank_model
            self._reranker = asyncio.get_running_loop().run_in_executor(None, load_reranker, self._settings, model)
            self._reranker_asked_at = time.monotonic()
        return await asyncio.shield(self._reranker)

    @contextmanager
    def anticipating(self, query: str | None) -> Iterator[None]:
        """Starts on the query's vector, for every search within the block to use."""
        if query is None or self._current is None or (key := (self._current.encoder.fingerprint, query)) in self._early:
            yield
            return
        self._early[key] = _embed(self._current.encoder, query)
        try:
            yield
        finally:
            del self._early[key]

    async def embed(self, model: Model, query: str) -> Vectors:
        early = self._early.get((model.encoder.fingerprint, query))
        return await (_embed(model.encoder, query) if early is None else asyncio.shield(early))

    async def _load(self, generation: Generation) -> Model:
        # A store's driver takes a second to import, which must not stop the event loop.
        driver = asyncio.to_thread(importlib.import_module, f"lorelog_sinks.vectors.{generation.store}_store")
        encoder, _ = await asyncio.gather(self._indexes.encoder(generation), driver)
        calibration = await asyncio.to_thread(Calibration, encoder)
        return Model(generation, encoder, calibration, self._indexes.store(generation))


def _embed(encoder: Encoder, query: str) -> asyncio.Future[Vectors]:
    return asyncio.get_running_loop().run_in_executor(None, encoder.encode_query, query)
