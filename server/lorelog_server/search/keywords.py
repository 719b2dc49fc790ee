"""BM25 over the memories that a search may touch. No statistic counts any other, so none can betray them."""

from typing import NamedTuple

import numpy as np

from lorelog_server.search.corpus import Corpus, Mask, Numbers, Postings, Scores, counts_of, positions_of
from lorelog_server.search.question import Question

_K1, _B = 0.9, 0.4
_POSTINGS_AT_MOST = 200_000  # Past this, the commonest terms are left out: they cost the most and say the least.


class Matches(NamedTuple):
    scores: Scores  # 1 is about what one word earns that no other memory has
    possible: float  # the score of a memory that had every word of the query
    exact: Scores  # how many of the query's exact terms each has
    mentions: Mask | None  # those with one of the query's ids; None if it has none
    strangers: float  # the share of the query's names that no memory has


def match(corpus: Corpus, allowed: Mask, question: Question) -> Matches:
    size, count = len(corpus), int(np.count_nonzero(allowed))

    def occurrences(terms: list[int]) -> list[Postings]:
        found = corpus.postings(terms) if terms else []
        return found if count == size else [postings[allowed[positions_of(postings)]] for postings in found]

    def tally(terms: list[int]) -> Numbers:
        return np.bincount(_positions(occurrences(terms)), minlength=size)

    scores, possible = _bm25(corpus, allowed, count, occurrences(list(question.weights)), question)
    strangers = [not len(postings) for postings in occurrences(question.names)]
    return Matches(
        scores,
        possible,
        tally(question.exact).astype(np.float64),
        tally(question.ids) > 0 if question.ids else None,
        sum(strangers) / max(len(strangers), 1),
    )


def _bm25(corpus: Corpus, allowed: Mask, count: int, found: list[Postings], question: Question) -> tuple[Scores, float]:
    if not found:
        return np.zeros(len(corpus)), 0
    frequencies = np.array([len(postings) for postings in found])
    rarity = np.log1p((count - frequencies + 0.5) / (frequencies + 0.5)) / np.log1p((count - 0.5) / 1.5)
    weights = np.fromiter(question.weights.values(), np.float64) * np.minimum(rarity, 1)
    used = _affordable(frequencies)
    postings = np.concatenate([found[term] for term in used.tolist()])
    positions, counts, lengths = positions_of(postings), counts_of(postings), corpus.facts.length
    mean_length = max(float(lengths.sum(where=allowed)) / count, 1)
    saturation = counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B / mean_length * lengths[positions]))
    earned = np.repeat(weights[used], frequencies[used]) * saturation
    return np.bincount(positions, earned, len(corpus)).astype(np.float64, copy=False), float(weights[used].sum())


def _affordable(frequencies: Numbers) -> Numbers:
    rarest = np.argsort(frequencies, kind="stable")
    spent = np.cumsum(frequencies[rarest])
    affordable: Mask = (spent <= _POSTINGS_AT_MOST) | (spent == frequencies[rarest])
    return rarest[affordable]


def _positions(found: list[Postings]) -> Numbers:
    return positions_of(np.concatenate(found)) if found else np.empty(0, np.int64)
