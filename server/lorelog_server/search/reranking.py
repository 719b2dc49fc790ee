"""A second opinion on the order of the best candidates, from a cross-encoder."""

from msgspec.structs import replace

from lorelog_schemas.searchable import embedded_text
from lorelog_server.search.outcome import Candidate
from lorelog_server.search.selection import as_event
from lorelog_sinks.encoder import Reranker

CANDIDATES = 30
_WEIGHT = 0.8
_TRUSTED = 5  # Further below its favourite, the model no longer tells better from worse.


def rerank(reranker: Reranker, query: str, candidates: list[Candidate]) -> list[Candidate]:
    """Blocks. The memories that the model can read trade places, and the scores of those places, among themselves."""
    texts = {
        place: embedded_text(as_event(candidate.action))
        for place, candidate in enumerate(candidates[:CANDIDATES])
        if reranker.reads(candidate.text)
    }
    if len(texts) < 2 or not reranker.reads(query):
        return candidates
    logits = reranker.score(query, list(texts.values()))
    opinions = dict(zip(texts, (logits - logits.max()).clip(-_TRUSTED).tolist(), strict=True))
    best = sorted(texts, key=lambda place: candidates[place].score + _WEIGHT * opinions[place], reverse=True)
    reordered = list(candidates)
    for place, source in zip(texts, best, strict=True):
        reordered[place] = replace(candidates[source], score=candidates[place].score)
    return reordered
