"""Vectors and index names for the stores' tests."""

import secrets
from contextlib import asynccontextmanager

import numpy as np

from lorelog_sinks.vectors import open_store
from lorelog_sinks.vectors.interface import Key

DIMENSIONS = 64


def new_name():
    return f"test_{secrets.token_hex(6)}"


def random_vectors(count, seed=0):
    vectors = np.random.default_rng(seed).standard_normal((count, DIMENSIONS), np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def keys_of(uid, count, start=1):
    return [Key(uid, seq) for seq in range(start, start + count)]


async def found(store, tenant, uids, limit=10_000):
    return {hit.key for hit in await store.search(tenant, uids, random_vectors(1)[0], limit)}


@asynccontextmanager
async def opened(settings, kind, name=None):
    store = open_store(settings, kind, name or new_name())
    try:
        yield store
    finally:
        await store.close()


@asynccontextmanager
async def created(settings, kind, name=None):
    async with opened(settings, kind, name) as store:
        await store.create(DIMENSIONS)
        try:
            yield store
        finally:
            await store.drop()
