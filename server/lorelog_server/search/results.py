"""The last step of a search: a verdict on each ranked memory, and the rows of those that are shown."""

import math

import numpy as np

from lorelog_schemas.api.actions import Action
from lorelog_schemas.searchable import searchable_text
from lorelog_server.search.corpus import Scores
from lorelog_server.search.inquiry import Inquiry
from lorelog_server.search.outcome import Candidate, Verdict
from lorelog_server.search.ranking import Nearest, Ranking
from lorelog_server.search.selection import as_event
from lorelog_sinks.postgres.search import load_rows
from lorelog_sinks.vectors.interface import Key


async def load_candidates(
    inquiry: Inquiry, ranking: Ranking, nearest: Nearest | None, wanted: int, refused: int
) -> list[Candidate]:
    """The best `wanted` that pass, and then the best `refused` that do not.

    Content and permission come from PostgreSQL, whatever the indexes say.
    """
    certainties, least = _certainties(ranking, nearest), inquiry.request.min_certainty
    kept = ranking.relevant if least is None else np.nan_to_num(certainties) >= least
    refusal: Verdict = "not_relevant" if least is None else "below_certainty"
    chosen = np.flatnonzero(kept)[:wanted].tolist() + np.flatnonzero(~kept)[:refused].tolist()
    if not chosen:
        return []
    positions = ranking.positions[chosen]
    before = ranking.before[chosen] if inquiry.request.rerank else np.full(len(chosen), -1)
    actions = await _load(inquiry, {*positions.tolist(), *before.tolist()} - {-1})
    parts = np.array([ranking.scores, ranking.keyword, ranking.context, certainties])[:, chosen].round(4).T.tolist()
    candidates = []
    for at, key, (score, keyword, context, certainty), earlier in zip(
        chosen, inquiry.corpus.keys(positions), parts, before.tolist(), strict=True
    ):
        if action := actions.get(int(ranking.positions[at])):
            text = action.text or searchable_text(as_event(action))
            verdict: Verdict = "kept" if kept[at] else refusal
            judged = score, None if math.isnan(certainty) else certainty, keyword, context, verdict
            candidates.append(Candidate(key, action, text, *judged, actions.get(earlier)))
    return candidates


async def _load(inquiry: Inquiry, positions: set[int]) -> dict[int, Action]:
    selection, places = inquiry.selection, inquiry.corpus.places(np.fromiter(positions, np.int64))
    async with selection.database.reader(selection.tenant.id) as db:
        actions = await load_rows(db, selection.tenant, selection.visible, places)
    keys = (Key(place.uid, place.seq) for place in places)
    return {position: actions[key] for position, key in zip(positions, keys, strict=True) if key in actions}


def _certainties(ranking: Ranking, nearest: Nearest | None) -> Scores:
    """NaN for those that are not among the nearest."""
    if nearest is None:
        return np.full(len(ranking.positions), np.nan)
    return nearest.look_up(((1 + nearest.cosines) / 2).clip(0, 1).round(4), ranking.positions, np.nan)
