from datetime import UTC, datetime

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lorelog_schemas.entries import make_entry, term_hash
from lorelog_schemas.events import Event
from lorelog_server.search import corpus as corpora
from lorelog_server.search.corpus import Corpus, counts_of, positions_of
from lorelog_server.search.gate import Scale
from lorelog_server.search.keywords import match
from lorelog_server.search.question import read_question
from lorelog_server.search.ranking import Nearest, rank
from lorelog_sinks.vectors.interface import Key

NOW = datetime(2026, 3, 18, tzinfo=UTC)
UIDS = 7, 2**63 - 1
WORDS = "tea", "rain", "oak", "fig", "kiln"
texts = st.lists(st.sampled_from(WORDS), min_size=1, max_size=6).map(" ".join)
memories = st.lists(st.tuples(st.sampled_from(UIDS), texts, st.sampled_from(["s1", "s2", None])), min_size=1)


def build(numbered):
    corpus = Corpus.empty(UIDS)
    for seq, (uid, text, session) in numbered:
        event = Event("e", "t", "u", "message" if session else "note", NOW, text=text, session_id=session)
        corpus = corpus.extended([(uid, make_entry(seq, event))])
    return corpus


@given(memories)
def test_postings_say_where_and_how_often_a_word_occurs(monkeypatch, stored):
    monkeypatch.setattr(corpora, "_SMALL", 1)  # so that there are several segments
    corpus = build(enumerate(stored, 1))
    for word, postings in zip(WORDS, corpus.postings(list(map(term_hash, WORDS))), strict=True):
        expected = {at: min(text.count(word), 4) for at, (_, text, _) in enumerate(stored) if word in text}
        assert dict(zip(positions_of(postings), counts_of(postings), strict=True)) == expected
    keys = [Key(uid, seq) for seq, (uid, *_) in enumerate(stored, 1)]
    assert corpus.keys(corpus.find(keys)) == keys
    assert corpus.find([Key(7, len(stored) + 1)]).tolist() == [-1]


@given(memories, texts, st.randoms())
def test_hidden_memories_change_no_score_and_no_verdict(stored, query, chance):
    shown = np.array([at == 0 or chance.random() < 0.5 for at in range(len(stored))])
    cosines = np.sort([chance.random() for _ in range(shown.sum())])[::-1]
    question = read_question(f"{query} with Fig", NOW)

    def ranked(corpus, allowed):
        nearest = Nearest(np.flatnonzero(allowed), cosines, Scale(0.1, 0.1))
        ranking = rank(corpus, allowed, question, match(corpus, allowed, question), nearest)
        rows = zip(corpus.keys(ranking.positions), ranking.scores.round(9), ranking.relevant, strict=True)
        return sorted(rows)

    alone = build((seq, memory) for seq, memory in enumerate(stored, 1) if shown[seq - 1])
    assert ranked(build(enumerate(stored, 1)), shown) == ranked(alone, np.ones(len(alone), bool))
