"""A second opinion on the order of the best candidates, from a cross-encoder."""

from msgspec.structs import replace

from lorelog_schemas.searchable import embedded_text
from lorelog_server.search.outcome import Candidate
from lorelog_server.search.selection import as_event
from lorelog_sinks.encoder import Reranker

CANDIDATES = 30
_WEIGHT = 0.5
_SHARED = 0.5
_TRUSTED = 7  # Further below its favourite, the model no longer tells better from worse.
_LEAD_CHARACTERS = 120


def rerank(reranker: Reranker, query: str, candidates: list[Candidate]) -> list[Candidate]:
    """Blocks. The memories that the model can read trade places, and the scores of those places, among themselves."""
    texts = {
        place: _passage(candidate)
        for place, candidate in enumerate(candidates[:CANDIDATES])
        if reranker.reads(candidate.text)
    }
    if len(texts) < 2 or not reranker.reads(query):
        return candidates
    logits = reranker.score(query, list(texts.values()))
    gains = dict(zip(texts, (_WEIGHT * (logits - logits.max() + _TRUSTED).clip(0)).tolist(), strict=True))
    # The turn before was part of the passage, so it shares in the gain.
    shared = {lead.event_id: _SHARED * gain for place, gain in gains.items() if (lead := candidates[place].before)}
    scores = {at: candidates[at].score + gains[at] + shared.get(candidates[at].action.event_id, 0) for at in texts}
    best = sorted(texts, key=scores.__getitem__, reverse=True)
    reordered = list(candidates)
    for place, source in zip(texts, best, strict=True):
        reordered[place] = replace(candidates[source], score=candidates[place].score)
    return reordered


def _passage(candidate: Candidate) -> str:
    """An answer may make no sense without the end of the turn before it."""
    lead = "" if candidate.before is None else embedded_text(as_event(candidate.before))
    if len(lead) > _LEAD_CHARACTERS:
        lead = lead[-_LEAD_CHARACTERS:].split(" ", 1)[-1]
    return f"{lead} {embedded_text(as_event(candidate.action))}".strip()
