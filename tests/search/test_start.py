"""The API loads the model before it takes requests, unless that takes long."""

import asyncio
from types import SimpleNamespace

import pytest

from lorelog_server.routes import search
from lorelog_sinks.indexes import Indexes
from lorelog_sinks.postgres.installation import load_installation


@pytest.mark.parametrize(("hangs", "patience"), [(False, 200), (True, 0.1)])
def test_the_start_waits_for_the_model(shared_api, monkeypatch, hangs, patience):
    running, load, loaded = shared_api.deployment, Indexes.encoder, []

    async def watched(*arguments):
        loaded.append(await (asyncio.Event().wait() if hangs else load(*arguments)))
        return loaded[0]

    async def start():
        stores = {"database": running.database, "installation": await load_installation(running.database)}
        async with search.lifespan(SimpleNamespace(settings=running.settings, keep=lambda kept: kept, **stores)):
            return len(loaded)

    monkeypatch.setattr(Indexes, "encoder", watched)
    monkeypatch.setattr(search, "_MODEL_SECONDS", patience)
    assert running.call(start()) == (0 if hangs else 1)
