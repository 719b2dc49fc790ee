"""A search, from the request to the memories. It neither authorises nor audits: its callers do."""

import asyncio
import logging
import time
from collections.abc import Collection
from contextlib import AbstractContextManager
from functools import partial
from typing import Self

from msgspec.structs import replace

from lorelog_schemas.api.search import SearchRequest
from lorelog_schemas.errors import Halt, Rejected, Unavailable
from lorelog_schemas.events import Tenant
from lorelog_schemas.settings import Settings
from lorelog_server.search import meaning, reranking
from lorelog_server.search.inquiry import Inquiry, compute, open_inquiry
from lorelog_server.search.models import Models
from lorelog_server.search.outcome import Candidate, Outcome
from lorelog_server.search.ranking import Nearest, rank
from lorelog_server.search.results import load_candidates
from lorelog_server.search.selection import Selection
from lorelog_server.search.settings import SearchSettings
from lorelog_server.search.shelves import Shelf, Shelves
from lorelog_sinks.indexes import Indexes, require_generation
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.filters import Arguments, Visibility, filter_condition
from lorelog_sinks.postgres.installation import Installation
from lorelog_sinks.postgres.search import Standing

log = logging.getLogger(__name__)

_EXPLAINED = 10  # of those past the limit, and of those that were refused
_RERANKS_AT_ONCE = 2  # so that threads are left for ordinary searches
_TIDY_SECONDS = 60
_COMPLAIN_SECONDS = 30


class Searcher:
    def __init__(self, settings: Settings, database: Database, installation: Installation) -> None:
        self.indexes = Indexes(settings, installation)
        self._options = settings.section(SearchSettings)
        self._database = database
        self._hasher = installation.hasher
        self._models = Models(settings, self.indexes)
        self._shelves = Shelves(database, self._options.search_cache_megabytes << 20)
        self._reranking = asyncio.Semaphore(_RERANKS_AT_ONCE)
        self._quiet_until = 0.0
        self.prepared = asyncio.Event()  # `maintain` has loaded the model, or has failed to

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.indexes.__aexit__(*error)

    async def maintain(self) -> None:
        """For a server: loads the model before the first search needs it, and then frees what is not used."""
        try:
            async with self._database.writer() as db:
                generation = await require_generation(db)
            await self._models.of(generation)
        except (Unavailable, Halt) as error:
            self._complain(error)
        self.prepared.set()
        while True:
            await asyncio.sleep(_TIDY_SECONDS)
            self._shelves.drop_idle(time.monotonic())

    def anticipating(self, query: str | None) -> AbstractContextManager[None]:
        """Starts to embed the query at once. Searches for it within the block share the result."""
        return self._models.anticipating(query)

    async def search(
        self,
        tenant: Tenant,
        visible: Visibility,
        request: SearchRequest,
        *,
        without_types: Collection[str] = (),
        example: str | None = None,
        explain: bool = False,
    ) -> Outcome:
        """Searches the person of `visible`. It opens its own connections, so do not call it while holding one.

        `example` stands for the text of `like_target_id`. With `explain`, the best that were dropped are loaded too.
        """
        _check(request, tenant)
        if not visible.uids:
            return Outcome(reason="no memories")
        selection = Selection(self._database, self._hasher, tenant, replace(visible, others=None))
        with self.anticipating(request.query):
            shelf, standing = await self._shelves.current(tenant.id, visible.uids)
            inquiry = await open_inquiry(selection, shelf.corpus, request, without_types, example)
            if isinstance(inquiry, str):
                return Outcome(reason=inquiry)
            nearest, complete = await self._nearest(inquiry, shelf, standing)
        ranked = partial(rank, inquiry.corpus, inquiry.allowed, inquiry.question, inquiry.matches, nearest)
        extra = _EXPLAINED if explain else 0
        wanted = max(request.limit + extra, reranking.CANDIDATES if request.rerank else 0)
        candidates = await load_candidates(inquiry, await compute(ranked, inquiry.corpus), nearest, wanted, extra)
        passed = [candidate for candidate in candidates if candidate.verdict == "kept"]
        if request.rerank and len(passed) > 1:
            passed, reranked = await self._rerank(inquiry.text, passed)
            complete &= reranked
        dropped = [replace(candidate, verdict="past_limit") for candidate in passed[request.limit :][:extra]]
        dropped += [candidate for candidate in candidates if candidate.verdict != "kept"]
        return Outcome(passed[: request.limit], dropped, not complete, "" if passed else "nothing is relevant")

    async def _nearest(self, inquiry: Inquiry, shelf: Shelf, standing: Standing) -> tuple[Nearest | None, bool]:
        """The memories that are nearest in meaning, and whether all could be compared."""
        try:
            model = await self._models.of(standing.generation)
        except Halt as error:
            self._complain(error)
            return None, False
        vector = await self._models.embed(model, inquiry.text)
        try:
            stored = await meaning.stored(model.store, inquiry, vector)
        except (Unavailable, Halt) as error:
            _, latest = await self._shelves.current(shelf.tenant, inquiry.corpus.uids)
            if latest.generation != standing.generation:
                return await self._nearest(inquiry, shelf, latest)  # A `reindex` has dropped the index under us.
            self._complain(error)
            stored = None
        most = self._options.search_unembedded
        waiting, all_of_them = await meaning.unembedded(model.encoder, inquiry, shelf, standing, vector, most)
        self._shelves.recount(shelf)
        near = waiting.joined(stored or meaning.NOTHING)
        nearest = Nearest(*near, model.calibration.scale(inquiry.text, vector)) if len(near.positions) else None
        return nearest, all_of_them and stored is not None

    async def _rerank(self, query: str, candidates: list[Candidate]) -> tuple[list[Candidate], bool]:
        try:
            reranker = await self._models.reranker()
        except Halt as error:
            self._complain(error)
            return candidates, False
        async with self._reranking:
            return await asyncio.to_thread(reranking.rerank, reranker, query, candidates), True

    def _complain(self, error: Exception) -> None:
        if (now := time.monotonic()) >= self._quiet_until:
            self._quiet_until = now + _COMPLAIN_SECONDS
            log.warning("search is degraded: %s", error)


def _check(request: SearchRequest, tenant: Tenant) -> None:
    if sum(given is not None for given in (request.query, request.like_event_id, request.like_target_id)) != 1:
        raise Rejected("Give exactly one of `query`, `like_event_id` and `like_target_id`.")
    if request.query is not None and request.query.isspace():
        raise Rejected("`query` is blank.")
    filter_condition(request, tenant.zone, Arguments())  # A bad filter is refused even for an empty memory.
