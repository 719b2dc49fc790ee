"""Runs an exported model on the CPU, without torch."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from lorelog_sinks.encoder.batching import by_length, clip, embed_distinct, unit
from lorelog_sinks.vectors.interface import Vectors

# Small batches stay in the processor's cache. They also agree better with fp32, as a batch shares one int8 scale.
BATCH_TOKENS = 384
MANIFEST = "manifest.json"
TOKENIZER = "tokenizer.json"


class Side(msgspec.Struct, frozen=True):
    """How a model treats queries, or documents."""

    graph: str
    prompt: str


class Manifest(msgspec.Struct, frozen=True):
    fingerprint: str
    dimensions: int
    max_tokens: int
    pad_id: int
    precision: Literal["int8", "fp32"]
    document: Side
    query: Side


class OnnxEncoder:
    def __init__(self, model: str, folder: Path, threads: int) -> None:
        manifest = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
        self.model = model
        self.fingerprint = manifest.fingerprint
        self.dimensions = manifest.dimensions
        self.precision = manifest.precision
        self._manifest = manifest
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._sessions = {
            graph: open_graph(folder / graph) for graph in {manifest.document.graph, manifest.query.graph}
        }
        self._workers = ThreadPoolExecutor(threads, thread_name_prefix="encoder")

    def encode(self, texts: Sequence[str]) -> Vectors:
        return embed_distinct(texts, self._manifest.max_tokens, self.dimensions, self._embed_documents)

    def encode_query(self, text: str) -> Vectors:
        # On the caller's thread, so that a query never queues behind a backlog.
        side = self._manifest.query
        tokens = self._tokenizer.encode(side.prompt + clip(text, self._manifest.max_tokens)).ids
        vector: Vectors = unit(self._run(side, [tokens]))[0]
        return vector

    def _embed_documents(self, texts: list[str]) -> Vectors:
        side = self._manifest.document
        tokens = [encoding.ids for encoding in self._tokenizer.encode_batch_fast([side.prompt + t for t in texts])]
        batches = list(by_length([len(ids) for ids in tokens], BATCH_TOKENS))
        results = self._workers.map(lambda batch: self._run(side, [tokens[row] for row in batch]), batches)
        vectors = np.empty((len(texts), self.dimensions), np.float32)
        for batch, result in zip(batches, results, strict=True):
            vectors[batch] = result
        return vectors

    def _run(self, side: Side, tokens: list[list[int]]) -> Vectors:
        ids = np.full((len(tokens), max(1, *map(len, tokens))), self._manifest.pad_id, np.int64)
        mask = np.zeros_like(ids)
        for row, sequence in enumerate(tokens):
            ids[row, : len(sequence)] = sequence
            mask[row, : len(sequence)] = 1
        vectors: Vectors = self._sessions[side.graph].run(None, {"input_ids": ids, "attention_mask": mask})[0]
        return vectors


def open_graph(graph: Path) -> Any:
    options = onnxruntime.SessionOptions()
    # Whole batches run side by side instead. The runtime's own threads spin, which starves the roles next door.
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan for every shape ever seen.
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])
