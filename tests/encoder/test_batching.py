import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from lorelog_sinks.encoder.batching import CHARACTERS_PER_TOKEN, by_length, clip, embed_distinct, unit

quick = settings(max_examples=100, derandomize=True, deadline=None)


@quick
@given(st.lists(st.integers(0, 600)), st.integers(1, 500))
def test_batches_hold_each_text_once_within_the_budget(lengths, budget):
    batches = list(by_length(lengths, budget))
    assert sorted(row for batch in batches for row in batch) == list(range(len(lengths)))
    assert all(len(batch) == 1 or len(batch) * max(lengths[row] for row in batch) <= budget for batch in batches)


@quick
@given(arrays(np.float32, (3, 4), elements=st.sampled_from([0, 1, -0.25, 1e6, np.nan, np.inf])))
def test_every_row_becomes_a_unit_vector(vectors):
    assert np.allclose(np.linalg.norm(unit(vectors), axis=1), 1)


@quick
@given(st.text(st.characters(exclude_categories=())), st.integers(1, 4))
def test_clipped_text_is_short_and_encodable(text, max_tokens):
    assert len(clip(text, max_tokens).encode().decode()) <= max_tokens * CHARACTERS_PER_TOKEN


def test_blank_space_does_not_push_words_out():
    assert clip(" " * 50_000 + "approved", 8).split() == ["approved"]


def test_equal_texts_are_embedded_once_and_keep_their_places():
    seen = []

    def embed(texts):
        seen.extend(texts)
        return np.array([[int(text), 1] for text in texts], np.float32)

    numbers = [number % 3000 for number in range(7000)]
    vectors = embed_distinct([str(number) for number in numbers], 8, 2, embed)
    assert len(seen) == 3000
    assert np.allclose(vectors[:, 0] / vectors[:, 1], numbers)
