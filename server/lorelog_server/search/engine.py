"""A search, from the request to the memories. It neither authorises nor audits: its callers do."""

import asyncio
import logging
import time
from collections.abc import Collection
from contextlib import AbstractContextManager
from datetime import datetime
from typing import NamedTuple, Self

import numpy as np

from lorelog_schemas.api.search import SearchRequest
from lorelog_schemas.errors import Halt, Rejected, Unavailable
from lorelog_schemas.events import Tenant
from lorelog_schemas.searchable import searchable_text
from lorelog_schemas.settings import Settings
from lorelog_server.search import gate, meaning
from lorelog_server.search.corpus import Corpus, Mask
from lorelog_server.search.keywords import Matches, match
from lorelog_server.search.models import Models
from lorelog_server.search.outcome import Candidate, Outcome, Verdict
from lorelog_server.search.question import Question, read_example, read_question
from lorelog_server.search.ranking import Nearest, Ranking, rank
from lorelog_server.search.selection import Selection, as_event, example_of
from lorelog_server.search.settings import SearchSettings
from lorelog_server.search.shelves import Shelf, Shelves
from lorelog_sinks.indexes import Indexes, require_generation
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.filters import Arguments, Visibility, filter_condition
from lorelog_sinks.postgres.installation import Installation
from lorelog_sinks.postgres.search import Standing, load_rows
from lorelog_sinks.vectors.interface import Key

log = logging.getLogger(__name__)

NEAREST = 60
_EXPLAINED = 10
_QUICK_MEMORIES, _QUICK_CHARACTERS = 5000, 1000  # Below these, a thread would cost more than the work.
_TIDY_SECONDS = 60
_COMPLAIN_SECONDS = 30


class Inquiry(NamedTuple):
    """One search, once it is known what it looks for and where."""

    request: SearchRequest
    selection: Selection
    shelf: Shelf
    corpus: Corpus
    allowed: Mask
    text: str
    question: Question
    matches: Matches


class Searcher:
    def __init__(self, settings: Settings, database: Database, installation: Installation) -> None:
        self.indexes = Indexes(settings, installation)
        self._options = settings.section(SearchSettings)
        self._database = database
        self._installation = installation
        self._models = Models(self.indexes)
        self._shelves = Shelves(database, self._options.search_cache_megabytes << 20)
        self._complained_at = -float(_COMPLAIN_SECONDS)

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
        selection = Selection(self._database, tenant, Visibility(tenant.id, visible.uids, visible.view))
        with self.anticipating(request.query):
            shelf, standing = await self._shelves.current(tenant.id, visible.uids)
            inquiry = await self._inquiry(selection, shelf, request, without_types, example)
            if isinstance(inquiry, str):
                return Outcome(reason=inquiry)
            nearest, degraded = await self._meaning(inquiry, standing)
        corpus, limit = inquiry.corpus, request.limit + (_EXPLAINED if explain else 0)
        arguments = corpus, inquiry.allowed, inquiry.question, inquiry.matches, nearest, max(4 * limit, NEAREST)
        ranking = rank(*arguments) if len(corpus) < _QUICK_MEMORIES else await asyncio.to_thread(rank, *arguments)
        candidates = await self._candidates(inquiry, ranking, nearest, explain)
        kept = [candidate for candidate in candidates if candidate.verdict == "kept"]
        dropped = [candidate for candidate in candidates if candidate.verdict != "kept"]
        return Outcome(kept, dropped, degraded, "" if kept else "nothing is relevant")

    async def _inquiry(
        self,
        selection: Selection,
        shelf: Shelf,
        request: SearchRequest,
        without_types: Collection[str],
        example: str | None,
    ) -> Inquiry | str:
        """Or else the reason why there can be no result."""
        corpus, text = shelf.corpus, request.query or example
        if not len(corpus):
            return "no memories"
        allowed = await selection.allowed(corpus, request, without_types)
        if request.query is None:
            models = await selection.models(self._installation.hasher, request)
            text = text or example_of(models)
            if models:
                allowed &= await selection.others(corpus, request, models)
        if not text:
            return "no such event or target"
        if not allowed.any():
            return "no memory passes the filters"

        def read() -> tuple[Question, Matches]:
            now = datetime.now(selection.tenant.zone)
            question = read_example(text) if request.query is None else read_question(text, now)
            return question, match(corpus, allowed, question)

        quick = len(corpus) < _QUICK_MEMORIES and len(text) < _QUICK_CHARACTERS
        question, matches = read() if quick else await asyncio.to_thread(read)
        if matches.mentions is not None and not matches.mentions.any():
            return "no memory has that id"
        return Inquiry(request, selection, shelf, corpus, allowed, text, question, matches)

    async def _meaning(self, inquiry: Inquiry, standing: Standing) -> tuple[Nearest | None, bool]:
        """The nearest memories, and whether any could not be compared."""
        shelf, corpus, allowed = inquiry.shelf, inquiry.corpus, inquiry.allowed
        try:
            if standing.generation is None:
                raise Halt("There is no vector index yet. Run `lorelog migrate`.")
            model = await self._models.of(standing.generation)
        except Halt as error:
            self._complain(error)
            return None, True
        vector = await self._models.embed(model, inquiry.text)
        count, complete = max(inquiry.request.limit, NEAREST), True
        try:
            stored = meaning.StoredVectors(model.store, shelf.tenant, corpus, vector)
            near = await stored.nearest(allowed, count)
        except (Unavailable, Halt) as error:
            _, latest = await self._shelves.current(shelf.tenant, corpus.uids)
            if latest.generation != standing.generation:
                return await self._meaning(inquiry, latest)  # A `reindex` has dropped the index under us.
            self._complain(error)
            near, complete = meaning.NOTHING, False
        waiting = np.flatnonzero(corpus.mask_of(standing.unembedded) & allowed)
        newest = waiting[np.argsort(corpus.facts.time[waiting], kind="stable")[-self._options.search_unembedded :]]
        if len(newest):
            near = near.joined(await meaning.unembedded(self._database, model.encoder, shelf, corpus, newest, vector))
        elif not standing.unembedded:
            shelf.vectors = {}
        self._shelves.recount(shelf)
        return Nearest(*near.best(count), model.calibration.scale(vector)), not complete or len(newest) < len(waiting)

    async def _candidates(
        self, inquiry: Inquiry, ranking: Ranking, nearest: Nearest | None, explain: bool
    ) -> list[Candidate]:
        """Content and permission come from PostgreSQL, whatever the indexes say."""
        selection = inquiry.selection
        cosines = (
            {} if nearest is None else dict(zip(nearest.positions.tolist(), nearest.cosines.tolist(), strict=True))
        )
        certainties = [
            None if position not in cosines else round(min((1 + cosines[position]) / 2, 1), 4)
            for position in ranking.positions.tolist()
        ]
        verdicts = _verdicts(inquiry, ranking, certainties)
        kept = [place for place, verdict in enumerate(verdicts) if verdict == "kept"]
        dropped = [place for place, verdict in enumerate(verdicts) if verdict != "kept"][:_EXPLAINED] if explain else []
        if not (chosen := kept + dropped):
            return []
        places = inquiry.corpus.places(ranking.positions[chosen])
        async with self._database.reader(selection.tenant.id) as db:
            actions = await load_rows(db, selection.tenant, selection.visible, places)
        parts = np.round([ranking.scores[chosen], ranking.keyword[chosen], ranking.context[chosen]], 4).T.tolist()
        candidates = []
        for at, place, (score, keyword, context) in zip(chosen, places, parts, strict=True):
            if action := actions.get(key := Key(place.uid, place.seq)):
                text = searchable_text(as_event(action))
                candidates.append(Candidate(key, action, text, score, certainties[at], keyword, context, verdicts[at]))
        return candidates

    def _complain(self, error: Exception) -> None:
        if (now := time.monotonic()) - self._complained_at > _COMPLAIN_SECONDS:
            self._complained_at = now
            log.warning("search is degraded: %s", error)


def _check(request: SearchRequest, tenant: Tenant) -> None:
    if sum(given is not None for given in (request.query, request.like_event_id, request.like_target_id)) != 1:
        raise Rejected("Give exactly one of `query`, `like_event_id` and `like_target_id`.")
    if request.query is not None and request.query.isspace():
        raise Rejected("`query` is blank.")
    filter_condition(request, tenant.zone, Arguments())  # A bad filter is refused even for an empty memory.


def _verdicts(inquiry: Inquiry, ranking: Ranking, certainties: list[float | None]) -> list[Verdict]:
    least, room = inquiry.request.min_certainty, inquiry.request.limit
    passed = bool(inquiry.matches.exact.any()) or inquiry.matches.mentions is not None or gate.passes(ranking.evidence)
    verdicts: list[Verdict] = []
    for related, certainty in zip(ranking.related.tolist(), certainties, strict=True):
        if least is None and not (passed and related):
            verdicts.append("not_relevant")
        elif least is not None and (certainty or 0) < least:
            verdicts.append("below_certainty")
        else:
            verdicts.append("kept" if room > 0 else "past_limit")
            room -= 1
    return verdicts
