"""The last step of a search: a verdict on each ranked memory, and the rows of those that are shown."""

import numpy as np

from lorelog_schemas.api.actions import Action
from lorelog_schemas.searchable import searchable_text
from lorelog_server.search import gate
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
    certainties = _certainties(ranking, nearest)
    verdicts = _verdicts(inquiry, ranking, certainties)
    chosen = [at for at, verdict in enumerate(verdicts) if verdict == "kept"][:wanted]
    chosen += [at for at, verdict in enumerate(verdicts) if verdict != "kept"][:refused]
    if not chosen:
        return []
    positions = ranking.positions[chosen]
    before = ranking.before[chosen] if inquiry.request.rerank else np.full(len(chosen), -1)
    actions = await _load(inquiry, {*positions.tolist(), *before.tolist()} - {-1})
    parts = np.array([ranking.scores, ranking.keyword, ranking.context])[:, chosen].round(4).T.tolist()
    candidates = []
    for at, key, (score, keyword, context), earlier in zip(
        chosen, inquiry.corpus.keys(positions), parts, before.tolist(), strict=True
    ):
        if action := actions.get(int(ranking.positions[at])):
            text = action.text or searchable_text(as_event(action))
            judged = score, certainties[at], keyword, context, verdicts[at]
            candidates.append(Candidate(key, action, text, *judged, actions.get(earlier)))
    return candidates


async def _load(inquiry: Inquiry, positions: set[int]) -> dict[int, Action]:
    selection, places = inquiry.selection, inquiry.corpus.places(np.fromiter(positions, np.int64))
    async with selection.database.reader(selection.tenant.id) as db:
        actions = await load_rows(db, selection.tenant, selection.visible, places)
    keys = (Key(place.uid, place.seq) for place in places)
    return {position: actions[key] for position, key in zip(positions, keys, strict=True) if key in actions}


def _certainties(ranking: Ranking, nearest: Nearest | None) -> list[float | None]:
    measured = {}
    if nearest is not None:
        certainties = ((1 + nearest.cosines) / 2).clip(0, 1).round(4)
        measured = dict(zip(nearest.positions.tolist(), certainties.tolist(), strict=True))
    return [measured.get(position) for position in ranking.positions.tolist()]


def _verdicts(inquiry: Inquiry, ranking: Ranking, certainties: list[float | None]) -> list[Verdict]:
    if (least := inquiry.request.min_certainty) is not None:
        return ["kept" if (certainty or 0) >= least else "below_certainty" for certainty in certainties]
    about_a_time = ranking.evidence.dated and not inquiry.question.topical
    passed = about_a_time or inquiry.matches.exact.any() or gate.passes(ranking.evidence)
    return ["kept" if passed and related else "not_relevant" for related in ranking.related.tolist()]
