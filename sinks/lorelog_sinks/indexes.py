"""The store and the encoder of each vector index, opened once."""

import asyncio
import re
from typing import Self

from lorelog_schemas.errors import Halt
from lorelog_schemas.settings import Settings
from lorelog_sinks.encoder import Encoder, canonical_name, load_encoder
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.generations import Generation, State, find_generation
from lorelog_sinks.postgres.installation import Installation
from lorelog_sinks.vectors import open_store
from lorelog_sinks.vectors.interface import VectorStore


class Indexes:
    """An index is always read and written with the model that made it, whatever the settings say."""

    def __init__(self, settings: Settings, installation: Installation) -> None:
        self._settings = settings
        self._prefix = f"lorelog_{installation.name}_"
        self._stores: dict[int, VectorStore] = {}
        self._encoders: dict[str, Encoder] = {}
        self._loading = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for store in self._stores.values():
            await store.close()

    def store(self, generation: Generation) -> VectorStore:
        if generation.number not in self._stores:
            name = f"{self._prefix}{generation.number}"
            self._stores[generation.number] = open_store(self._settings, generation.store, name)
        return self._stores[generation.number]

    async def beside(self, generation: Generation) -> list[int]:
        """The numbers of all this installation's indexes in that one's store, whether PostgreSQL knows them or not."""
        names = await self.store(generation).index_names()
        return [int(found[1]) for name in names if (found := re.fullmatch(f"{self._prefix}([0-9]+)", name))]

    async def encoder(self, generation: Generation) -> Encoder:
        encoder = await self._load(generation.model)
        if encoder.fingerprint != generation.fingerprint:
            del self._encoders[generation.model]  # A later `reindex` may have made an index of the new weights.
            encoder = await self._load(generation.model)
        if encoder.fingerprint != generation.fingerprint:
            raise Halt(
                f"The model `{generation.model}` has other weights ({encoder.fingerprint[:12]}) than when the index "
                f"was built ({generation.fingerprint[:12]}). Restore them, or run `lorelog reindex`."
            )
        return encoder

    async def configured_encoder(self) -> Encoder:
        return await self._load(canonical_name(self._settings.embedding_model))

    def require_match(self, generation: Generation) -> None:
        if problem := self.mismatch(generation):
            raise Halt(problem)

    def mismatch(self, generation: Generation) -> str | None:
        """How the settings differ from the index, if they do."""
        model, store = canonical_name(self._settings.embedding_model), self._settings.vector_store
        if model != generation.model:
            return (
                f"The vectors were made by `{generation.model}`, but LORELOG_EMBEDDING_MODEL is `{model}`. "
                "Set it back, or run `lorelog reindex` to change the model."
            )
        if store != generation.store:
            return (
                f"The vectors are in {generation.store}, but LORELOG_VECTOR_STORE is {store}. "
                "Set it back, or run `lorelog reindex` to move them."
            )
        return None

    async def _load(self, model: str) -> Encoder:
        if model not in self._encoders:
            async with self._loading:
                if model not in self._encoders:
                    self._encoders[model] = await asyncio.to_thread(load_encoder, self._settings, model)
        return self._encoders[model]


async def require_generation(db: Connection, state: State = "active") -> Generation:
    if generation := await find_generation(db, state):
        return generation
    raise Halt("There is no vector index yet. Run `lorelog migrate`.")
