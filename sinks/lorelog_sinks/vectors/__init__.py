"""The vector stores. A store's driver is imported only when that store is opened."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from lorelog_schemas.errors import Halt
from lorelog_schemas.settings import Settings

if TYPE_CHECKING:
    from lorelog_sinks.vectors.interface import VectorStore


def open_store(settings: Settings, kind: str, name: str) -> VectorStore:
    """The index `name`, which need not exist yet. It connects on first use, and again after an outage."""
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,47}", name):
        raise Halt(f"{name!r} cannot name a vector index: use up to 48 lowercase letters, digits and underscores.")
    if kind == "weaviate":
        from lorelog_sinks.vectors.weaviate_store import WeaviateStore

        return WeaviateStore(settings, name)
    if kind == "pgvector":
        from lorelog_sinks.vectors.pgvector_store import PgvectorStore

        return PgvectorStore(settings, name)
    raise Halt(f"{kind!r} is not a vector store: use weaviate or pgvector.")
