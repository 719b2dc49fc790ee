"""Runs an exported cross-encoder, which reads a query and a text together."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from lorelog_schemas.terms import runs
from lorelog_sinks.encoder.batching import by_length, clip
from lorelog_sinks.encoder.onnx_encoder import BATCH_TOKENS, TOKENIZER, open_graph
from lorelog_sinks.encoder.probes import PROBES
from lorelog_sinks.vectors.interface import Vectors

GRAPH = "graph/model.onnx"
INPUTS = ("input_ids", "attention_mask", "token_type_ids")
MAX_TOKENS = 256
_SPELLED = 0.9


class OnnxReranker:
    def __init__(self, folder: Path, threads: int) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._session = open_graph(folder / GRAPH)
        self._inputs = [needed.name for needed in self._session.get_inputs()]
        self._workers = ThreadPoolExecutor(threads, thread_name_prefix="reranker")
        chinese = "".join(run for probe in PROBES for run in runs(probe))
        spelled = self._tokenizer.decode(self._tokenizer.encode(chinese).ids)
        self._multilingual = len("".join(runs(spelled))) >= _SPELLED * len(chinese)

    def reads(self, text: str) -> bool:
        """A model whose vocabulary cannot spell Chinese is taken to know only English. A foreign name does no harm."""
        return self._multilingual or 4 * sum(map(len, runs(text))) < len(text)

    def score(self, query: str, texts: Sequence[str]) -> Vectors:
        pairs = self._tokenizer.encode_batch_fast([(clip(query, MAX_TOKENS), clip(text, MAX_TOKENS)) for text in texts])
        batches = list(by_length([len(pair) for pair in pairs], BATCH_TOKENS))
        results = self._workers.map(lambda batch: self._run([pairs[row] for row in batch]), batches)
        scores = np.empty(len(texts), np.float32)
        for batch, result in zip(batches, results, strict=True):
            scores[batch] = result
        return scores

    def _run(self, pairs: list[Any]) -> Vectors:
        padded = np.zeros((len(INPUTS), len(pairs), max(map(len, pairs))), np.int64)
        for row, pair in enumerate(pairs):
            padded[:, row, : len(pair)] = pair.ids, pair.attention_mask, pair.type_ids
        scores: Vectors = self._session.run(None, {name: padded[INPUTS.index(name)] for name in self._inputs})[0]
        return scores
