"""Exports a cross-encoder to ONNX: `python -m lorelog_sinks.encoder.export_reranker MODEL FOLDER`."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from lorelog_schemas.errors import Halt
from lorelog_sinks.encoder.export import quantize, run_as_child
from lorelog_sinks.encoder.onnx_encoder import TOKENIZER
from lorelog_sinks.encoder.probes import PROBES
from lorelog_sinks.encoder.reranker import GRAPH, INPUTS, MAX_TOKENS, OnnxReranker

_QUERIES = "What am I allergic to?", "approved purchase of switches"
_CORRELATION = 0.98


class Scorer(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any, names: list[str]) -> None:
        super().__init__()
        self.model = model
        self.names = names

    def forward(self, *inputs: Any) -> Any:
        return self.model(**dict(zip(self.names, inputs, strict=True))).logits[:, 0]


def export(name: str, folder: Path) -> None:
    """Leaves the int8 graph in the folder if it agrees with the original, else the fp32 one."""
    tokenizer = AutoTokenizer.from_pretrained(name)
    model, loading = AutoModelForSequenceClassification.from_pretrained(
        name, dtype=torch.float32, output_loading_info=True
    )
    if model.config.num_labels != 1 or loading["missing_keys"]:
        raise Halt("it is no cross-encoder with a single score.")
    queries = [query for query in _QUERIES for _ in PROBES]
    longest = min(MAX_TOKENS, tokenizer.model_max_length)
    padded = tokenizer(queries, PROBES * 2, padding=True, truncation=True, max_length=longest, return_tensors="pt")
    tokenizer.backend_tokenizer.no_padding()
    tokenizer.backend_tokenizer.save(str(folder / TOKENIZER))  # with the truncation of that call
    names = [name for name in INPUTS if name in padded]
    scorer, inputs = Scorer(model, names).eval(), tuple(padded[name] for name in names)
    original, graph = folder / "fp32" / Path(GRAPH).name, folder / GRAPH
    with torch.no_grad():
        expected = scorer(*inputs).numpy()
        _trace(scorer, tuple(tokens[:2] for tokens in inputs), original)
    quantize(original, graph)
    if _agrees(folder, expected):
        return shutil.rmtree(original.parent)
    shutil.rmtree(graph.parent)
    original.parent.rename(graph.parent)
    if not _agrees(folder, expected):
        raise Halt("its ONNX export gives other scores than the model does. Choose another model.")
    return None


def _trace(scorer: Scorer, example: tuple[Any, ...], path: Path) -> None:
    path.parent.mkdir()
    axes = {name: {0: "batch", 1: "tokens"} for name in scorer.names} | {"scores": {0: "batch"}}
    torch.onnx.export(
        scorer,
        example,
        str(path),
        input_names=scorer.names,
        output_names=["scores"],
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )


def _agrees(folder: Path, expected: Any) -> bool:
    copy = OnnxReranker(folder, threads=1)
    scores = np.concatenate([copy.score(query, PROBES) for query in _QUERIES])
    return bool(np.corrcoef(scores, expected)[0, 1] >= _CORRELATION)


if __name__ == "__main__":
    run_as_child(export)
