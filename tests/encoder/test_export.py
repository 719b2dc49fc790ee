"""Exports of tiny models that are made on the spot."""

import os
import shutil
import string
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from lorelog_schemas.errors import Halt
from lorelog_schemas.settings import Settings
from lorelog_sinks.encoder import cache, device, load_encoder, prepare

TEXTS = ["approve the order", "a", "where is my parcel, and why is it late again"]
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.ascii_lowercase]
VOCABULARY += [f"##{letter}" for letter in string.ascii_lowercase]


def tokenizer():
    from transformers import BertTokenizer

    return BertTokenizer(vocab={token: number for number, token in enumerate(VOCABULARY)})


def save_transformer(folder, seed=0, pooling="mean"):
    """Prompts that are left out of the pooling, then a dense layer."""
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense, Normalize, Pooling, Transformer
    from transformers import BertConfig, BertModel

    torch.manual_seed(seed)
    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    backbone = folder.with_name("backbone")
    BertModel(BertConfig(vocab_size=len(VOCABULARY), **shape)).save_pretrained(backbone)
    tokenizer().save_pretrained(backbone)
    transformer = Transformer(str(backbone), max_seq_length=64)
    modules = [transformer, Pooling(32, pooling, include_prompt=False), Dense(32, 16, bias=False), Normalize()]
    prompts = {"query": "a long question ", "document": "note "}
    SentenceTransformer(modules=modules, prompts=prompts, device="cpu").save(str(folder), create_model_card=False)
    return folder


def settings_for(model, folder):
    return Settings(cache=folder / "cache", embedding_model=str(model), embedding_device="cpu")


def assert_agrees(encoder):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(encoder.model, device="cpu")
    documents = model.encode_document(TEXTS, normalize_embeddings=True)
    queries = model.encode_query(TEXTS, normalize_embeddings=True)
    assert np.allclose(encoder.encode(TEXTS), documents, atol=0.03)
    assert np.allclose([encoder.encode_query(text) for text in TEXTS], queries, atol=0.03)


def test_a_pipeline_is_exported_once_even_after_an_interruption(tmp_path, monkeypatch):
    settings = settings_for(save_transformer(tmp_path / "model"), tmp_path)
    interrupt_export(settings)
    exports = []
    run_export = cache._run_export
    monkeypatch.setattr(cache, "_run_export", lambda *arguments: exports.append(run_export(*arguments)))
    umask = os.umask(0o077)
    try:
        with ThreadPoolExecutor(3) as threads:
            encoder, *_ = threads.map(load_encoder, [settings] * 3)
    finally:
        os.umask(umask)

    assert len(exports) == 1
    assert (encoder.model, encoder.dimensions, encoder.precision) == (settings.embedding_model, 16, "int8")
    assert_agrees(encoder)
    assert not np.allclose(encoder.encode(["a"])[0], encoder.encode_query("a"), atol=0.03)
    [folder] = [path for path in (settings.cache / "encoders").iterdir() if path.is_dir()]
    assert all(path.stat().st_mode & 0o004 for path in [folder, *folder.rglob("*")])


def interrupt_export(settings):
    script = (
        "import sys, pathlib, lorelog_sinks.encoder.cache as cache;"
        "cache.exported(pathlib.Path(sys.argv[1]), sys.argv[2])"
    )
    command = [sys.executable, "-c", script, settings.cache, settings.embedding_model]
    with subprocess.Popen(command, env=os.environ | {"ORT_DISABLE_TELEMETRY": "1"}) as parent:
        while not psutil.Process(parent.pid).children():
            assert parent.poll() is None
            time.sleep(0.05)
        parent.kill()
    [partial] = settings.cache.glob("encoders/*.partial")
    (partial / "int8/document").mkdir(parents=True, exist_ok=True)


def test_fp32_is_kept_where_int8_disagrees(tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    weights = np.random.default_rng(0).standard_normal((len(VOCABULARY), 16), np.float32)
    weights[VOCABULARY.index("[MASK]")] = 10_000  # One outlier takes all of int8's range.
    model = SentenceTransformer(modules=[StaticEmbedding(tokenizer(), weights)], device="cpu")
    model.save(str(tmp_path / "model"), create_model_card=False)
    encoder = load_encoder(settings_for(tmp_path / "model", tmp_path))
    assert encoder.precision == "fp32"
    assert_agrees(encoder)
    assert np.linalg.norm(encoder.encode_query("")) == pytest.approx(1)


def test_the_fingerprint_follows_weights_and_pooling_but_not_the_place(tmp_path):
    from lorelog_sinks.encoder.torch_encoder import TorchEncoder

    def fingerprint(folder):
        return TorchEncoder(str(folder), "cpu").fingerprint

    model = save_transformer(tmp_path / "model")
    first, first_export = fingerprint(model), cache._folder_name(str(model))
    assert fingerprint(shutil.copytree(model, tmp_path / "copy")) == first
    assert fingerprint(save_transformer(tmp_path / "cls", pooling="cls")) != first
    assert fingerprint(save_transformer(model, seed=1)) != first
    assert cache._folder_name(str(model)) != first_export


def test_the_runtime_for_gpus_gives_the_model_s_vectors(tmp_path):
    from lorelog_sinks.encoder.torch_encoder import TorchEncoder

    assert_agrees(TorchEncoder(str(save_transformer(tmp_path / "model")), "cpu"))


def test_a_model_that_cannot_be_had_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(Halt, match=r"LORELOG_EMBEDDING_MODEL.*sentence-transformers/mistyped was not found"):
        prepare(settings_for("mistyped", tmp_path))
    assert not any(path.is_dir() for path in (tmp_path / "cache/encoders").iterdir())
    with pytest.raises(Halt, match="does not exist"):
        prepare(settings_for(tmp_path / "missing", tmp_path))


def test_asking_for_a_missing_gpu_is_an_error(monkeypatch):
    monkeypatch.setattr(device, "_driver_installed", lambda: False)
    assert not device.uses_gpu(Settings(embedding_device="auto"))
    with pytest.raises(Halt, match="no usable GPU"):
        prepare(Settings(embedding_device="cuda"))
