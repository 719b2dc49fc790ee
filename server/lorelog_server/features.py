"""Finds the features in `routes/`."""

import pkgutil
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

from lorelog_server import routes
from lorelog_server.services import Services


def all_routes() -> list[Any]:
    """`Route`s, and Litestar's own handlers for what is not a JSON call."""
    return [route for feature in _features() for route in feature.ROUTES]


@asynccontextmanager
async def running_features(services: Services) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        for feature in _features():
            if hasattr(feature, "lifespan"):
                await stack.enter_async_context(feature.lifespan(services))
        yield


def _features() -> list[ModuleType]:
    return [import_module(f"{routes.__name__}.{module.name}") for module in pkgutil.iter_modules(routes.__path__)]
