"""Searching a person's memory."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from lorelog_schemas.api.search import SearchRequest, SearchResult
from lorelog_server.access.caller import Caller
from lorelog_server.access.grants import authorize
from lorelog_server.background import in_background
from lorelog_server.http.route import Route
from lorelog_server.search.engine import Searcher
from lorelog_server.services import Services

_MODEL_SECONDS = 5  # A first download and export take minutes, and other calls must not wait for that.


async def search(services: Services, caller: Caller, request: SearchRequest) -> SearchResult:
    """Find memories by their words and their meaning, or those that are like an event or a target.

    The best come first. If none is relevant, `found` is false and there are no items.
    """
    searcher = services.get(Searcher)
    with searcher.anticipating(request.query):  # The model works while the policy is asked.
        async with authorize(services, caller, "search", user_id=request.user_id) as grant:
            return (await searcher.search(grant.tenant, grant.visible, request)).result()


@asynccontextmanager
async def lifespan(services: Services) -> AsyncIterator[None]:
    async with Searcher(services.settings, services.database, services.installation) as searcher:
        async with in_background(services.keep(searcher).maintain()):
            # Loading the tokenizer stops the whole process for most of a second, so it goes before the first request.
            with suppress(TimeoutError):
                await asyncio.wait_for(searcher.prepared.wait(), _MODEL_SECONDS)
            yield


ROUTES = [Route("POST", "/v1/search", search)]
