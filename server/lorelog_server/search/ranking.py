"""One score for each memory, from its words, its meaning, its conversation, and who said it when."""

from datetime import datetime
from typing import NamedTuple

import numpy as np

from lorelog_schemas.entries import microseconds, name_hash
from lorelog_schemas.periods import Period
from lorelog_server.search import gate
from lorelog_server.search.corpus import Corpus, Mask, Numbers, Scores
from lorelog_server.search.keywords import Matches
from lorelog_server.search.question import Question


class Weights(NamedTuple):
    """Scores are in spreads of the model's cosines; see `gate`."""

    keyword: float = 2.0
    follows: tuple[float, ...] = (0.4, 0.2)  # of the scores of the turns before: an answer follows its question
    precedes: tuple[float, ...] = (0.25, 0.15)
    conversation: float = 0.5  # of the best score in it
    period: float = 4.5
    speaker: float = 2.0
    length: float = 0.5


WEIGHTS = Weights()
NEAREST = 40
_SEEDS = 300  # Only the best matches lend their scores to their conversations.
_EXACT = 100.0
_SLIGHT = 1e-3  # makes a memory a candidate, and no more
_USUAL_TURN = 30  # terms
_NOTE = name_hash("note")
_DAY = 86_400_000_000
_YEARS_BACK = 10


class Nearest(NamedTuple):
    """The memories that are closest in meaning, the nearest first. There is at least one."""

    positions: Numbers
    cosines: Scores
    scale: gate.Scale

    @property
    def closeness(self) -> Scores:
        return (self.cosines - self.scale.mean) / self.scale.spread

    def look_up(self, values: Scores, positions: Numbers, missing: float) -> Scores:
        """Of `values`, which has one for each of the nearest, those at the positions."""
        order = np.argsort(self.positions)
        at = order[np.minimum(self.positions.searchsorted(positions, sorter=order), len(order) - 1)]
        return np.where(self.positions[at] == positions, values[at], missing)


class Ranking(NamedTuple):
    """The best first. The arrays are parallel."""

    positions: Numbers
    scores: Scores
    keyword: Scores
    context: Scores
    relevant: Mask  # False for what merely happens to be nearer than the rest
    before: Numbers  # the position of the turn before it, or -1


def rank(
    corpus: Corpus,
    allowed: Mask,
    question: Question,
    matches: Matches,
    nearest: Nearest | None,
    weights: Weights = WEIGHTS,
) -> Ranking:
    own = weights.keyword * matches.scores
    if nearest is not None:
        closeness = nearest.closeness
        # Those beyond the list count as its last, which is the most that they could be.
        own[nearest.positions] += np.maximum(closeness - closeness[:NEAREST][-1], 0) + _SLIGHT * (1 + nearest.cosines)
    own += _EXACT * matches.exact
    dated = _within(corpus.facts.time, allowed, question.periods)
    if question.periods:
        own += _SLIGHT * dated
    if matches.mentions is not None:
        own[~matches.mentions] = 0
    seeds = best_of(own, np.flatnonzero(own), max(_SEEDS, 0 if nearest is None else len(nearest.positions)))
    if question.periods:
        seeds = np.union1d(seeds, best_of(own, np.flatnonzero(dated & (own > 0)), _SEEDS))
    relevant = np.zeros(len(corpus), bool)
    if matches.mentions is None:
        relevant[seeds] = _admitted(corpus, allowed, seeds, matches, nearest, dated)
    relevant[seeds] |= (matches.exact[seeds] > 0) | (dated[seeds] & (not question.topical))
    positions, context, beside, before = _with_conversations(corpus, allowed, seeds, own, relevant, weights)
    timely = (weights.period if question.topical else _EXACT) * dated[positions]
    scores = own[positions] + context + timely + _bearing(corpus, positions, question, weights)
    best = np.lexsort((-corpus.facts.time[positions], -scores))  # The newer of equals comes first.
    chosen = positions[best]
    keyword = weights.keyword * matches.scores[chosen]
    return Ranking(chosen, scores[best], keyword, context[best], relevant[chosen] | beside[best], before[best])


def best_of(scores: Scores, among: Numbers, count: int) -> Numbers:
    return among if len(among) <= count else among[np.argpartition(scores[among], -count)[-count:]]


def _admitted(
    corpus: Corpus, allowed: Mask, seeds: Numbers, matches: Matches, nearest: Nearest | None, dated: Mask
) -> Mask:
    turns, notes = allowed & (corpus.facts.conversation != 0), allowed & (corpus.facts.action_type == _NOTE)
    kinds = gate.TURN * turns[seeds] + gate.NOTE * notes[seeds]
    memories = np.array([np.count_nonzero(kind) for kind in (allowed ^ notes ^ turns, notes, turns)])
    evidence = gate.Evidence(_closeness(seeds, nearest), matches.coverage[seeds], dated[seeds], kinds)
    return gate.admitted(evidence, memories, matches.strangers)


def _closeness(positions: Numbers, nearest: Nearest | None) -> Scores:
    """NaN for one that a short list lacks, since it cannot have been compared."""
    if nearest is None:
        return np.full(len(positions), np.nan)
    closeness = nearest.closeness
    return nearest.look_up(closeness, positions, closeness[NEAREST - 1] if len(closeness) >= NEAREST else np.nan)


def _with_conversations(
    corpus: Corpus, allowed: Mask, seeds: Numbers, own: Scores, relevant: Mask, weights: Weights
) -> tuple[Numbers, Scores, Mask, Numbers]:
    """The seeds and the turns around them. For each: its gain, if it adjoins a relevant turn, and the one before."""
    facts = corpus.facts
    spoken = facts.conversation[seeds] != 0
    alone = seeds[~spoken]
    if not spoken.any():
        return alone, np.zeros(len(alone)), np.zeros(len(alone), bool), np.full(len(alone), -1)
    turns = _turns(corpus, allowed, facts.conversation[seeds[spoken]])
    conversation, scores = facts.conversation[turns], np.minimum(own[turns], _EXACT / 10)
    strong = relevant[turns]
    lent, beside = np.zeros(len(turns)), np.zeros(len(turns), bool)
    for gap, (follows, precedes) in enumerate(zip(weights.follows, weights.precedes, strict=True), 1):
        same = conversation[gap:] == conversation[:-gap]
        lent[gap:] += follows * scores[:-gap] * same
        lent[:-gap] += precedes * scores[gap:] * same
        beside[gap:] |= strong[:-gap] & same
        beside[:-gap] |= strong[gap:] & same
    starts = np.flatnonzero(np.append(True, conversation[1:] != conversation[:-1]))
    best = np.repeat(np.maximum.reduceat(scores, starts), np.diff(starts, append=len(turns)))
    before = np.roll(turns, 1)
    before[starts] = -1
    keep = (lent > 0) | (scores > 0)
    # What stands alone is its own conversation, or any chat would outrank an equally good note.
    solo = (weights.conversation + weights.follows[0]) * np.minimum(own[alone], _EXACT / 10)
    return (
        np.concatenate([turns[keep], alone]),
        np.concatenate([(lent + weights.conversation * best)[keep], solo]),
        np.concatenate([beside[keep], np.zeros(len(alone), bool)]),
        np.concatenate([before[keep], np.full(len(alone), -1)]),
    )


def _turns(corpus: Corpus, allowed: Mask, conversations: Numbers) -> Numbers:
    """Of those conversations and perhaps a few more, each in its order."""
    facts = corpus.facts
    wanted = np.zeros(1 << 16, bool)
    wanted[conversations & 0xFFFF] = True
    turns = np.flatnonzero(wanted[facts.conversation & 0xFFFF] & allowed & (facts.conversation != 0))
    return turns[np.lexsort((facts.number[turns], facts.time[turns], facts.conversation[turns]))]


def _bearing(corpus: Corpus, positions: Numbers, question: Question, weights: Weights) -> Scores:
    facts = corpus.facts
    # "Yes, exactly!" is close to many questions, and answers few. A short note is no worse than a long one.
    lengths = np.where(facts.conversation[positions] != 0, np.minimum(facts.length[positions], 60), _USUAL_TURN)
    scores = weights.length * np.log1p(lengths)
    if question.speakers:
        scores += weights.speaker * (facts.speaker[positions, None] == np.array(question.speakers)).any(axis=1)
    return scores


def _within(times: Numbers, allowed: Mask, periods: list[Period]) -> Mask:
    """If a period has no memories, those of the day after it count: people tell of yesterday."""
    dated = np.zeros(len(times), bool)
    for period in periods:
        for back in range(_YEARS_BACK if period.yearly else 1):
            begun, until = allowed & (times >= _years_before(period.since, back)), _years_before(period.until, back)
            inside = begun & (times < until)
            dated |= inside if inside.any() else begun & (times < until + _DAY)
    return dated


def _years_before(moment: datetime, years: int) -> int:
    day = min(moment.day, 28) if years and moment.month == 2 else moment.day
    return microseconds(moment.replace(year=moment.year - years, day=day))
