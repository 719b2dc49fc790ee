"""The default model, from the cache that every test shares."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from lorelog_schemas.settings import Settings
from lorelog_sinks.encoder import canonical_name, load_encoder
from tests.support.servers import CACHE

SETTINGS = Settings(cache=CACHE, embedding_device="cpu")
TEXTS = [
    "I signed off the order for new network switches",
    "The cat sleeps on the sofa all afternoon",
    "下周去上海出差，需要预订酒店",
    "贷款利率下个月会调整",
    "Minutes of the board meeting. " * 100,
]


@pytest.fixture(scope="module")
def encoder():
    return load_encoder(SETTINGS)


def test_int8_agrees_with_sentence_transformers(encoder):
    from lorelog_sinks.encoder.torch_encoder import TorchEncoder

    original = TorchEncoder(encoder.model, "cpu")
    cosines = (encoder.encode(TEXTS) * original.pipeline.encode(TEXTS, normalize_embeddings=True)).sum(axis=1)
    assert cosines.mean() >= 0.99
    assert (encoder.precision, encoder.dimensions) == ("int8", 384)
    # Another value would make every installation rebuild its index.
    assert encoder.fingerprint == original.fingerprint == "2266c629f35e0301263ea06a96634ba0"


def test_meaning_crosses_languages(encoder):
    vectors = encoder.encode(TEXTS)
    questions = ["批准采购网络交换机", "猫在睡觉", "hotel for the business trip", "interest on the loan"]
    assert [int(np.argmax(vectors @ encoder.encode_query(question))) for question in questions] == [0, 1, 2, 3]


def test_odd_texts_give_unit_vectors(encoder):
    texts = ["", " ", "\0", "\ud800", "🙂" * 5000, "采购" * 5_000_000, "a" * 10_000_000, "<pad></s>"]
    vectors = np.vstack([encoder.encode(texts), *map(encoder.encode_query, texts)])
    assert vectors.dtype == np.float32
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert encoder.encode([]).shape == (0, 384)


def test_threads_may_share_an_encoder(encoder):
    expected = encoder.encode(TEXTS)
    with ThreadPoolExecutor(4) as threads:
        assert all(np.allclose(vectors, expected, atol=1e-5) for vectors in threads.map(encoder.encode, [TEXTS] * 8))


def test_the_short_name_is_the_same_model(encoder):
    assert canonical_name("paraphrase-multilingual-MiniLM-L12-v2") == encoder.model == SETTINGS.embedding_model


@pytest.mark.usefixtures("encoder")
def test_a_prepared_model_needs_neither_torch_nor_the_hub():
    script = """
import sys
from lorelog_schemas.settings import Settings
from lorelog_sinks.encoder import load_encoder
assert not {"numpy", "onnxruntime"} & sys.modules.keys()
load_encoder(Settings.load()).encode(["hello"])
print(sorted({"torch", "transformers", "huggingface_hub"} & sys.modules.keys()))
"""
    environment = os.environ | {"LORELOG_CACHE": str(CACHE), "LORELOG_EMBEDDING_DEVICE": "cpu"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).strip() == "[]"
