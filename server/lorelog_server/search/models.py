"""The models that searches share, and the queries that they are embedding."""

import asyncio
import importlib
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, NamedTuple, TypeVar

from lorelog_schemas.errors import Halt
from lorelog_schemas.settings import Settings
from lorelog_server.search.gate import Calibration
from lorelog_server.search.settings import SearchSettings
from lorelog_sinks.encoder import Encoder, Reranker, load_reranker
from lorelog_sinks.indexes import Indexes
from lorelog_sinks.postgres.generations import Generation
from lorelog_sinks.vectors.interface import Vectors, VectorStore

T = TypeVar("T")
_RETRY_SECONDS = 60


class Model(NamedTuple):
    """All that is needed to search one generation of vectors."""

    encoder: Encoder
    calibration: Calibration
    store: VectorStore


class _Loaded(Generic[T]):
    """The latest thing that was asked for. Loading is slow, so a failure is raised again for a while."""

    def __init__(self) -> None:
        self.value: T | None = None
        self._key: Hashable = None
        self._failure = ""
        self._retry_at = 0.0
        self._lock = asyncio.Lock()

    async def get(self, key: Hashable, load: Callable[[], Coroutine[Any, Any, T]]) -> T:
        async with self._lock:
            if key != self._key or (self.value is None and time.monotonic() >= self._retry_at):
                try:
                    self.value = await load()
                except Halt as error:
                    self.value, self._failure, self._retry_at = None, str(error), time.monotonic() + _RETRY_SECONDS
                self._key = key
            if self.value is None:
                raise Halt(self._failure)
            return self.value


class Models:
    def __init__(self, settings: Settings, indexes: Indexes) -> None:
        self._settings = settings
        self._indexes = indexes
        self._rerank_model = settings.section(SearchSettings).rerank_model
        self._model: _Loaded[Model] = _Loaded()
        self._reranker: _Loaded[Reranker] = _Loaded()
        self._early: dict[tuple[str, str], asyncio.Future[Vectors]] = {}
        self._interested: Counter[tuple[str, str]] = Counter()

    async def of(self, generation: Generation | None) -> Model:
        if generation is None:
            raise Halt("There is no vector index yet. Run `lorelog migrate`.")
        return await self._model.get(generation, lambda: self._load(generation))

    async def reranker(self) -> Reranker:
        name = self._rerank_model
        return await self._reranker.get(name, lambda: asyncio.to_thread(load_reranker, self._settings, name))

    @contextmanager
    def anticipating(self, query: str | None) -> Iterator[None]:
        """Starts on the query's vector, for every search within the block to use."""
        if query is None or (model := self._model.value) is None:
            yield
            return
        if (key := (model.encoder.fingerprint, query)) not in self._early:
            self._early[key] = _embed(model.encoder, query)
        self._interested[key] += 1
        try:
            yield
        finally:
            self._interested[key] -= 1
            if not self._interested[key]:
                del self._interested[key]
                self._early.pop(key).cancel()  # Or refused calls could queue work without end.

    async def embed(self, model: Model, query: str) -> Vectors:
        with self.anticipating(query):
            early = self._early.get((model.encoder.fingerprint, query))
            if early is None or model is not self._model.value:
                return await _embed(model.encoder, query)
            return await asyncio.shield(early)

    async def _load(self, generation: Generation) -> Model:
        # A store's driver is slow to import, which must not stop the event loop.
        driver = asyncio.to_thread(importlib.import_module, f"lorelog_sinks.vectors.{generation.store}_store")
        encoder, _ = await asyncio.gather(self._indexes.encoder(generation), driver)
        return Model(encoder, await asyncio.to_thread(Calibration, encoder), self._indexes.store(generation))


def _embed(encoder: Encoder, query: str) -> asyncio.Future[Vectors]:
    return asyncio.get_running_loop().run_in_executor(None, encoder.encode_query, query)
