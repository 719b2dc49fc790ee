"""BM25 over the memories that a search may touch. No statistic counts any other, so none can betray them."""

from typing import NamedTuple

import numpy as np

from lorelog_server.search.corpus import Corpus, Mask, Numbers, Postings, Scores, counts_of, positions_of
from lorelog_server.search.question import Question

_K1, _B = 0.9, 0.4
_LONGEST = 5  # times the mean; a word still counts in a very long text
_COMMON = 0.2  # what a word that every memory has still covers
_POSTINGS_AT_MOST = 200_000  # Past this, the commonest terms are left out: they cost the most and say the least.


class Matches(NamedTuple):
    scores: Scores  # 1 is about what one word earns that no other memory has
    coverage: Scores  # each memory's share of the query's words, rare ones counting more
    exact: Numbers  # above 0 for one that has an id of the query, and highest if that is its target
    mentions: Mask | None  # those with one of the query's ids; None if it has none
    strangers: float  # the share of the query's names that no memory has


def match(corpus: Corpus, allowed: Mask, question: Question) -> Matches:
    size, count = len(corpus), int(np.count_nonzero(allowed))

    def occurrences(terms: list[int]) -> list[Postings]:
        found = corpus.postings(terms) if terms else []
        return found if count == size else [postings[allowed[positions_of(postings)]] for postings in found]

    def tally(terms: list[int]) -> Numbers:
        return np.bincount(_positions(occurrences(terms)), minlength=size)

    scores, coverage = _bm25(corpus, allowed, count, occurrences(list(question.weights)), question)
    exact, mentions = tally(question.exact), tally(question.ids) > 0 if question.ids else None
    strangers = [not len(postings) for postings in occurrences(question.names)]
    unknown = sum(strangers) / max(len(strangers), 1)
    return Matches(scores, coverage, exact if mentions is None else exact + mentions, mentions, unknown)


def _bm25(
    corpus: Corpus, allowed: Mask, count: int, found: list[Postings], question: Question
) -> tuple[Scores, Scores]:
    if not found:
        return np.zeros(len(corpus)), np.zeros(len(corpus))
    frequencies = np.array([len(postings) for postings in found])
    used = _affordable(frequencies)
    frequencies, weights = frequencies[used], np.fromiter(question.weights.values(), np.float64)[used]
    rarity = np.minimum(np.log1p((count - frequencies + 0.5) / (frequencies + 0.5)) / np.log1p((count - 0.5) / 1.5), 1)
    postings = np.concatenate([found[term] for term in used.tolist()])
    positions, counts, lengths = positions_of(postings), counts_of(postings), corpus.facts.length
    relative = np.minimum(lengths[positions] / max(float(lengths.sum(where=allowed)) / count, 1), _LONGEST)
    saturation = counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * relative))
    scores = np.bincount(positions, np.repeat(weights * rarity, frequencies) * saturation, len(corpus))
    shares = weights * (_COMMON + rarity)
    covered = np.bincount(positions, np.repeat(shares / shares.sum(), frequencies), len(corpus))
    return scores.astype(np.float64, copy=False), covered.astype(np.float64, copy=False)


def _affordable(frequencies: Numbers) -> Numbers:
    rarest = np.argsort(frequencies, kind="stable")
    spent = np.cumsum(frequencies[rarest])
    affordable: Mask = (spent <= _POSTINGS_AT_MOST) | (spent == frequencies[rarest])
    return rarest[affordable]


def _positions(found: list[Postings]) -> Numbers:
    return positions_of(np.concatenate(found)) if found else np.empty(0, np.int64)
