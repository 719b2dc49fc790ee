"""Turns texts into unit vectors with any sentence-transformers model. Runtimes are imported only when one is loaded."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from lorelog_schemas.settings import Count, Section, Settings
from lorelog_sinks.encoder.cache import RERANKING, canonical_name, exported
from lorelog_sinks.encoder.device import uses_gpu

if TYPE_CHECKING:
    from lorelog_sinks.vectors.interface import Vectors

__all__ = ["Encoder", "Reranker", "canonical_name", "load_encoder", "load_reranker", "prepare"]


class EncoderSettings(Section, frozen=True, kw_only=True):
    embedding_threads: Count | None = None  # None: one for each core, up to 8


class Encoder(Protocol):
    """Both methods block, may be called from many threads at once, and release the GIL while they compute."""

    model: str
    """The name or absolute folder that loads it again."""
    fingerprint: str
    """Equal for encoders whose vectors may be compared, whatever the machine or device."""
    dimensions: int

    def encode(self, texts: Sequence[str]) -> Vectors:
        """One unit vector for each memory, as rows. Text past the model's window is ignored."""

    def encode_query(self, text: str) -> Vectors:
        """The unit vector of a question, with shape `(dimensions,)`."""


class Reranker(Protocol):
    """A cross-encoder. Its methods block, and may be called from many threads at once."""

    def reads(self, text: str) -> bool:
        """Whether the model knows the text's language."""

    def score(self, query: str, texts: Sequence[str]) -> Vectors:
        """For each text, a logit that it answers the query."""


def prepare(settings: Settings, model: str | None = None) -> None:
    """Downloads and exports the model unless that is done. Raises `Halt` if it cannot be found or exported."""
    _silence_telemetry()
    if uses_gpu(settings):
        load_encoder(settings, model)
    else:
        exported(settings.cache, canonical_name(model or settings.embedding_model))


def load_encoder(settings: Settings, model: str | None = None) -> Encoder:
    """Prepares and loads the model. On a CPU, a prepared model needs neither torch nor the network."""
    _silence_telemetry()
    name = canonical_name(model or settings.embedding_model)
    if uses_gpu(settings):
        from lorelog_sinks.encoder.torch_encoder import TorchEncoder

        return TorchEncoder(name, "cuda")

    from lorelog_sinks.encoder.onnx_encoder import OnnxEncoder

    return OnnxEncoder(name, exported(settings.cache, name), _threads(settings))


def load_reranker(settings: Settings, model: str) -> Reranker:
    """Prepares and loads a cross-encoder, which runs on the CPU. Raises `Halt` if it cannot be found or exported."""
    _silence_telemetry()
    from lorelog_sinks.encoder.reranker import OnnxReranker

    return OnnxReranker(exported(settings.cache, canonical_name(model, RERANKING), RERANKING), _threads(settings))


def _threads(settings: Settings) -> int:
    return settings.section(EncoderSettings).embedding_threads or min(_cores(), 8)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _silence_telemetry() -> None:
    # Both are read when their library is imported, here or in the exporting process.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
